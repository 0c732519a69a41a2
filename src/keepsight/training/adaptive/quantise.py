"""The matcher again with 8-bit convolutions, in which it takes about 0.6 of the time."""

import copy
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime import quantization

from keepsight.adaptive.matcher import FINDER, INTEGER_FINDER, Matcher
from keepsight.adaptive.settings import AdaptiveSettings
from keepsight.adaptive.window import FILL, Window
from keepsight.box import Box
from keepsight.frames import FloatArray
from keepsight.network import Network
from keepsight.training.clips import Clip
from keepsight.training.export import SEVEN_BIT_WEIGHTS, quietly

EXAMPLES = 128  # looks from which the activations' ranges are taken
LEVELS = 64  # of a 7-bit weight, on each side of zero


def quantise_matcher(folder: Path, clips: Sequence[Clip]) -> Path:
    """Write the integer twin of the float matcher in `folder`."""
    model = onnx.load(folder / FINDER)
    _fold_stem(model.graph)
    names = [node.name for node in model.graph.input]
    looks, chosen = list(_looks(folder, clips)), _convolutional(model.graph)
    _round_weights(model, chosen, looks)
    examples = _Examples(dict(zip(names, inputs, strict=True)) for inputs in looks)
    with quietly():
        quantization.quantize_static(
            model,
            folder / INTEGER_FINDER,
            examples,
            quantization.QuantFormat.QOperator,
            nodes_to_quantize=chosen,
            op_types_to_quantize=["Pad", "Conv", "Relu", "Add"],
            activation_type=quantization.QuantType.QUInt8,
            **SEVEN_BIT_WEIGHTS,
        )
    return folder / INTEGER_FINDER


class _Examples(quantization.CalibrationDataReader):
    def __init__(self, feeds: Iterator[dict[str, FloatArray]]) -> None:
        self._feeds = feeds

    def get_next(self) -> dict[str, FloatArray] | None:
        return next(self._feeds, None)


def _looks(folder: Path, clips: Sequence[Clip]) -> Iterator[list[FloatArray]]:
    """The network's inputs for a target, a few frames after it was first seen."""
    matcher = Matcher(folder, AdaptiveSettings(integers=False), None)
    random = np.random.default_rng(0)
    for index in np.linspace(0, len(clips) - 1, min(EXAMPLES, 4 * len(clips))).astype(int):
        clip = clips[index]
        first, later = clip.present.take(random.integers(len(clip.present)) + np.array([0, 3]), mode="clip")
        box = Box(*clip.truth[first].tolist())
        matcher.start(clip.frame(first), box)
        yield matcher.inputs(clip.frame(later), Window.around(box, AdaptiveSettings.context))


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
    """Let the first convolution read raw pixels, with a fourth channel that it ignores.

    onnxruntime's quick integer kernel takes channels in fours, and is four times as fast here.
    """
    centring, scaling, stem = graph.node[:3]
    assert [centring.op_type, scaling.op_type, stem.op_type] == ["Sub", "Mul", "Conv"]
    stored = {tensor.name: tensor for tensor in graph.initializer}
    names = centring.input[1], scaling.input[1], *stem.input[1:]
    mean, gain, weight, bias = (numpy_helper.to_array(stored[name]) for name in names)
    for name in names:
        graph.initializer.remove(stored[name])
    values = {
        "stem.weight": np.pad(weight * gain, ((0, 0), (0, 1), (0, 0), (0, 0))),
        "stem.bias": bias - (weight * gain * mean).sum((1, 2, 3)),
        # A stride of 2 over an even side never reads the padding below and to the right.
        "stem.pads": np.array([0, 0, 1, 1, 0, 1, 0, 0], np.int64),
        "stem.fill": np.array(FILL, np.float32),
    }
    graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in values.items())
    centring.CopyFrom(
        helper.make_node("Pad", [centring.input[0], "stem.pads", "stem.fill"], ["padded"], "pad")
    )
    inputs = ["padded", "stem.weight", "stem.bias"]
    stem.CopyFrom(helper.make_node("Conv", inputs, stem.output, stem.name, strides=[2, 2]))
    graph.node.remove(scaling)


def _convolutional(graph: onnx.GraphProto) -> list[str]:
    """The convolutions, and the steps that join them. Attention, the filter and the answer stay exact."""
    layers = [node for node in graph.node if node.op_type == "Conv"]
    # The evidence has channels that are the same in every cell, so their rounding would not average out.
    evidence = [node.output[0] for node in graph.node if node.op_type == "Pad"][-1]
    exact = {layers[-1].name, *(layer.name for layer in layers if layer.input[0] == evidence)}
    chosen, rounded = [graph.node[0].name], set[str]()
    for node in graph.node:
        joins = node.op_type in ("Relu", "Add") and not rounded.isdisjoint(node.input)
        if joins or (node.op_type == "Conv" and node.name not in exact):
            chosen.append(node.name)
            rounded.update(node.output)
    return chosen
