"""Runs one tracker over one sequence."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from keepsight.box import Box
from keepsight.core.any_size import AnySize
from keepsight.core.masks import PackedMask
from keepsight.core.tracking import Estimate, Tracker
from keepsight.datasets import Sequence
from keepsight.evaluation.metrics import Floats
from keepsight.evaluation.protocols import Start, first_start, start_box
from keepsight.video.source import Image

#: The most memory that a sequence's runs spend on sharing its decoded frames.
SHARED_BYTES = 2**29


class AnyTracker(Protocol):
    """Keepsight's trackers, and others' once wrapped."""

    def init(self, frame: Any, box: Any) -> object: ...

    def update(self, frame: Any) -> Estimate: ...


@dataclass
class Run:
    """A tracker's answers. Row i belongs to the sequence's frame i; rows outside `frames` are NaN."""

    plan: Start
    boxes: Floats  # (N, 4), 0-based
    confidence: Floats
    lost: NDArray[np.bool_]
    seconds: Floats  # in `init` or `update`, by the wall clock
    cpu_seconds: Floats  # the same, on the calling thread's CPU clock
    masks: dict[int, PackedMask] = field(default_factory=dict)  # by row

    @classmethod
    def blank(cls, length: int, start: Start | int = 0) -> Self:
        plan = start if isinstance(start, Start) else Start(start)
        confidence, seconds, cpu_seconds = np.full((3, length), np.nan)
        boxes = np.full((length, 4), np.nan)
        return cls(plan, boxes, confidence, np.zeros(length, bool), seconds, cpu_seconds)

    @property
    def start(self) -> int:
        return self.plan.frame

    @property
    def frames(self) -> NDArray[np.intp]:
        """The rows that were tracked, in that order."""
        way = self.plan.frames(len(self.boxes))
        return np.arange(way.start, way.stop, way.step)

    def step(self, tracker: AnyTracker, index: int, image: Image, box: Box) -> None:
        """Show frame `index` to the tracker and note its answer. At `start`, it starts from `box`."""
        wall, cpu = time.perf_counter(), time.thread_time()
        if index == self.start:
            first = tracker.init(image, box)
            estimate = first if isinstance(first, Estimate) else Estimate(box, 1.0, False)
        else:
            estimate = tracker.update(image)
        self.cpu_seconds[index], self.seconds[index] = time.thread_time() - cpu, time.perf_counter() - wall
        self.boxes[index], self.confidence[index] = estimate.box, estimate.confidence
        self.lost[index] = estimate.lost
        if estimate.packed_mask:
            self.masks[index] = estimate.packed_mask


def run_sequence(tracker: AnyTracker, sequence: Sequence, start: Start | None = None) -> Run:
    """Track from `start`, by default from the first true box to the end."""
    start = start or first_start(sequence)
    return _track(tracker, sequence, start, sequence.pictures(start.frames(len(sequence.truth))))


def run_starts(make_tracker: Callable[[], AnyTracker], sequence: Sequence, starts: list[Start]) -> list[Run]:
    """A run from each start, each with a fresh tracker."""
    ways = [start.frames(len(sequence.truth)) for start in starts]
    kept = _decode_once(sequence, ways)

    def pictures(way: range) -> Iterator[Image]:
        # Copies, since a tracker may draw on its frame.
        return (kept[index].copy() for index in way) if kept else sequence.pictures(way)

    return [
        _track(make_tracker(), sequence, start, pictures(way))
        for start, way in zip(starts, ways, strict=True)
    ]


def _decode_once(sequence: Sequence, ways: list[range]) -> dict[int, Image]:
    """The frames of all the runs. Empty if they would not fit, or the runs have too few in common."""
    ends = [end for way in ways for end in (way[0], way[-1])]
    span = range(min(ends), max(ends) + 1)
    if sum(map(len, ways)) <= len(span):
        return {}
    pictures = sequence.pictures(span)
    first = next(pictures)
    if first.nbytes * len(span) > SHARED_BYTES:
        return {}
    return dict(zip(span, (first, *pictures), strict=True))


def _track(tracker: AnyTracker, sequence: Sequence, start: Start, pictures: Iterable[Image]) -> Run:
    if sequence.any_size and isinstance(tracker, Tracker):
        tracker = AnySize(tracker)
    run = Run.blank(len(sequence.truth), start)
    for index, image in zip(run.frames.tolist(), pictures, strict=True):
        if index == start.frame:
            box = start_box(sequence, start, image.shape[1], image.shape[0])
        run.step(tracker, index, image, box)
    return run
