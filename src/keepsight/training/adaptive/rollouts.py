"""Experience for the judge and the policy, gathered in the shared environment."""

import dataclasses
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from keepsight.adaptive.engine import Action, AdaptiveEngine, Judge
from keepsight.adaptive.rules import Periodic
from keepsight.box import overlap
from keepsight.core.frames import FloatArray
from keepsight.core.tracking import Estimate, Policy
from keepsight.training.environment import EpisodeSource, Reward, TrackingEnv

PRICES = (0.01, 0.6)  # one policy learns them all, since the price is part of its state
EXPLORATION = 0.25
KNOWING_ABSENCE = 0.7  # the reward for saying "lost" rightly: about a tracked frame's overlap


class Experience(NamedTuple):
    """Steps of many episodes, end to end."""

    states: FloatArray
    secrets: FloatArray  # what only the truth can tell: for the critic, never for the policy
    actions: NDArray[np.int64]
    rewards: FloatArray
    last: NDArray[np.bool_]  # of an episode
    evidence: FloatArray  # what the judge was shown
    overlaps: FloatArray


class PricedOverlap(Reward):
    """The overlap with the truth, less the price if the matcher ran."""

    def __init__(self, engine: AdaptiveEngine) -> None:
        self.engine = engine

    def reset(self) -> None:
        self._looks = self.engine.matcher.looks

    def __call__(self, iou: float | None, action: int, estimate: Estimate) -> float:
        cost = self.engine.settings.price * (self.engine.matcher.looks > self._looks)
        self.reset()
        return (KNOWING_ABSENCE * estimate.lost if iou is None else iou) - cost


class _Witness:
    """A judge that keeps what it was last shown."""

    def __init__(self, judge: Judge) -> None:
        self.judge = judge

    def __call__(self, signals: FloatArray) -> float:
        self.evidence = signals
        return self.judge(signals)


def gather(
    engine: AdaptiveEngine,
    judge: Judge,
    policy: Policy | None,
    episodes: EpisodeSource,
    steps: int,
    seed: int,
    advance: Callable[[int], None],
) -> Experience:
    """Whole episodes, of `steps` steps or a few more. Explores around `policy`, or periodic rules."""
    random = np.random.default_rng(seed)
    engine.judge = witness = _Witness(judge)
    env = TrackingEnv(engine, episodes, PricedOverlap(engine))
    rows: list[tuple[object, ...]] = []
    while len(rows) < steps:
        price = math.exp(random.uniform(*np.log(PRICES)))
        engine.settings = dataclasses.replace(engine.settings, price=price)
        guide = policy or Periodic(1 + 10 * math.sqrt(price))
        state, _ = env.reset(seed=int(random.integers(2**31)))
        before, stored, ended = 1.0, 1.0, False
        while not ended:
            truth, glance = env.moment.truth, env.seen.glance
            quick = overlap(glance.box, truth) if glance and truth else 0.0
            growth = math.log(truth.side / glance.box.side) if glance and truth else 0.0
            secrets = quick, before, stored, truth is None, min(abs(growth), 1)
            action = guide(state)
            if random.random() < EXPLORATION:
                action = random.choice(len(Action), p=(0.55, 0.15, 0.15, 0.15))
            following, reward, ended, _, info = env.step(action)
            before = info["iou"] or 0.0
            if action >= Action.REFRESH and not info["lost"]:
                stored = before
            rows.append((state, secrets, action, reward, ended, witness.evidence, before))
            state = following
            advance(1)
    kinds = (np.float32, np.float32, np.int64, np.float32, np.bool_, np.float32, np.float32)
    return Experience(
        *(np.array(column, kind) for column, kind in zip(zip(*rows, strict=True), kinds, strict=True))
    )
