"""The greedy policy of a trained Q-table."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from keepsight.core.frames import FloatArray
from keepsight.core.tracking import Engine, Policy
from keepsight.cotracking.states import States
from keepsight.models import weights

# Neighbouring margins query nearly the same samples, so they share their evidence, by a Gaussian this wide.
SMOOTHING = 2.0
# A state with fewer visits than this for each action has values that are mostly noise.
TRUSTED_VISITS = 20
# An action's lead over the fallback must exceed this, divided by the root of its visits. It is about the
# standard error of that lead. Without it the table follows noise, into margins at which the box drifts.
CAUTION = 4.0


class Wariness(NamedTuple):
    """How far a table's values are from being taken as they stand."""

    smoothing: float = SMOOTHING
    caution: float = CAUTION


def _shares(visits: NDArray[Any], smoothing: float) -> NDArray[np.float64]:
    """(states, actions, actions): how many of the last axis's visits count for the middle one."""
    actions = np.arange(visits.shape[1])
    return np.exp(-0.5 * ((actions[:, None] - actions) / (smoothing or 1e-3)) ** 2) * (
        visits[:, None, :] + 1e-9
    )


def pooled_values(
    values: NDArray[Any], visits: NDArray[Any], smoothing: float = SMOOTHING
) -> NDArray[np.float64]:
    """Each action's value, averaged with its neighbours' by their visits. Both are (states, actions)."""
    if not smoothing:
        return values
    shares = _shares(visits, smoothing)
    return (shares * values[:, None, :]).sum(axis=2) / shares.sum(axis=2)


class TablePolicy(Policy):
    """The best action of the state's row, if training showed it to be better than `fallback`."""

    def __init__(
        self,
        states: States,
        values: NDArray[Any],
        visits: NDArray[Any],
        fallback: int,
        wariness: Wariness | None = None,
    ) -> None:
        self.states, self.values, self.visits, self.fallback = states, values, visits, fallback
        smoothing, caution = self.wariness = wariness or Wariness()
        evidence = _shares(visits, smoothing).sum(axis=2)
        # Margin 0 does without the SVM altogether, so its neighbours' visits say little about it.
        evidence[:, 0] = visits[:, 0] + 1e-9
        doubt = caution / np.sqrt(evidence)
        doubt[:, fallback] = 0
        best = (pooled_values(values, visits, smoothing) - doubt).argmax(axis=1)
        self.actions = np.where(visits.mean(axis=1) >= TRUSTED_VISITS, best, fallback)

    @classmethod
    def load(cls, path: Path, engine: Engine[Any]) -> Self:
        weights.check_fit(path, engine.signature())
        with np.load(path) as file:
            states = States(file["mean_edges"], file["variance_edges"])
            return cls(
                states,
                file["values"],
                file["visits"],
                int(file["fallback"]),
                Wariness(*file.get("wariness", ())),
            )

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {"values": self.values, "visits": self.visits, "fallback": self.fallback}
        np.savez_compressed(path, **self.states._asdict(), **arrays, wariness=self.wariness)

    def __call__(self, state: FloatArray) -> int:
        return int(self.actions[self.states.row(state)])

    def describe(self) -> str:
        content = repr([part.tolist() for part in (*self.states, self.actions)])
        return f"table {hashlib.sha256(content.encode()).hexdigest()}"
