"""Everything that decides a selector's training run."""

from dataclasses import dataclass
from typing import Literal

from keepsight.core.settings import Settings, setting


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
