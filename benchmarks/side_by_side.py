"""What the benchmarks that set trackers beside OpenCV's have in common."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from keepsight.box import Box
from keepsight.datasets import Sequence
from keepsight.evaluation.protocols import first_start
from keepsight.evaluation.running import AnyTracker, Run
from keepsight.evaluation.trackers import make_tracker, split_label

SHARED = Path(os.environ.get("KEEPSIGHT_DATA", Path(__file__).resolve().parents[2] / "shared"))
MODELS = SHARED / "peers" / "models"
PEERS = {
    "opencv-nano": f"opencv:nano,backbone={MODELS}/nanotrack_backbone_sim.onnx,"
    f"neckhead={MODELS}/nanotrack_head_sim.onnx",
    "opencv-vit": f"opencv:vit,net={MODELS}/object_tracking_vittrack_2023sep.onnx",
    "opencv-csrt": "opencv:csrt",
    # With its default threshold, KCF gives up at once.
    "opencv-kcf": "opencv:kcf,detect_thresh=0",
}
BLOCK_BYTES = 128 * 2**20

os.environ.setdefault("OPENCV_LOG_LEVEL", "ERROR")

Factories = Mapping[str, Callable[[], AnyTracker]]


def specs(names: list[str]) -> dict[str, str]:
    """By label. `nano`, `vit`, `csrt` and `kcf` stand for the peers; the rest is as for `keepsight eval`."""
    labels = [f"opencv-{name}" if f"opencv-{name}" in PEERS else name for name in names]
    return dict((label, PEERS[label]) if label in PEERS else split_label(label) for label in labels)


def factories(named: dict[str, str]) -> Factories:
    return {label: partial(make_tracker, spec) for label, spec in named.items()}


def dataset_path(name: str) -> Path:
    return SHARED / "data" / name if (SHARED / "data" / name).is_dir() else Path(name)


def run_together(makers: Factories, sequence: Sequence, limit: int | None = None) -> dict[str, Run]:
    """Decode once. Trackers take turns a block of frames at a time, so each runs with warm caches."""
    start = first_start(sequence).frame
    box = Box(*sequence.truth[start].tolist())
    trackers = {name: make() for name, make in makers.items()}
    runs = {name: Run.blank(len(sequence.truth), start) for name in makers}
    for block in _blocks(enumerate(islice(sequence.frames(start), limit), start)):
        for name, tracker in trackers.items():
            for index, image in block:
                runs[name].step(tracker, index, image, box)
    return runs


def _blocks(frames: Iterator[tuple[int, np.ndarray]]) -> Iterator[list[tuple[int, np.ndarray]]]:
    for first in frames:
        yield [first, *islice(frames, BLOCK_BYTES // first[1].nbytes)]
