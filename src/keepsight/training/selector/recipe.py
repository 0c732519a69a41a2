"""Everything that decides a selector's training run."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from keepsight.core.settings import Settings, setting

# What each method changes in the defaults.
METHODS: dict[str, dict[str, Any]] = {
    "guided": {},
    "paired": {"learning_rate": 5e-5, "discount": 0.95, "epochs": 3},
    "paper": {
        "warm_start": 0,
        "episode_length": 100,
        "learning_rate": 1e-4,
        "discount": 0.99,
        "trace_decay": 1.0,
    },
}


@dataclass(frozen=True)
class Recipe(Settings):
    algorithm: Literal["ppo", "a2c", "dqn"] = "ppo"
    head: Literal["beta", "categorical"] = "beta"  # DQN has neither
    steps: int = setting(19_200, 1)  # frames tracked during reinforcement learning
    seed: int = setting(0, 0, 2**31)
    warm_start: int = setting(40_000, 0)  # frames whose every choice is scored first; 0 as in the paper
    episode_length: int = setting(150, 2, 10_000)
    learning_rate: float = setting(2e-5, 0, 1)
    discount: float = setting(0.9, 0, 1)  # γ
    trace_decay: float = setting(0.8, 0, 1)  # generalised advantage estimation's λ; 1 gives eq. 8
    checkpoints: int = setting(2, 1)
    # guided: eq. 9 after a warm start, with added occluders. paired: the same, but for the overlap, measured
    # against all the choices on the same frame. paper: eq. 9 alone, on the clips as they are.
    method: Literal["guided", "paired", "paper"] = "guided"
    epochs: int = setting(10, 1, 100)  # PPO's passes over a batch: the paper's d
    patience: int = setting(
        0, 0
    )  # checkpoints without a better AUC, after which to stop; 0 never stops early

    @classmethod
    def of(cls, **values: Any) -> Self:
        """None leaves a value to the method."""
        given = {name: value for name, value in values.items() if value is not None}
        return super().of(**METHODS.get(given.get("method", ""), {}) | given)
