"""Exported networks at run time."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import batched
from pathlib import Path
from typing import Any, Self

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from keepsight.core.errors import KeepsightError
from keepsight.core.frames import FloatArray
from keepsight.core.steps import Inputs

BATCH = 8  # rows; with more, the activations leave the cache

#: onnxruntime's execution providers, best first: each a name, or a name with its options. None is the CPU.
type Providers = str | Sequence[str | tuple[str, dict[str, Any]]] | None
#: Gives the weights that a model lacks, by name. It must hash and pickle.
type Tensors = Callable[[], Iterable[tuple[str, NDArray[Any]]]]


class Network:
    """An ONNX model, called with its inputs in order. It can be pickled, and shared between threads."""

    def __init__(
        self,
        model: Path | bytes,
        threads: int | None = None,
        providers: Providers = None,
        dimensions: dict[str, int] | None = None,
        tensors: Tensors | None = None,
    ) -> None:
        """`dimensions` fixes named axes of the inputs, which lets onnxruntime fold what depends on them."""
        self.model = model if isinstance(model, bytes) else model.read_bytes()
        self.threads, self.providers, self.dimensions = threads, check_providers(providers), dimensions
        self.tensors, choices = tensors, json.dumps([self.providers, dimensions or {}])
        try:
            # These networks are too small to gain from a second thread, so one is the default.
            self._session = _session(self.model, threads or 1, choices, tensors)
        except Exception as error:  # onnxruntime's errors share no narrower base
            name = "The model" if isinstance(model, bytes) else model
            raise KeepsightError(f"{name} is not a usable ONNX file: {error}") from error
        inputs = self._session.get_inputs()
        self.input_shapes = [tuple(node.shape) for node in inputs]
        self.input_names = [node.name for node in inputs]
        self._outputs = [node.name for node in self._session.get_outputs()]

    def __call__(self, *inputs: NDArray[Any]) -> list[FloatArray]:
        return self._session.run(self._outputs, dict(zip(self.input_names, inputs, strict=True)))

    def each(self, rows: Sequence[Inputs]) -> list[list[FloatArray]]:
        """A call on each row, made in batches if the model has an axis named "batch"."""
        answers = []
        for part in batched(rows, BATCH, strict=False):
            if len(part) == 1 or self._batching.input_shapes[0][0] != "batch":
                answers += [self(*row) for row in part]
            else:
                outputs = self._batching(*map(np.concatenate, zip(*part, strict=True)))
                answers += [[output[i : i + 1] for output in outputs] for i in range(len(part))]
        return answers

    @cached_property
    def _batching(self) -> Network:
        dimensions = {name: size for name, size in (self.dimensions or {}).items() if name != "batch"}
        return Network(self.model, self.threads, self.providers, dimensions, self.tensors)

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.model, self.threads, self.providers, self.dimensions, self.tensors)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


def check_providers(providers: Providers) -> list[tuple[str, dict[str, str]]]:
    """As names with options. A missing one is refused, where onnxruntime would warn and use the CPU."""
    listed = [providers] if isinstance(providers, str) else providers or ["CPUExecutionProvider"]
    try:
        pairs = [(one, {}) if isinstance(one, str) else one for one in listed]
        checked = [(name, {key: str(value) for key, value in options.items()}) for name, options in pairs]
    except TypeError, ValueError, AttributeError:
        raise KeepsightError(
            f"providers must be names, or (name, options) pairs, not {providers!r}."
        ) from None
    available = onnxruntime.get_available_providers()
    for name, _ in checked:
        if name not in available:
            raise KeepsightError(f"This build of onnxruntime has no {name!r}. It has {', '.join(available)}.")
    return checked


@lru_cache(maxsize=32)
def _session(
    model: bytes, threads: int, choices: str, tensors: Tensors | None
) -> onnxruntime.InferenceSession:
    """Cached, so that fifty trackers hold one copy of the weights. `choices` is JSON, which hashes."""
    providers, dimensions = json.loads(choices)
    # For a program that loaded onnxruntime before Keepsight could switch its telemetry off.
    if os.environ.get("ORT_DISABLE_TELEMETRY") == "1":
        onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.log_severity_level = 3
    for name, size in dimensions.items():
        options.add_free_dimension_override_by_name(name, size)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if tensors:
        values = {name: onnxruntime.OrtValue.ortvalue_from_numpy(array) for name, array in tensors()}
        options.add_external_initializers(list(values), list(values.values()))
    return onnxruntime.InferenceSession(model, options, providers=[tuple(one) for one in providers])
