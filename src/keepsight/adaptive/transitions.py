"""The tracker's three states, and the learned verifier that moves it between them."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keepsight.adaptive import parameters
from keepsight.adaptive.signals import EVIDENCE
from keepsight.core.frames import FloatArray
from keepsight.models.network import Network


class State(Enum):
    TRACKING = auto()  # the quick filter may answer alone, and both models learn
    DOUBTFUL = auto()  # the matcher is asked on every frame, and learns nothing
    LOST = auto()  # the frame is searched


class Verdict(NamedTuple):
    """Chances, about the proposed box and about the quick filter's own."""

    on_target: float  # that its overlap with the truth exceeds `ON_TARGET`
    good: float  # and `GOOD`
    quick_on_target: float
    quick_good: float


ON_TARGET, GOOD = 0.25, 0.5

type Verifier = Callable[[FloatArray], Verdict]


class NetworkVerifier:
    def __init__(self, path: Path, inputs: Sequence[str]) -> None:
        """`inputs` are those of `EVIDENCE` that it was fitted on."""
        self._network = Network(path)
        self._columns = np.array([[EVIDENCE.index(name) for name in inputs]])

    def __call__(self, evidence: FloatArray) -> Verdict:
        return Verdict(*self._network(evidence[self._columns])[0][0].tolist())


def is_miss(state: State, presence: float, suspicion: float) -> bool:
    """Whether a box with this chance of being on the target is not to be followed.

    The odds that it needs grow with `suspicion`, in frames: a long search would in the end accept some
    stranger, and a long doubt is seldom about the target.
    """
    needed = _odds(suspicion / parameters.USUAL_DOUBT, *parameters.FOLLOWED)
    if state is State.LOST:
        needed = max(needed, _odds(suspicion / parameters.USUAL_ABSENCE, *parameters.FOUND))
    return presence < (1 - presence) * needed


def _odds(factor: float, least: float, most: float) -> float:
    """Those of the chance `least`, raised by `factor` as far as those of `most`."""
    return min(least / (1 - least) * max(factor, 1), most / (1 - most))


def next_state(state: State, presence: float, misses: int, doubts: int) -> State:
    """`misses` and `doubts` count those in a row; `misses` with this frame's."""
    if misses >= parameters.PATIENCE or (misses and doubts >= parameters.LONG_DOUBT):
        return State.LOST
    # A find is doubtful for a frame at least, so that nothing is learnt from one glimpse.
    return State.TRACKING if presence >= parameters.SURE and state is not State.LOST else State.DOUBTFUL
