"""The masks of `accurate`, on the DAVIS clips of data/val.

    python benchmarks/masks.py DAVIS                          # J and F from a box and from a click; hiding
    python benchmarks/masks.py DAVIS --measure reference      # beside SAM 2.1 at 1024 px in transformers
    python benchmarks/masks.py DAVIS --measure start memory

DAVIS is the root of DAVIS 2016, for its masks. Speeds are of CPU time, on one thread.
"""

import os

# Before NumPy loads its BLAS.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from copy import replace
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from machine import describe
from PIL import Image
from scipy import ndimage
from side_by_side import dataset_path

from keepsight import datasets
from keepsight.box import Box
from keepsight.evaluation import run_sequence, score_sequence
from keepsight.evaluation.mask_metrics import region_similarity
from keepsight.evaluation.tables import Table
from keepsight.formats.rows import Row
from keepsight.hiding import find_cover
from keepsight.presets import from_spec


def clips(root, names):
    chosen = [one for one in datasets.load(dataset_path("val")) if one.name.startswith("davis-")]
    return [
        replace(one, masks=root / "Annotations" / "480p" / one.name.removeprefix("davis-"))
        for one in datasets.select(chosen, [f"davis-{name}" for name in names])
    ]


def deepest(mask):
    depth = ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
    row, column = np.unravel_index(depth.argmax(), depth.shape)
    return column + 0.5, row + 0.5


@cache
def run(spec, clip, click=False):
    tracker = from_spec(spec, threads=1, masks=True)
    if click:
        real, point = tracker, deepest(clip.true_mask(0))
        tracker = SimpleNamespace(init=lambda frame, _: real.init(frame, points=[point]), update=real.update)
    return run_sequence(tracker, clip)


def accuracy(spec, chosen, click):
    rows = []
    for clip in chosen:
        score = score_sequence(clip, own := run(spec, clip, click))
        rows.append([clip.name, score.j, score.f, float(1000 * own.cpu_seconds[1:].mean())])
    return with_mean([f"From a {'click' if click else 'box'}", "J", "F", "ms a frame"], rows)


def hiding(spec, chosen):
    """In percent: frames in which over 1% of the object shows, and the picture that is covered."""
    table = []
    for clip in chosen:
        own = run(spec, clip)
        masked = [
            Row(frame, np.nan, 1, *box, own.confidence[frame], own.lost[frame]).with_mask(
                own.masks.get(frame)
            )
            for frame, box in enumerate(own.boxes.tolist())
        ]
        table.append([clip.name])
        # With only the first frame's mask, the rest is covered by boxes.
        for rows in ([masked[0], *(row.with_mask(None) for row in masked[1:])], masked):
            cover, shares = find_cover(clip.source, rows, threads=1), []
            for frame in cover.frames:
                covered = np.zeros_like(truth := clip.true_mask(frame))
                for region in cover.regions(frame):
                    for left, top, right, bottom in np.maximum(region.windows(), 0).round().astype(int):
                        covered[top:bottom, left:right] = True
                shares.append(((truth & ~covered).sum() > 0.01 * truth.sum(), covered.mean()))
            table[-1] += (100 * np.mean(shares, 0)).tolist()
    return with_mean(["Hiding", "Boxes: shows", "Covered", "Masks: shows", "Covered"], table)


def reference(spec, chosen, count):
    """transformers' model sees only `count` evenly spaced frames, on which both are scored."""
    from keepsight.training.segmenting.sam import VideoTracker

    theirs, rows = VideoTracker(1024), []
    for clip in chosen:
        images, own, scores = list(clip.frames()), run(spec, clip), []
        theirs.start(images[0], Box(*clip.truth[0].tolist()))
        for frame in np.linspace(0, len(images) - 2, count).round().astype(int)[1:].tolist():
            began, truth = time.process_time(), clip.true_mask(frame)
            logits = Image.fromarray(theirs.step(images[frame]))
            seconds = time.process_time() - began
            mask = np.asarray(logits.resize(truth.shape[::-1], Image.Resampling.BILINEAR)) > 0
            ours = own.masks[frame].array() if frame in own.masks else truth & False
            scores.append(
                (100 * region_similarity(ours, truth), 100 * region_similarity(mask, truth), seconds)
            )
        means = np.mean(scores, 0).tolist()
        rows.append([clip.name, *means, means[2] / float(own.cpu_seconds[1:].mean())])
    return with_mean(["Beside 1024 px", "Our J", "Its J", "Its seconds a frame", "Our speed, × its"], rows)


def start(spec, clip):
    """The whole command, on all cores, for one frame. The first run fills the caches."""
    point = ",".join(map(str, deepest(clip.true_mask(0))))
    for _ in range(2):
        with tempfile.TemporaryDirectory() as folder:
            options = "--point", point, "--tracker", spec, "--end", "0", "--masks", folder
            began = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "keepsight", "track", clip.source, *options],
                check=True,
                capture_output=True,
            )
            seconds = time.perf_counter() - began
    return Table(["Seconds from the command to a click's mask"], [[seconds]])


def memory(spec, clip, count):
    """Over one clip, played back and forth."""
    images, tracker, rows = list(clip.frames()), from_spec(spec, threads=1), []
    tracker.init(images[0], clip.truth[0])
    for number, image in enumerate(islice(cycle(images[1:] + images[-2::-1]), count), 1):
        tracker.update(image)
        if number % (count // 5) == 0:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            rows.append([number, round(peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024))])
    return Table(["Frames", "Peak MB, with the clip's frames"], rows)


def with_mean(header, rows):
    return Table(header, [*rows, ["Mean", *np.mean([row[1:] for row in rows], 0).tolist()]])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("davis", type=Path)
    add("--tracker", default="accurate")
    add("--clips", nargs="+", default=[], help="such as dog; by default all ten")
    add("--reference-clips", nargs="+", default=["breakdance", "dog", "parkour"])
    add("--reference-frames", type=int, default=10, help="a clip; each takes several seconds")
    add("--memory-frames", type=int, default=10_000)
    kinds = ["memory", "start", "box", "hiding", "click", "reference"]
    add("--measure", nargs="+", choices=kinds, default=["box", "hiding", "click"])
    arguments = parser.parse_args()
    spec, chosen = arguments.tracker, clips(arguments.davis, arguments.clips)
    few = [clip for clip in chosen if clip.name.removeprefix("davis-") in arguments.reference_clips]
    measures = {
        "memory": lambda: memory(spec, chosen[0], arguments.memory_frames),
        "start": lambda: start(spec, chosen[0]),
        "box": lambda: accuracy(spec, chosen, click=False),
        "hiding": lambda: hiding(spec, chosen),
        "click": lambda: accuracy(spec, chosen, click=True),
        "reference": lambda: reference(spec, few or chosen, arguments.reference_frames),
    }
    print("; ".join(f"{key} {value}" for key, value in describe().items()))
    # Memory first, before anything else has raised the peak.
    for kind in filter(arguments.measure.__contains__, kinds):
        print(f"\n{measures[kind]().markdown()}", flush=True)


if __name__ == "__main__":
    main()
