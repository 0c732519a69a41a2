"""Choices of filter that are not learned."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from keepsight.box import Box, overlaps
from keepsight.core.frames import FloatArray, as_frame
from keepsight.core.tracking import Estimate, Policy
from keepsight.filters.engine import FilterEngine, Responses


def apce(maps: FloatArray) -> NDArray[np.floating]:
    """The average peak-to-correlation energy of each of (k, H, W) maps."""
    raised = maps - maps.min((1, 2), keepdims=True)
    return raised.max((1, 2)) ** 2 / ((raised**2).mean((1, 2)) + 1e-20)


class ApcePolicy(Policy):
    """The filter with the cleanest peak: the rule that Xie et al. set out to replace."""

    def __call__(self, state: FloatArray) -> int:
        return int(apce(state).argmax())

    def describe(self) -> str:
        return "apce"


class PeakPolicy(Policy):
    """The filter with the highest response."""

    def __call__(self, state: FloatArray) -> int:
        return int(state.max((1, 2)).argmax())

    def describe(self) -> str:
        return "peak"


def action_overlaps(engine: FilterEngine, seen: Responses, truth: Any) -> NDArray[np.float64]:
    """The overlap with `truth` that each action would reach on this frame. Zeros for a NaN box."""
    return overlaps([engine.propose(seen, action).box for action in range(engine.action_count)], truth)


class Oracle:
    """Takes the best filter on every frame, judged by the truth: it shows the room that choosing has.

    `truth` is (N, 4), from the frame that `init` gets. Ties go to the last filter, the accumulated one.
    """

    def __init__(self, engine: FilterEngine, truth: NDArray[np.float64]) -> None:
        self.engine, self.truth = engine, truth

    def init(self, frame: Any, box: Any) -> None:
        self.engine.start(as_frame(frame), Box(*map(float, box)))
        self._later = iter(self.truth[1:])

    def overlaps(self, seen: Responses, truth: Any) -> NDArray[np.float64]:
        return action_overlaps(self.engine, seen, truth)

    def update(self, frame: Any) -> Estimate:
        seen = self.engine.observe(as_frame(frame))
        from_the_end = int(self.overlaps(seen, next(self._later))[::-1].argmax())
        return self.engine.apply(seen, self.engine.action_count - 1 - from_the_end)
