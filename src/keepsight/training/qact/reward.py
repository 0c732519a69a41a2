"""The reward of Meshgi et al., section 2.2."""

from keepsight.core.tracking import Estimate
from keepsight.training.environment import Reward

PATIENCE = 5


class OverlapReward(Reward):
    """The overlap; tripled above 0.9, nothing below 0.5, and -3 from the fifth such miss in a row.

    A frame without a true box earns nothing, and neither counts as a miss nor ends a run of them.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._misses = 0

    def __call__(self, iou: float | None, action: int, estimate: Estimate) -> float:
        reward = self.worth(iou)
        if iou is not None:
            self._misses = 0 if iou >= 0.5 else self._misses + 1
        return reward

    def worth(self, iou: float | None) -> float:
        """What the next frame would earn."""
        if iou is None:
            return 0.0
        if iou >= 0.5:
            return 3 * iou if iou > 0.9 else iou
        return -3.0 if self._misses + 1 >= PATIENCE else 0.0
