"""Fixed rules for when to consult the segmenter: the learned policy's baseline, and its bounds."""

import math

from keepsight.core.frames import FloatArray
from keepsight.core.tracking import Policy
from keepsight.segmenting.engine import Action
from keepsight.segmenting.signals import INDEX


class Bounded(Policy):
    """`policy`, but consulting at least every `gap` frames, and otherwise only up to `load`."""

    def __init__(self, policy: Policy, gap: int, load: float = math.inf) -> None:
        self.policy, self.gap, self.load = policy, gap, load

    def __call__(self, state: FloatArray) -> int:
        if state[INDEX["age"]] > math.log(self.gap - 0.5):
            return Action.CONSULT
        return Action.FOLLOW if state[INDEX["load"]] > self.load else self.policy(state)

    def describe(self) -> str:
        return f"{self.policy.describe()} within {self.gap} up to {self.load}"
