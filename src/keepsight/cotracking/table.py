"""The greedy policy of a trained Q-table."""

import hashlib
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from keepsight import weights
from keepsight.cotracking.states import States
from keepsight.frames import FloatArray
from keepsight.tracking import Engine, Policy

# Neighbouring margins query nearly the same samples, so they share their evidence, by a Gaussian this wide.
SMOOTHING = 2.0
# A state with fewer visits than this for each action has values that are mostly noise.
TRUSTED_VISITS = 20


def pooled_values(values: NDArray[Any], visits: NDArray[Any]) -> NDArray[np.float64]:
    """Each action's value, averaged with its neighbours' by their visits. Both are (states, actions)."""
    actions = np.arange(values.shape[1])
    shares = np.exp(-0.5 * ((actions[:, None] - actions) / SMOOTHING) ** 2) * (visits[:, None, :] + 1e-9)
    return (shares * values[:, None, :]).sum(axis=2) / shares.sum(axis=2)


class TablePolicy(Policy):
    """The best action of the state's row; or, in a state that training rarely saw, `fallback`."""

    def __init__(self, states: States, values: NDArray[Any], visits: NDArray[Any], fallback: int) -> None:
        self.states, self.values, self.visits, self.fallback = states, values, visits, fallback
        trusted = visits.mean(axis=1) >= TRUSTED_VISITS
        self.actions = np.where(trusted, pooled_values(values, visits).argmax(axis=1), fallback)

    @classmethod
    def load(cls, path: Path, engine: Engine[Any]) -> Self:
        weights.check_fit(path, engine.signature())
        with np.load(path) as file:
            states = States(file["mean_edges"], file["variance_edges"])
            return cls(states, file["values"], file["visits"], int(file["fallback"]))

    def save(self, path: Path) -> None:
        arrays = {"values": self.values, "visits": self.visits, "fallback": self.fallback}
        np.savez_compressed(path, **self.states._asdict(), **arrays)

    def __call__(self, state: FloatArray) -> int:
        return int(self.actions[self.states.row(state)])

    def describe(self) -> str:
        content = repr([part.tolist() for part in (*self.states, self.actions)])
        return f"table {hashlib.sha256(content.encode()).hexdigest()}"
