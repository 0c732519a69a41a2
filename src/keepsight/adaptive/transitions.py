"""The tracker's three states, and the learned verifier that moves it between them."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keepsight.adaptive.parameters import FOLLOWED, FOUND, PATIENCE, SURE, USUAL_ABSENCE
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


def is_miss(state: State, presence: float, misses: int) -> bool:
    """Whether a box with this chance of being on the target is not to be followed, after `misses` in a row.

    The verifier knows only short absences, and a long search would in the end accept some stranger.
    """
    if state is not State.LOST:
        return presence < FOLLOWED
    return presence * (1 - FOUND) < (1 - presence) * FOUND * max(misses / USUAL_ABSENCE, 1)


def next_state(state: State, presence: float, misses: int) -> State:
    """`misses` counts those in a row, this frame's included."""
    if misses >= PATIENCE:
        return State.LOST
    # A find is doubtful for a frame at least, so that nothing is learnt from one glimpse.
    return State.TRACKING if presence >= SURE and state is not State.LOST else State.DOUBTFUL
