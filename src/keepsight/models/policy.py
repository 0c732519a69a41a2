"""A trained policy."""

from pathlib import Path
from typing import Any

from keepsight.core.frames import FloatArray
from keepsight.core.tracking import Engine, Policy
from keepsight.models import weights
from keepsight.models.network import Network


class NetworkPolicy(Policy):
    """The highest of an ONNX network's scores: (1, *state_shape) in, (1, action_count) out.

    It is refused unless its manifest fits `engine`. A trainer, which has no manifest yet, gives none.
    """

    def __init__(self, path: Path, engine: Engine[Any] | None = None, threads: int | None = None) -> None:
        if engine:
            weights.check_fit(path, engine.signature())
        self._network = Network(path, threads)
        self._digest = weights.digest(path)

    def __call__(self, state: FloatArray) -> int:
        return int(self._network(state[None])[0].argmax())

    def describe(self) -> str:
        return f"network {self._digest}"
