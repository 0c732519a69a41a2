"""Experience for the verifier and the policy, gathered in the shared environment."""

import copy
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from keepsight.adaptive.engine import Action, AdaptiveEngine
from keepsight.adaptive.rules import Periodic
from keepsight.box import Box, overlap
from keepsight.core.frames import FloatArray
from keepsight.core.tracking import Estimate, Policy
from keepsight.training.environment import EpisodeSource, Reward, TrackingEnv

PRICES = (0.01, 0.6)  # one policy learns them all, since the price is part of its state
EXPLORATION = 0.25
# Frames. A long run on the wrong object looks just like one on the right one, and would teach only doubt.
LONGEST_FAILURE = 20
WRONG_FIND = 15  # frames of those that a find of the wrong object uses up
KNOWING_ABSENCE = 0.7  # the reward for saying "lost" rightly: about a tracked frame's overlap


class Steps(NamedTuple):
    """Of many episodes, end to end."""

    states: FloatArray
    privileged: FloatArray  # what only the truth can tell: for the critic, never for the policy
    actions: NDArray[np.int64]
    rewards: FloatArray
    last: NDArray[np.bool_]  # of an episode


class Cases(NamedTuple):
    """What the verifier was asked."""

    evidence: FloatArray
    overlaps: FloatArray  # with the truth: of the proposed box, and of the quick filter's


class PricedOverlap(Reward):
    """The overlap with the truth, less the price if the matcher ran."""

    def __init__(self, engine: AdaptiveEngine) -> None:
        self.engine = engine

    def reset(self) -> None:
        self._runs = self.engine.matcher.runs

    def __call__(self, iou: float | None, action: int, estimate: Estimate) -> float:
        cost = self.engine.settings.price * (self.engine.matcher.runs > self._runs)
        self.reset()
        return (KNOWING_ABSENCE * estimate.lost if iou is None else iou) - cost


def gather(
    engine: AdaptiveEngine,
    policy: Policy | None,
    episodes: EpisodeSource,
    count: int,
    seed: int,
    advance: Callable[[int], None],
) -> tuple[Steps, Cases]:
    """Whole episodes, of `count` steps or a few more. Explores around `policy`, or periodic rules."""
    random, env = np.random.default_rng(seed), TrackingEnv(engine, episodes, PricedOverlap(engine))
    steps: list[tuple[object, ...]] = []
    cases: list[tuple[FloatArray, tuple[float, float]]] = []
    while len(steps) < count:
        price = math.exp(random.uniform(*np.log(PRICES)))
        engine.settings = copy.replace(engine.settings, price=price)
        guide = policy or Periodic(1 + 5 * math.sqrt(price))
        state, _ = env.reset(seed=int(random.integers(2**31)))
        before, stored, failures, ended = 1.0, 1.0, 0, False
        while not ended:
            truth, peak = env.moment.truth, env.seen.peak
            quick = _overlap(peak and peak.box, truth)
            growth = math.log(truth.side / peak.box.side) if peak and truth else 0.0
            privileged = quick, before, stored, truth is None, min(abs(growth), 1)
            action = guide(state)
            if random.random() < EXPLORATION:
                action = random.choice(len(Action), p=(0.4, 0.25, 0.25, 0.1))
            following, reward, ended, _, info = env.step(action)
            cases += [(one.evidence, (_overlap(one.box, truth), quick)) for one in engine.proposals]
            before = info["iou"] or 0.0
            failures = failures + 1 if (before < 0.1 if truth else not info["lost"]) else 0
            failures += WRONG_FIND * (peak is None and not info["lost"] and before < 0.1)
            ended |= failures >= LONGEST_FAILURE
            if action >= Action.REFRESH and not info["lost"]:
                stored = before
            steps.append((state, privileged, action, reward, ended))
            state = following
            advance(1)
    kinds = (np.float32, np.float32, np.int64, np.float32, np.bool_)
    columns: Iterator[NDArray[Any]] = (
        np.array(column, kind) for column, kind in zip(zip(*steps, strict=True), kinds, strict=True)
    )
    return Steps(*columns), Cases(*(np.array(column, np.float32) for column in zip(*cases, strict=True)))


def _overlap(box: Box | None, truth: Box | None) -> float:
    return overlap(box, truth) if box and truth else 0.0
