"""What one correction changes: python benchmarks/corrections.py [DATASET] [--tracker NAME]

Each sequence is tracked from its first box. The true box then goes in the middle of each of its two
longest wrong stretches, once as a correction and once as a plain keyframe.
"""

import argparse
from collections import defaultdict

import numpy as np
from side_by_side import dataset_path

from keepsight import datasets
from keepsight.box import Box, overlaps
from keepsight.evaluation.metrics import auc
from keepsight.formats.rows import Keyframe
from keepsight.hiding.tracks import runs
from keepsight.pipeline.corrections import correct
from keepsight.pipeline.merge import BOX, LOST, merge
from keepsight.pipeline.plan import plan
from keepsight.presets import from_spec

GOOD = 0.5


def follow(tracker, images, box):
    estimates = [tracker.init(images[0], box), *map(tracker.update, images[1:])]
    return np.array([(0, *one.box, one.confidence, one.lost, 0) for one in estimates], float)


def trials(tracker, sequence):
    """The truth, the first track, the corrected frame, and both legs from there."""
    start = np.flatnonzero(sequence.visible)[0]
    images, truth = list(sequence.frames(start)), sequence.truth[start:]
    first = follow(tracker, images, truth[0])
    for wrong in sorted(runs(sequence.visible[start:] & (quality(first, truth) < GOOD)), key=len)[-2:]:
        frame = wrong[len(wrong) // 2]
        yield truth, first, frame, {way: follow(tracker, images[frame::way], truth[frame]) for way in (-1, 1)}


def quality(track, truth):
    return overlaps(track[:, BOX], truth) * (track[:, LOST] == 0)


def outcomes(truth, first, frame, legs):
    keys = [Keyframe(0, Box(*truth[0])), Keyframe(frame, Box(*truth[frame]), correction=True)]
    tracks = {1: first.copy()}
    correct(tracks, plan(keys, False, None), lambda key, way, reference: legs[way])
    afresh = np.vstack([merge(first[: frame + 1], legs[-1][::-1])[:-1], legs[1]])
    return {"no correction": first, "plain keyframe": afresh, "correction": tracks[1]}


def report(cases):
    figures = defaultdict(list)
    for truth, first, *rest in cases:
        shown, before = ~np.isnan(truth[:, 0]), quality(first, truth)
        good = before >= GOOD
        for name, track in outcomes(truth, first, *rest).items():
            after, changed = quality(track, truth), (track[:, BOX] != first[:, BOX]).any(1)
            shares = changed[good], after[good] < before[good] - 0.2, after[shown & ~good] >= GOOD
            figures[name].append([auc(track[:, BOX], truth), *(100 * share.mean() for share in shares)])
    print(f"{len(cases)} corrections  AUC  good frames changed  made worse  wrong frames mended")
    for name, rows in figures.items():
        print(f"{name:16}", *(f"{value:6.1f}" for value in np.mean(rows, 0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", nargs="?", default="val")
    parser.add_argument("--tracker", default="default")
    options = parser.parse_args()
    tracker = from_spec(options.tracker)
    sequences = datasets.load(dataset_path(options.dataset))
    report([case for sequence in sequences for case in trials(tracker, sequence)])
