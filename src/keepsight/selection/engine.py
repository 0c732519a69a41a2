"""The pool of filters (Xie et al., §3.2), and the `cf-select` preset."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keepsight.core.errors import KeepsightError
from keepsight.core.frames import FloatArray
from keepsight.core.policies import (
    FixedPolicy,
    PolicyChoice,
    RandomPolicy,
    choose_policy,
    policy_path,
)
from keepsight.core.tracking import Policy
from keepsight.filters import fourier
from keepsight.filters.engine import FilterEngine
from keepsight.models import weights
from keepsight.models.policy import NetworkPolicy
from keepsight.selection.rules import ApcePolicy, PeakPolicy
from keepsight.selection.settings import PoolSettings, trained_settings

MAP_SIZE = 64
INITIAL = 0


class PoolEngine(FilterEngine):
    """Action 0 is the initial filter, the last is the accumulated one, and the dynamic ones lie between.

    The state is their (k, 64, 64) response maps in that order, with no shift in the middle.
    """

    settings: PoolSettings

    def __init__(self, settings: PoolSettings, threads: int | None = None) -> None:
        super().__init__(settings, threads, settings.filters)
        self.state_shape = (settings.filters, MAP_SIZE, MAP_SIZE)
        self.accumulated = settings.filters - 1

    def filter_names(self) -> list[str]:
        dynamic = [f"dynamic {i}" for i in range(1, self.accumulated)]
        return ["initial", *(["dynamic"] if len(dynamic) == 1 else dynamic), "accumulated"]

    def _state(self, responses: fourier.Spectrum, peaks: NDArray[np.float64]) -> FloatArray:
        return fourier.centred_maps(responses, MAP_SIZE)

    def _learners(self, action: int) -> dict[int, float]:
        rate, dynamic_rate = self.settings.learning_rate, self.settings.dynamic_rate
        if INITIAL < action < self.accumulated:
            return {action: rate if dynamic_rate is None else dynamic_rate, self.accumulated: rate}
        return {self.accumulated: rate}


def build(policy: PolicyChoice, threads: int | None, **settings: Any) -> tuple[PoolEngine, Policy]:
    def load(path: Path) -> Policy:
        return NetworkPolicy(path, engine, threads)

    def shipped(algorithm: str) -> Policy:
        path = weights.FOLDER / f"selector-{algorithm}-{engine.action_count}.onnx"
        if not path.exists():
            raise KeepsightError(
                f"No {algorithm} policy for {engine.action_count} filters is shipped. "
                "Train one with `keepsight train selector`, or choose a fixed policy such as always."
            )
        return load(path)

    named = {
        "ppo": lambda: shipped("ppo"),
        "a2c": lambda: shipped("a2c"),
        "dqn": lambda: shipped("dqn"),
        "always": lambda: FixedPolicy(engine.accumulated),
        "random": lambda: RandomPolicy(engine.action_count),
        "initial": lambda: FixedPolicy(INITIAL),
        "apce": ApcePolicy,
        "peak": PeakPolicy,
    }
    path = policy_path(policy, named)
    engine: PoolEngine = PoolEngine(
        PoolSettings.over(trained_settings(path) if path else {}, **settings), threads
    )
    return engine, choose_policy(policy, named, load)
