"""Tabular Q-learning with Boltzmann-Gumbel exploration (Cesa-Bianchi et al.), and replay."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from keepsight.cotracking.table import SMOOTHING, TRUSTED_VISITS, pooled_values

type Floats = NDArray[np.float64]

# About the spread of one step's target, as Boltzmann-Gumbel exploration asks.
EXPLORATION = 3.0
RATE_DECAY = 0.6


@dataclass
class Learner:
    """Arrays are (states, actions). No step is terminal: a clip's end is not the end of tracking."""

    discount: float
    values: Floats
    visits: Floats
    # Totals over all visits. They are all that replay needs, and do not grow with the run.
    rewards: Floats
    queries: Floats
    moves: Floats  # (states, actions, next states)
    smoothing: float = SMOOTHING

    @classmethod
    def blank(cls, states: int, actions: int, discount: float, random: np.random.Generator) -> Learner:
        noise = random.uniform(0, 0.01, (states, actions))
        visits, rewards, queries = np.zeros((3, states, actions))
        return cls(discount, noise, visits, rewards, queries, np.zeros((states, actions, states)))

    def explore(self, state: int, random: np.random.Generator) -> int:
        """The best action after noise that shrinks with each one's visits. Untried ones come first."""
        visits = self.visits[state]
        if not visits.all():
            return int(random.choice(np.flatnonzero(visits == 0)))
        noise = EXPLORATION * random.gumbel(size=len(visits)) / np.sqrt(visits)
        return int((self.values[state] + noise).argmax())

    def update(
        self,
        state: int,
        action: int | slice,
        reward: float | Floats,
        following: int,
        queried: float | Floats = 0.0,
    ) -> None:
        """Meshgi et al.'s eq. 5, with the maximum and the learning rate that it leaves out.

        A slice of actions takes a reward for each. They share the following state, so that only their
        rewards on the same frames tell them apart, and not the luck of the clips that each was tried on.
        """
        rate = (1 + self.visits[state, action]) ** -RATE_DECAY
        target = reward + self.discount * self._worth(slice(following, following + 1))[0]
        self.values[state, action] += rate * (target - self.values[state, action])
        self.visits[state, action] += 1
        self.rewards[state, action] += reward
        self.queries[state, action] += queried
        self.moves[state, action, following] += 1

    def replay(self, sweeps: int, query_cost: float = 0.0) -> None:
        """Move each value to the mean target of all its visits, less `query_cost` for the share queried.

        Online updates average only the last few dozen visits, which is too few to tell margins apart.
        """
        seen = self.visits > 0
        for _ in range(sweeps if seen.any() else 0):
            later = np.einsum("san,n->sa", self.moves, self._worth(slice(None)))
            totals = self.rewards - query_cost * self.queries + self.discount * later
            self.values[seen] = totals[seen] / self.visits[seen]

    def _worth(self, states: slice) -> Floats:
        """The best action's value. In a rare state the best is only the luckiest, so there it is the mean."""
        values, visits = self.values[states], self.visits[states]
        # One visit at the overall mean keeps a state that has only led to itself from seeming endless.
        overall = (self.values * self.visits).sum() / max(self.visits.sum(), 1)
        mean = ((values * visits).sum(axis=1) + overall) / (visits.sum(axis=1) + 1)
        return np.where(
            visits.mean(axis=1) >= TRUSTED_VISITS,
            pooled_values(values, visits, self.smoothing).max(axis=1),
            mean,
        )
