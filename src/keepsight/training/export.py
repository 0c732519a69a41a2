"""From torch to the ONNX files that trackers run."""

import copy
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnxruntime.quantization import QuantType

from keepsight.models.network import Network

# Seven bits, so that CPUs without VNNI do not saturate and all give the same answers.
SEVEN_BIT_WEIGHTS: dict[str, Any] = {
    "per_channel": True,
    "reduce_range": True,
    "weight_type": QuantType.QInt8,
}


def export_onnx(
    module: torch.nn.Module,
    examples: Sequence[torch.Tensor],
    path: Path,
    free_axes: Mapping[int, Sequence[int] | dict[int, Any]] | None = None,
) -> None:
    """Write `module` to `path`, after checking that onnxruntime agrees with torch on `examples`.

    `free_axes` maps an input's position to those of its axes that may change size, or to their `Dim`s.
    """
    module = copy.deepcopy(module).cpu().eval()
    inputs = tuple(example.cpu().contiguous() for example in examples)
    free = [(free_axes or {}).get(i, ()) for i in range(len(inputs))]
    shapes = tuple(
        axes if isinstance(axes, dict) else dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for axes in free
    )
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(module, inputs, dynamic_shapes=shapes, opset_version=18, verbose=False)
        expected = module(*inputs)
    assert program is not None
    model = program.model_proto
    _strip_notes(model)
    results = Network(model.SerializeToString())(*(tensor.numpy() for tensor in inputs))
    for result, wanted in zip(results, expected if isinstance(expected, tuple) else [expected], strict=True):
        np.testing.assert_allclose(result, wanted.numpy(), atol=2e-3 * max(float(wanted.abs().max()), 1e-3))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(model.SerializeToString())


@contextmanager
def quietly() -> Iterator[None]:
    """Around onnxruntime's quantiser, which advises steps that these small networks have no use for."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def _strip_notes(model: onnx.ModelProto) -> None:
    """The exporter records stack traces, and with them the paths of the machine that trained."""
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info]
    for part in (*parts, *graph.initializer):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
