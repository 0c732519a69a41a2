"""Xie et al., eq. 9."""

from keepsight.core.tracking import Estimate
from keepsight.training.environment import Reward


class OverlapReward(Reward):
    def __call__(self, iou: float | None, action: int, estimate: Estimate) -> float:
        if iou is None:
            return 0.0
        if iou > 0.7:
            return iou + 1
        return -1.0 if iou < 0.2 else -0.1
