"""Policies that suit any engine, and the reading of `policy=`."""

import operator
import os
import uuid
from collections.abc import Callable, Container, Mapping
from pathlib import Path

import numpy as np

from keepsight.core.errors import KeepsightError, unknown
from keepsight.core.frames import FloatArray
from keepsight.core.tracking import Policy

type PolicyChoice = str | os.PathLike[str] | Callable[[FloatArray], int] | None


class FixedPolicy(Policy):
    def __init__(self, action: int) -> None:
        self.action = action

    def __call__(self, state: FloatArray) -> int:
        return self.action

    def describe(self) -> str:
        return f"fixed {self.action}"


class RandomPolicy(Policy):
    """Uniform choices, the same ones after every `init`."""

    def __init__(self, action_count: int, seed: int = 0) -> None:
        self.action_count = action_count
        self.seed = seed
        self.reset()

    def reset(self) -> None:
        self._random = np.random.default_rng(self.seed)

    def __call__(self, state: FloatArray) -> int:
        return int(self._random.integers(self.action_count))

    def describe(self) -> str:
        return f"random {self.seed}"


class CallablePolicy(Policy):
    """A user's function from state to action. Its `reset`, if it has one, is called at `init`."""

    def __init__(self, function: Callable[[FloatArray], int]) -> None:
        self.function = function
        # What a function does cannot be hashed, so its results are never taken for current.
        self._token = uuid.uuid4().hex

    def reset(self) -> None:
        if hasattr(self.function, "reset"):
            self.function.reset()

    def __call__(self, state: FloatArray) -> int:
        action = self.function(state)
        try:
            return operator.index(action)
        except TypeError:
            raise KeepsightError(f"A policy must return an integer, not {action!r}.") from None

    def describe(self) -> str:
        return f"callable {self._token}"


def policy_path(choice: PolicyChoice, names: Container[str]) -> Path | None:
    """The file that `policy=` names, if it names one."""
    if not isinstance(choice, str | os.PathLike) or (isinstance(choice, str) and choice in names):
        return None
    path = Path(choice).expanduser()
    return path if path.is_file() else None


def choose_policy(
    choice: PolicyChoice,
    named: Mapping[str, Callable[[], Policy]],
    load: Callable[[Path], Policy] | None = None,
) -> Policy:
    """Read `policy=`: None (the first of `named`), a name, a path for `load`, or a callable."""
    if choice is None:
        return next(iter(named.values()))()
    if isinstance(choice, Policy):
        return choice
    if callable(choice):
        return CallablePolicy(choice)
    if isinstance(choice, str) and choice in named:
        return named[choice]()
    if load and (path := policy_path(choice, named)):
        return load(path)
    raise unknown("policy", choice, [*named, "the path of a trained policy"] if load else named)
