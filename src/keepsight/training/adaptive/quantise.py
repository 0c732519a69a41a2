"""A finder's graph again in 8-bit integers, in which it takes about half the time."""

import copy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime import quantization

from keepsight.adaptive.window import FILL
from keepsight.core.frames import FloatArray
from keepsight.models.network import Network
from keepsight.training.export import SEVEN_BIT_WEIGHTS, quietly

LEVELS = 64  # of a 7-bit weight, on each side of zero
HEADROOM = 1.2  # over the largest remembered key in the examples
# Pixels are their own codes, and a convolution pads with the zero point: the grey outside a frame.
BYTES = {"scale": np.array(1, np.float32), "zero_point": np.array(FILL, np.uint8)}


def quantise_finder(path: Path, looks: list[list[FloatArray]]) -> None:
    """Rewrite the float finder at `path`, with ranges that suit the inputs in `looks`."""
    model = onnx.load(path)
    _fold_stem(model.graph)
    # The stem's fourth channel repeats the first.
    looks = [[(crop - FILL)[:, [0, 1, 2, 0]], *rest] for crop, *rest in looks]
    names, chosen = [node.name for node in model.graph.input], _convolutional(model.graph)
    _round_weights(model, chosen, looks)
    with quietly():
        quantization.quantize_static(
            model,
            path,
            _Examples(dict(zip(names, inputs, strict=True)) for inputs in looks),
            quantization.QuantFormat.QOperator,
            nodes_to_quantize=chosen,
            op_types_to_quantize=["Conv", "Relu", "Add"],
            activation_type=quantization.QuantType.QUInt8,
            **SEVEN_BIT_WEIGHTS,
            extra_options={"TensorQuantOverrides": {names[0]: [BYTES]}},
        )
    model = onnx.load(path)
    _take_bytes(model.graph)
    _round_likeness(model.graph, HEADROOM * max(float(np.abs(look[1]).max()) for look in looks))
    onnx.save(model, path)


class _Examples(quantization.CalibrationDataReader):
    def __init__(self, feeds: Iterator[dict[str, FloatArray]]) -> None:
        self._feeds = feeds

    def get_next(self) -> dict[str, FloatArray] | None:
        return next(self._feeds, None)


def _round_weights(model: onnx.ModelProto, chosen: list[str], looks: list[list[FloatArray]]) -> None:
    """Round as the quantiser will, and move into each bias what that changes on average.

    Inputs are mostly positive, so rounding would otherwise shift every box the same way.
    """
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    layers = [node for node in model.graph.node if node.op_type == "Conv" and node.name in chosen]
    sources = list(dict.fromkeys(layer.input[0] for layer in layers))
    probe = copy.deepcopy(model)
    del probe.graph.output[:]
    probe.graph.output.extend(map(helper.make_empty_tensor_value_info, sources))
    network = Network(probe.SerializeToString())
    means = [[maps.mean((0, 2, 3)) for maps in network(*look)] for look in looks]
    usual = {name: np.mean(each, 0) for name, *each in zip(sources, *means, strict=True)}
    for layer in layers:
        if len(layer.input) < 3:
            continue
        weight, bias = (numpy_helper.to_array(stored[name]) for name in layer.input[1:])
        step = np.abs(weight).max((1, 2, 3), keepdims=True).clip(1e-12) / LEVELS
        rounded = np.round(weight / step) * step
        # One row for a full convolution, and one for each channel of a depthwise one.
        inputs = usual[layer.input[0]].reshape(-1, weight.shape[1])
        bias = bias + ((weight - rounded).sum((2, 3)) * inputs).sum(1)
        for name, value in zip(layer.input[1:], (rounded, bias), strict=True):
            stored[name].CopyFrom(numpy_helper.from_array(value.astype(np.float32), name))


def _fold_stem(graph: onnx.GraphProto) -> None:
    """Let the first convolution read pixels less `FILL`, with a fourth channel that it ignores.

    onnxruntime's quick integer kernel takes channels in fours, and is four times as fast here.
    """
    centring, scaling, stem = graph.node[:3]
    assert [centring.op_type, scaling.op_type, stem.op_type] == ["Sub", "Mul", "Conv"]
    stored = {tensor.name: tensor for tensor in graph.initializer}
    names = centring.input[1], scaling.input[1], *stem.input[1:]
    mean, gain, weight, bias = (numpy_helper.to_array(stored[name]) for name in names)
    for name in names:
        graph.initializer.remove(stored[name])
    stem.input[:] = (
        centring.input[0],
        *_store(
            graph,
            stem_weight=np.pad(weight * gain, ((0, 0), (0, 1), (0, 0), (0, 0))),
            stem_bias=bias + (weight * gain * (FILL - mean)).sum((1, 2, 3)),
        ),
    )
    graph.input[0].type.tensor_type.shape.dim[1].dim_value = 4
    del graph.node[:2]


def _take_bytes(graph: onnx.GraphProto) -> None:
    """Take the crop as (1, size, size, 4) bytes, which is how the first convolution reads it."""
    crop = graph.input[0]
    size = crop.type.tensor_type.shape.dim[-1].dim_value
    crop.CopyFrom(helper.make_tensor_value_info(crop.name, onnx.TensorProto.UINT8, (1, size, size, 4)))
    # onnxruntime cancels this against its own transposition.
    (rounding,) = (node for node in graph.node if crop.name in node.input)
    rounding.CopyFrom(helper.make_node("Transpose", [crop.name], rounding.output, perm=[0, 3, 1, 2]))


def _round_likeness(graph: onnx.GraphProto, largest: float) -> None:
    """Multiply the crop's keys, of unit length, by the remembered ones, of at most `largest`, as integers.

    The quantiser would make both unsigned, which is hardly quicker than floats.
    """
    remembered = graph.input[1].name
    ((place, product),) = ((i, node) for i, node in enumerate(graph.node) if remembered in node.input)
    step, zero, old_step, old_zero = _store(
        graph,
        key_step=np.float32(1 / 127),
        key_zero=np.uint8(128),
        old_key_step=np.float32(largest / LEVELS),
        old_key_zero=np.int8(0),
    )
    nodes = [
        helper.make_node("QuantizeLinear", [product.input[0], step, zero], ["new_keys"]),
        helper.make_node("QuantizeLinear", [remembered, old_step, old_zero], ["old_keys"]),
    ]
    inputs = ["new_keys", "old_keys", step, old_step, zero, old_zero]
    product.CopyFrom(helper.make_node("MatMulIntegerToFloat", inputs, product.output, domain="com.microsoft"))
    for node in nodes:
        graph.node.insert(place, node)


def _store(graph: onnx.GraphProto, **values: Any) -> list[str]:
    """Add constants, and give their names."""
    graph.initializer.extend(numpy_helper.from_array(np.asarray(values[name]), name) for name in values)
    return list(values)


def _convolutional(graph: onnx.GraphProto) -> list[str]:
    """The convolutions, and the steps that join them. Attention, the filter and the answer stay exact."""
    layers = [node for node in graph.node if node.op_type == "Conv"]
    # The evidence has channels that are the same in every cell, so their rounding would not average out.
    evidence = [node.output[0] for node in graph.node if node.op_type == "Pad"][-1]
    exact = {layers[-1].name, *(layer.name for layer in layers if layer.input[0] == evidence)}
    chosen, rounded = list[str](), set[str]()
    for node in graph.node:
        joins = node.op_type in ("Relu", "Add") and not rounded.isdisjoint(node.input)
        if joins or (node.op_type == "Conv" and node.name not in exact):
            chosen.append(node.name)
            rounded.update(node.output)
    return chosen
