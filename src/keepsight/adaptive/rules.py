"""Fixed rules for when to consult the matcher: the learned policy's baselines, and its bound."""

import math

from keepsight.adaptive.engine import Action
from keepsight.adaptive.parameters import VIEW_EVERY
from keepsight.adaptive.signals import INDEX
from keepsight.core.frames import FloatArray
from keepsight.core.tracking import Policy

STALE = 8  # frames, after which a consultation refreshes the recent view whatever the policy says


def _consultation(state: FloatArray) -> int:
    return Action.REFRESH if state[INDEX["view_age"]] > math.log(VIEW_EVERY - 0.5) else Action.CONSULT


class Periodic(Policy):
    """Consults every `period` frames, on average."""

    def __init__(self, period: float) -> None:
        self.period = period
        self.reset()

    def reset(self) -> None:
        self._waited = 0.0

    def __call__(self, state: FloatArray) -> int:
        self._waited += 1
        if self._waited < self.period:
            return Action.TRUST
        self._waited -= self.period
        return _consultation(state)

    def describe(self) -> str:
        return f"periodic {self.period}"


class Bounded(Policy):
    """`policy`, but consulting at least every `gap` frames: slow drift does not show in the signals."""

    def __init__(self, policy: Policy, gap: int) -> None:
        self.policy, self.gap = policy, gap

    def __call__(self, state: FloatArray) -> int:
        action = self.policy(state)
        overdue = state[INDEX["age"]] > math.log(self.gap - 0.5)
        stale = action == Action.CONSULT and state[INDEX["view_age"]] > math.log(STALE + 0.5)
        return _consultation(state) if stale or (overdue and action == Action.TRUST) else action

    def describe(self) -> str:
        return f"{self.policy.describe()} within {self.gap}"


class Threshold(Policy):
    """Consults when the quick filter's peak is under `threshold`."""

    def __init__(self, threshold: float) -> None:
        self.threshold = threshold

    def __call__(self, state: FloatArray) -> int:
        return _consultation(state) if state[INDEX["peak"]] < self.threshold else Action.TRUST

    def describe(self) -> str:
        return f"threshold {self.threshold}"
