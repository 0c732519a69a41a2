"""The pool of filters (Xie et al., §3.2), and the `cf-select` preset."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keepsight import weights
from keepsight.errors import KeepsightError
from keepsight.filters import fourier
from keepsight.filters.engine import FilterEngine
from keepsight.filters.settings import FilterSettings
from keepsight.frames import FloatArray
from keepsight.policies import FixedPolicy, NetworkPolicy, PolicyChoice, RandomPolicy, choose_policy
from keepsight.selection.rules import ApcePolicy
from keepsight.settings import setting
from keepsight.tracking import Policy

MAP_SIZE = 64
INITIAL = 0


@dataclass(frozen=True)
class PoolSettings(FilterSettings):
    weights: str = (
        "coarse-features.onnx"  # the shipped policies' features: a quarter of the cells to roll out
    )
    learning_rate: float = setting(0.05, 0, 1)
    filters: int = setting(3, 2, 8)  # k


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

    def _learners(self, action: int) -> tuple[int, ...]:
        return (action, self.accumulated) if INITIAL < action < self.accumulated else (self.accumulated,)


def build(policy: PolicyChoice, threads: int | None, **settings: Any) -> tuple[PoolEngine, Policy]:
    engine = PoolEngine(PoolSettings.of(**settings), threads)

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
    }
    return engine, choose_policy(policy, named, load)
