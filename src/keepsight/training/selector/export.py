"""Writes the actor as a small ONNX file."""

from pathlib import Path

import torch
from onnxruntime.quantization import quantize_dynamic
from torch import nn

from keepsight.training.export import SEVEN_BIT_WEIGHTS, export_onnx, quietly


def export_actor(actor: nn.Module, state_shape: tuple[int, ...], path: Path) -> None:
    """The dense layers hold 97% of the weights: as integers, they take a quarter of the space."""
    # Tracing draws random numbers, which must not change the course of training.
    with torch.random.fork_rng(devices=[]):
        export_onnx(actor, [torch.rand(1, *state_shape) / 4], path)
    with quietly():
        quantize_dynamic(path, path, ["MatMul"], **SEVEN_BIT_WEIGHTS)
