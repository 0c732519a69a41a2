"""What the benchmarks that set trackers beside their peers have in common."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from keepsight.box import Box
from keepsight.datasets import Sequence
from keepsight.evaluation.protocols import Start, first_start
from keepsight.evaluation.running import AnyTracker, Run
from keepsight.evaluation.trackers import make_tracker, split_label

SHARED = Path(os.environ.get("KEEPSIGHT_DATA", Path(__file__).resolve().parents[2] / "shared"))
MODELS = SHARED / "peers" / "models"
PEERS = {
    "opencv-nano": f"opencv:nano,backbone={MODELS}/nanotrack_backbone_sim.onnx,"
    f"neckhead={MODELS}/nanotrack_head_sim.onnx",
    "nanotrackv3": f"{SHARED}/peers/nanotrackv3/run.py:Peer",
    "fearxs": f"{SHARED}/peers/fearxs/run.py:Peer,smooth=true",
    "lightfc": f"{SHARED}/peers/lightfc/run.py:Peer",
    "opencv-vit": f"opencv:vit,net={MODELS}/object_tracking_vittrack_2023sep.onnx",
    "opencv-csrt": "opencv:csrt",
    # With its default threshold, KCF gives up at once.
    "opencv-kcf": "opencv:kcf,detect_thresh=0",
}
TITLES = {
    "opencv-nano": "NanoTrack v2",
    "nanotrackv3": "NanoTrack v3",
    "fearxs": "FEAR-XS",
    "lightfc": "LightFC",
    "opencv-vit": "VitTrack",
    "opencv-csrt": "CSRT",
    "opencv-kcf": "KCF",
}
BLOCK_BYTES = 128 * 2**20

os.environ.setdefault("OPENCV_LOG_LEVEL", "ERROR")

type Factories = Mapping[str, Callable[[], AnyTracker]]


def specs(names: list[str]) -> dict[str, str]:
    """By label. A name is a peer's, with or without `opencv-`, or as for `keepsight eval`."""
    labels = [f"opencv-{name}" if f"opencv-{name}" in PEERS else name for name in names]
    return dict((label, PEERS[label]) if label in PEERS else split_label(label) for label in labels)


def factories(named: dict[str, str]) -> Factories:
    return {label: partial(make_tracker, spec) for label, spec in named.items()}


def dataset_path(name: str) -> Path:
    return SHARED / "data" / name if (SHARED / "data" / name).is_dir() else Path(name)


def run_together(
    makers: Factories, sequence: Sequence, limit: int | None = None, start: Start | None = None
) -> dict[str, Run]:
    """Decode once. Trackers take turns a block of frames at a time, so each runs with warm caches."""
    start = start or first_start(sequence)
    box, way = Box(*sequence.truth[start.frame].tolist()), start.frames(len(sequence.truth))[:limit]
    trackers = {name: make() for name, make in makers.items()}
    runs = {name: Run.blank(len(sequence.truth), start) for name in makers}
    for block in _blocks(zip(way, sequence.pictures(way), strict=True)):
        for name, tracker in trackers.items():
            for index, image in block:
                runs[name].step(tracker, index, image, box)
    return runs


def _blocks(frames: Iterator[tuple[int, np.ndarray]]) -> Iterator[list[tuple[int, np.ndarray]]]:
    for first in frames:
        yield [first, *islice(frames, BLOCK_BYTES // first[1].nbytes)]
