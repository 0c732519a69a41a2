"""Tracks from a detector that runs now and then."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from keepsight.box import Box, as_box, overlap, overlaps
from keepsight.core.frames import Frame
from keepsight.core.tracking import Estimate, Tracker
from keepsight.pipeline.multi import MultiTracker
from keepsight.pipeline.trend import Errors, Trend

MATCHED = 0.1  # the least overlap of a detection and its object
MISSED_WEIGHT = 0.6  # of that overlap, for an object that the last detections lacked
SIZE_WEIGHT = 3  # the power of the ratio of their sides, by which that overlap counts for less
STALE_FRAMES, STALE_ROUNDS = 30, 3  # without a detection; a lost object needs only the frames
SETTLED = 0.9  # the overlap with its detection from which a tracker need not start again


class DetectionTracker:
    """Matches a detector's boxes to objects, and carries them through the frames between.

    The arguments are those of `MultiTracker`.
    """

    def __init__(
        self, name: str | Tracker = "default", *, threads: int | None = None, **options: Any
    ) -> None:
        self._group = MultiTracker(name, threads=threads, **options)
        self._trends: dict[int, Trend] = {}
        self._errors = Errors()  # of all objects, for a new one to start from

    def update(self, frame: Any, detections: Iterable[Any] | None = None) -> dict[int, Estimate]:
        """Every current object in the next frame. `detections` is None where the detector did not run."""
        checked = self._group.check(frame)
        found = [
            as_box(box, checked.width, checked.height) for box in (() if detections is None else detections)
        ]
        tracked = self._group.update(checked)
        for trend in self._trends.values():
            trend.age += 1
        if detections is not None:
            self._take(checked, found, tracked)
        status = {id: self._trends[id].estimate(one, checked) for id, one in self._group.status.items()}
        for id, trend in list(self._trends.items()):
            if trend.age > STALE_FRAMES and (status[id].lost or trend.missed >= STALE_ROUNDS):
                self._group.remove(id)
                del self._trends[id], status[id]
        return status

    def _take(self, frame: Frame, found: list[Box], tracked: dict[int, Estimate]) -> None:
        owners = self._assign(frame, found, tracked)
        for trend in self._trends.values():
            trend.missed += 1
        for place, box in enumerate(found):
            if (id := owners.get(place)) is None:
                self._trends[self._group.add(frame, box)] = Trend(box, self._errors)
            else:
                self._trends[id].detect(box, tracked[id], self._errors)
                if tracked[id].lost or overlap(tracked[id].box, box) < SETTLED:
                    self._group.correct(id, frame, box)

    def _assign(self, frame: Frame, found: list[Box], tracked: dict[int, Estimate]) -> dict[int, int]:
        """The id for each place in `found` that has one."""
        ids, boxes = list(self._trends), np.array(found).reshape(-1, 1, 1, 4)
        guesses = [
            (trend.estimate(tracked[id], frame).box, tracked[id].box, trend.expected())
            for id, trend in self._trends.items()
        ]
        shared = overlaps(boxes, np.array(guesses).reshape(-1, 3, 4))
        worth = (2 * shared[:, :, 0] + shared.max(2)) / 3 * (shared.max(2) >= MATCHED)
        # Between two runs of a detector, an object's place may change far more than its size.
        sides = np.array([box.side for box in found])[:, None] / [guess[2].side for guess in guesses]
        worth *= np.minimum(sides, 1 / sides) ** SIZE_WEIGHT
        worth *= [MISSED_WEIGHT if self._trends[id].missed else 1 for id in ids]
        pairs = zip(*linear_sum_assignment(worth, maximize=True), strict=True)
        return {place: ids[column] for place, column in pairs if worth[place, column]}
