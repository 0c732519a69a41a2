"""What a training run depends on, besides its data."""

from dataclasses import dataclass
from typing import Literal

from keepsight.core.settings import Settings, setting


@dataclass(frozen=True)
class Recipe(Settings):
    steps: int = setting(40_000, 1)
    seed: int = setting(0, 0)
    # In frames. 0 picks 60, or the span of 20 annotations if that is longer.
    episode_length: int = setting(0, 0)
    discount: float = setting(0.99, 0.0, 0.999)
    # Sweeps over all experience after each episode. 0 is plain online Q-learning.
    replays: int = setting(10, 0)
    checkpoints: int = setting(2, 1)
    # pooled: one margin a frame, sharing evidence with its neighbours. paired: all margins on every frame.
    # paper: plain online Q-learning, whatever `replays` says, on long episodes with nothing added.
    method: Literal["pooled", "paired", "paper"] = "pooled"
