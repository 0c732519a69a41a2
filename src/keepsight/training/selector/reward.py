"""Xie et al.'s reward (eq. 9), and one with less noise."""

from typing import Any

import gymnasium

from keepsight.box import overlaps
from keepsight.core.frames import FloatArray
from keepsight.core.tracking import Estimate
from keepsight.filters.engine import FilterEngine
from keepsight.training.environment import Reward, TrackingEnv


class OverlapReward(Reward):
    def __call__(self, iou: float | None, action: int, estimate: Estimate) -> float:
        if iou is None:
            return 0.0
        if iou > 0.7:
            return iou + 1
        return -1.0 if iou < 0.2 else -0.1


class PlainOverlap(Reward):
    """What the success AUC measures. Eq. 9 pays the same for all overlaps from 0.2 to 0.7."""

    def __call__(self, iou: float | None, action: int, estimate: Estimate) -> float:
        return iou or 0.0


class Paired(gymnasium.Wrapper[FloatArray, Any, FloatArray, Any]):
    """Takes out of `PlainOverlap`'s returns what every choice would have earned anyway.

    A return tells mostly how well the box sat before the choice, which the critic cannot see in the maps. The
    potential is all the filters' mean overlap on the waiting frame, held to the episode's end. Shaping by a
    potential leaves the best policy as it is (Ng et al., "Policy invariance under reward transformations").
    """

    def __init__(self, env: gymnasium.Env[FloatArray, Any], discount: float, length: int) -> None:
        super().__init__(env)
        self._discount, self._length = discount, length

    def reset(self, **options: Any) -> tuple[FloatArray, dict[str, Any]]:
        start = self.env.reset(**options)
        self._left, self._overlap = self._length, 1.0
        self.potential = self._potential()
        return start

    def step(self, action: Any) -> tuple[FloatArray, float, bool, bool, dict[str, Any]]:
        state, reward, ended, cut, info = self.env.step(action)
        self._left -= 1
        before, self.potential = self.potential, self._potential()
        return state, float(reward) + self._discount * self.potential - before, ended, cut, info

    def _potential(self) -> float:
        env = self.unwrapped
        assert isinstance(env, TrackingEnv) and isinstance(env.engine, FilterEngine)
        if env.moment.truth:
            self._overlap = float(overlaps(env.engine.rough_boxes(env.seen), env.moment.truth).mean())
        discount, left = self._discount, self._left
        return self._overlap * (left if discount == 1 else (1 - discount**left) / (1 - discount))
