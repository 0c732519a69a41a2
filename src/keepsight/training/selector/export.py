"""Writes the actor as a small ONNX file."""

import logging
from pathlib import Path

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import nn

from keepsight.training.export import export_onnx


def export_actor(actor: nn.Module, state_shape: tuple[int, ...], path: Path) -> None:
    """The dense layers hold 97% of the weights: as integers, they take a quarter of the space."""
    # Tracing draws random numbers, which must not change the course of training.
    with torch.random.fork_rng(devices=[]):
        export_onnx(actor, [torch.rand(1, *state_shape) / 4], path)
    logging.disable(logging.WARNING)  # the quantiser advises a step that these few layers have no use for
    try:
        # Seven bits, so that CPUs without VNNI do not saturate and all give the same scores.
        quantize_dynamic(
            path, path, ["MatMul"], per_channel=True, reduce_range=True, weight_type=QuantType.QInt8
        )
    finally:
        logging.disable(logging.NOTSET)
