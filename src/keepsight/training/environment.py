"""The one Gymnasium environment: a policy is trained on exactly the code that it later runs on."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

import gymnasium
import numpy as np

from keepsight.box import overlap
from keepsight.core.frames import FloatArray
from keepsight.core.tracking import Engine, Estimate
from keepsight.training.clips import Moment

type EpisodeSource = Callable[[np.random.Generator], Iterable[Moment]]


class Reward(ABC):
    @abstractmethod
    def __call__(self, iou: float | None, action: int, estimate: Estimate) -> float:
        """The reward for one frame. `iou` is None where the frame has no true box."""

    def reset(self) -> None:  # noqa: B027 (most rewards have no memory)
        """Forget the episode so far."""


class TrackingEnv(gymnasium.Env[FloatArray, int]):
    """An episode starts `engine` on its first moment; each step is one `apply` and the next `observe`.

    The end of an episode is `terminated`, or with `truncate` is `truncated`. A truncated episode keeps
    its last frame for the observation to bootstrap from, and so has one step fewer.
    `seen` and `moment` are the frame that awaits an action, for oracles and pictures.
    """

    def __init__(
        self, engine: Engine[Any], episodes: EpisodeSource, reward: Reward, truncate: bool = False
    ) -> None:
        self.engine, self.episodes, self.reward, self.truncate = engine, episodes, reward, truncate
        self.action_space = gymnasium.spaces.Discrete(engine.action_count)  # type: ignore[assignment]
        limit = float(np.finfo(np.float32).max)
        self.observation_space = gymnasium.spaces.Box(-limit, limit, engine.state_shape, np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[FloatArray, dict[str, Any]]:
        super().reset(seed=seed)
        self._moments = iter(self.episodes(self.np_random))
        first = next(self._moments)
        assert first.truth is not None, "an episode starts on a box"
        self.engine.start(first.frame, first.truth)
        self.reward.reset()
        self._next = next(self._moments, None)
        self._advance()
        return self.seen.state.copy(), {}

    def step(self, action: int) -> tuple[FloatArray, float, bool, bool, dict[str, Any]]:
        estimate = self.engine.apply(self.seen, int(action))
        truth = self.moment.truth
        iou = None if truth is None else overlap(estimate.box, truth)
        reward = self.reward(iou, int(action), estimate)
        ended = self._next is None
        if not ended:
            self._advance()
            ended = self.truncate and self._next is None
        info = {"box": estimate.box, "confidence": estimate.confidence, "lost": estimate.lost, "iou": iou}
        return self.seen.state.copy(), reward, ended and not self.truncate, ended and self.truncate, info

    def _advance(self) -> None:
        assert self._next is not None, "an episode needs a frame after its first"
        self.moment, self._next = self._next, next(self._moments, None)
        self.seen = self.engine.observe(self.moment.frame)
