"""The matcher's graph again in 8-bit integers, in which it takes about half the time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime import quantization

from keepsight.adaptive.geometry import FILL
from keepsight.core.frames import FloatArray
from keepsight.training.export import SEVEN_BIT_WEIGHTS, quietly
from keepsight.training.matcher.fit import LEVELS

JOINS = ("Relu", "Add")
HEADROOM = 1.2  # over the largest remembered key in the examples
# Pixels are their own codes, and a convolution pads with the zero point: the grey outside a frame.
BYTES = {"scale": np.array(1, np.float32), "zero_point": np.array(FILL, np.uint8)}


def quantise_matcher(source: Path, path: Path, examples: list[list[FloatArray]]) -> None:
    """Write the float matcher `source` again, with ranges that suit the inputs in `examples`."""
    model = onnx.load(source)
    _widen_stem(model.graph)
    # The stem's fourth channel repeats the first.
    examples = [[(crop - FILL)[:, [0, 1, 2, 0]], *rest] for crop, *rest in examples]
    names, chosen = [node.name for node in model.graph.input], _convolutional(model.graph)
    with quietly():
        quantization.quantize_static(
            model,
            path,
            _Examples(dict(zip(names, inputs, strict=True)) for inputs in examples),
            quantization.QuantFormat.QOperator,
            nodes_to_quantize=chosen,
            op_types_to_quantize=["Conv", *JOINS],
            activation_type=quantization.QuantType.QUInt8,
            **SEVEN_BIT_WEIGHTS,
            extra_options={"TensorQuantOverrides": {names[0]: [BYTES]}},
        )
    model = onnx.load(path)
    _take_bytes(model.graph)
    _round_likeness(model.graph, HEADROOM * max(float(np.abs(one[1]).max()) for one in examples))
    onnx.save(model, path)


class _Examples(quantization.CalibrationDataReader):
    def __init__(self, feeds: Iterator[dict[str, FloatArray]]) -> None:
        self._feeds = feeds

    def get_next(self) -> dict[str, FloatArray] | None:
        return next(self._feeds, None)


def _widen_stem(graph: onnx.GraphProto) -> None:
    """Let the first convolution read pixels less `FILL`, with a fourth channel that it ignores.

    onnxruntime's quick integer kernel takes channels in fours, and is four times as fast here.
    """
    centring = next(
        node for node in graph.node if node.op_type == "Sub" and graph.input[0].name in node.input
    )
    stem = next(node for node in graph.node if centring.output[0] in node.input)
    weight = next(tensor for tensor in graph.initializer if tensor.name == stem.input[1])
    widened = np.pad(numpy_helper.to_array(weight), ((0, 0), (0, 1), (0, 0), (0, 0)))
    weight.CopyFrom(numpy_helper.from_array(widened, weight.name))
    stem.input[0] = centring.input[0]
    graph.input[0].type.tensor_type.shape.dim[1].dim_value = 4
    graph.node.remove(centring)
    graph.initializer.remove(next(tensor for tensor in graph.initializer if tensor.name == centring.input[1]))


def _take_bytes(graph: onnx.GraphProto) -> None:
    """Take the crop as (batch, size, size, 4) bytes, which is how the first convolution reads it."""
    crop = graph.input[0]
    crop.CopyFrom(
        helper.make_tensor_value_info(crop.name, onnx.TensorProto.UINT8, ("batch", "pixels", "pixels", 4))
    )
    # onnxruntime cancels this against its own transposition.
    (rounding,) = (node for node in graph.node if crop.name in node.input and node.op_type != "Shape")
    for node in graph.node:
        if node.op_type == "Shape" and node.input[0] == crop.name:
            node.input[0] = rounding.output[0]
    graph.node.remove(rounding)
    graph.node.insert(0, helper.make_node("Transpose", [crop.name], rounding.output, perm=[0, 3, 1, 2]))
    del graph.value_info[:]


def _round_likeness(graph: onnx.GraphProto, largest: float) -> None:
    """Multiply the crop's keys, of unit length, by the remembered ones, of at most `largest`, as integers.

    The quantiser would make both unsigned, which is hardly quicker than floats.
    """
    remembered = graph.input[1].name
    ((place, product),) = (
        (i, node)
        for i, node in enumerate(graph.node)
        if remembered in node.input and node.op_type == "MatMul"
    )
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
        joins = node.op_type in JOINS and not rounded.isdisjoint(node.input)
        if joins or (node.op_type == "Conv" and node.name not in exact):
            chosen.append(node.name)
            rounded.update(node.output)
    return chosen
