"""Exported networks at run time."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import onnxruntime
from numpy.typing import NDArray

from keepsight.core.errors import KeepsightError
from keepsight.core.frames import FloatArray


class Network:
    """An ONNX model, called with its inputs in order. It can be pickled, and shared between threads."""

    def __init__(self, model: Path | bytes, threads: int | None = None) -> None:
        self.model = model if isinstance(model, bytes) else model.read_bytes()
        self.threads = threads
        try:
            # These networks are too small to gain from a second thread, so one is the default.
            self._session = _session(self.model, threads or 1)
        except Exception as error:  # onnxruntime's errors share no narrower base
            name = "The model" if isinstance(model, bytes) else model
            raise KeepsightError(f"{name} is not a usable ONNX file: {error}") from error
        inputs = self._session.get_inputs()
        self.input_shapes = [tuple(node.shape) for node in inputs]
        self._inputs = [node.name for node in inputs]
        self._outputs = [node.name for node in self._session.get_outputs()]

    def __call__(self, *inputs: NDArray[Any]) -> list[FloatArray]:
        return self._session.run(self._outputs, dict(zip(self._inputs, inputs, strict=True)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.model, self.threads)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


@lru_cache(maxsize=16)
def _session(model: bytes, threads: int) -> onnxruntime.InferenceSession:
    """Cached, so that fifty trackers hold one copy of the weights."""
    # For a program that loaded onnxruntime before Keepsight could switch its telemetry off.
    if os.environ.get("ORT_DISABLE_TELEMETRY") == "1":
        onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.log_severity_level = 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
