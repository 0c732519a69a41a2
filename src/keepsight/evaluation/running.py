"""Runs one tracker over one sequence."""

import time
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from keepsight.box import Box
from keepsight.core.tracking import Estimate
from keepsight.datasets import Sequence
from keepsight.evaluation.metrics import Floats
from keepsight.evaluation.protocols import Start, first_start, start_box


class AnyTracker(Protocol):
    """Keepsight's trackers, and others' once wrapped."""

    def init(self, frame: Any, box: Any) -> None: ...

    def update(self, frame: Any) -> Estimate: ...


@dataclass
class Run:
    """A tracker's answers. Row i belongs to the sequence's frame i; rows before `start` are NaN."""

    start: int
    boxes: Floats  # (N, 4), 0-based
    confidence: Floats
    lost: NDArray[np.bool_]
    seconds: Floats  # in `init` or `update`, by the wall clock
    cpu_seconds: Floats  # the same, on the calling thread's CPU clock

    @classmethod
    def blank(cls, length: int, start: int = 0) -> Self:
        confidence, seconds, cpu_seconds = np.full((3, length), np.nan)
        boxes = np.full((length, 4), np.nan)
        return cls(start, boxes, confidence, np.zeros(length, bool), seconds, cpu_seconds)

    def step(self, tracker: AnyTracker, index: int, image: NDArray[np.uint8], box: Box) -> None:
        """Show frame `index` to the tracker and note its answer. At `start`, it starts from `box`."""
        wall, cpu = time.perf_counter(), time.thread_time()
        if index == self.start:
            tracker.init(image, box)
            estimate = Estimate(box, 1.0, False)
        else:
            estimate = tracker.update(image)
        self.cpu_seconds[index], self.seconds[index] = time.thread_time() - cpu, time.perf_counter() - wall
        self.boxes[index], self.confidence[index] = estimate.box, estimate.confidence
        self.lost[index] = estimate.lost


def run_sequence(tracker: AnyTracker, sequence: Sequence, start: Start | None = None) -> Run:
    """Track from `start` (by default the first true box) to the end."""
    start = start or first_start(sequence)
    run = Run.blank(len(sequence.truth), start.frame)
    for index, image in enumerate(sequence.frames(start.frame), start.frame):
        if index == start.frame:
            box = start_box(sequence, start, image.shape[1], image.shape[0])
        run.step(tracker, index, image, box)
    return run
