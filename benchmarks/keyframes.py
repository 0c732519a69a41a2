"""What tracking from both ends gains: python benchmarks/keyframes.py [DATASET] [--tracker NAME] [--gap N]

True boxes serve as keyframes, and each way of filling the frames between them is scored.
"""

import argparse
from collections import defaultdict
from itertools import islice

import numpy as np
from side_by_side import dataset_path

from keepsight import datasets
from keepsight.evaluation import paired_bootstrap
from keepsight.evaluation.metrics import auc
from keepsight.pipeline.merge import BOX, merge
from keepsight.presets import from_spec


def follow(tracker, images, box):
    tracker.init(images[0], box)
    estimates = map(tracker.update, images[1:])
    return np.array([(0, *box, 1, 0), *((0, *one.box, one.confidence, one.lost) for one in estimates)])


def stretches(tracker, sequence, gap):
    """The truth and both tracks, from each keyframe to the next."""
    visible = np.flatnonzero(sequence.visible)
    start = visible[0]
    frames = sequence.frames(start)
    images = [next(frames)]
    while start < visible[-1]:
        stop = visible[min(np.searchsorted(visible, start + gap), len(visible) - 1)]
        images = [images[-1], *islice(frames, stop - start)]
        truth = sequence.truth[start : stop + 1]
        yield truth, follow(tracker, images, truth[0]), follow(tracker, images[::-1], truth[-1])[::-1]
        start = stop


def fillings(truth, forward, backward):
    nearer_first = np.arange(len(truth))[:, None] < len(truth) / 2
    return {
        "forward only": forward[:, BOX],
        "straight line": np.linspace(truth[0], truth[-1], len(truth)),
        "nearer keyframe": np.where(nearer_first, forward[:, BOX], backward[:, BOX]),
        "merged": merge(forward, backward)[:, BOX],
    }


def report(sequences):
    scores = defaultdict(list)
    for parts in sequences:
        truth, filled = np.vstack([part[0][1:-1] for part in parts]), [fillings(*part) for part in parts]
        for name in filled[0]:
            scores[name].append(auc(np.vstack([one[name][1:-1] for one in filled]), truth))
    for name, values in scores.items():
        gain = paired_bootstrap(values, scores["forward only"])
        print(f"{name:16} AUC {np.mean(values):.1f}  against forward only {gain}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", nargs="?", default="val")
    parser.add_argument("--tracker", default="default")
    parser.add_argument("--gap", type=int, default=150)
    options = parser.parse_args()
    tracker = from_spec(options.tracker)
    report(list(stretches(tracker, one, options.gap)) for one in datasets.load(dataset_path(options.dataset)))
