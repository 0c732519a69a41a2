"""A box between detections: the tracker's, or the one that the detections lead on to, as each has earned.

A tracker follows turns and a shaking camera, and the trend carries on behind whatever is in the way.
"""

import copy
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from keepsight.box import Box, overlap
from keepsight.core.frames import Frame
from keepsight.core.tracking import Estimate

DETECTED = 0.999  # the confidence of a detector's box; 1 is a person's
MOMENTUM = np.array([0.7, 0.7, 0.4, 0.4])  # the newest step's share of the velocity, for place and for size
OWN_RATE, SHARED_RATE = 0.3, 0.05  # at which errors are learnt, by an object and by all together
DOUBT = 0.5  # the error that a tracker is expected to add at no confidence
LIKELY = 0.5  # the confidence that a tracker needs to go on when the detector has missed its object
RELIABLE = 0.35  # the error under which a trend stands in for a lost tracker


@dataclass
class Errors:
    """One less the overlap with the next detection, on average. The tracker starts as the favourite."""

    tracker: float = 0.2
    trend: float = 0.4

    def learn(self, tracker: float, trend: float, rate: float) -> None:
        self.tracker += rate * (tracker - self.tracker)
        self.trend += rate * (trend - self.trend)


class Trend:
    def __init__(self, box: Box, errors: Errors) -> None:
        self.age = self.missed = 0  # frames since its detection, and runs of the detector since
        self._box, self._state, self._errors = box, _as_state(box), copy.copy(errors)
        self._velocity: NDArray[np.float64] | None = None

    def expected(self) -> Box:
        return _as_box(self._state if self._velocity is None else self._state + self.age * self._velocity)

    def estimate(self, tracked: Estimate, frame: Frame) -> Estimate:
        if not self.age:
            return Estimate(self._box, DETECTED, False)
        expected, errors = self.expected(), self._errors
        x, y = expected.centre
        if self.missed and tracked.confidence < LIKELY:
            return Estimate(tracked.box, 0.0, True)
        if self._velocity is None or self.missed or not (0 < x < frame.width and 0 < y < frame.height):
            return tracked
        if tracked.lost:
            return Estimate(expected, 1 - errors.trend, False) if errors.trend < RELIABLE else tracked
        doubt = errors.tracker + DOUBT * (1 - tracked.confidence)
        share = doubt**2 / (doubt**2 + errors.trend**2 + 1e-9)
        box = _as_box(_as_state(tracked.box) + share * (_as_state(expected) - _as_state(tracked.box)))
        return Estimate(box, tracked.confidence + share * (1 - errors.trend - tracked.confidence), False)

    def detect(self, box: Box, tracked: Estimate, shared: Errors) -> None:
        step = (_as_state(box) - self._state) / self.age
        if self._velocity is None:
            self._velocity = step * (1, 1, 0.4, 0.4)
        else:
            errors = 1 - overlap(tracked.box, box), 1 - overlap(self.expected(), box)
            self._errors.learn(*errors, OWN_RATE)
            shared.learn(*errors, SHARED_RATE)
            self._velocity += MOMENTUM * (step - self._velocity)
        self._box, self._state, self.age, self.missed = box, _as_state(box), 0, 0


def _as_state(box: Box) -> NDArray[np.float64]:
    """The centre, and the logarithms of the sides."""
    return np.array([*box.centre, *np.log(box[2:])])


def _as_box(state: NDArray[np.float64]) -> Box:
    return Box.from_centre(*state[:2], *np.exp(state[2:]))
