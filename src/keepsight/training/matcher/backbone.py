"""The early stages of MobileNetV4-Conv-Small (Qin et al.), from timm, with their normalisation folded in."""

from itertools import pairwise
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from keepsight.adaptive.geometry import FILL

MODEL = "mobilenetv4_conv_small.e2400_r224_in1k"
CHANNELS = 64, 96


class _StridedDepthwise(torch.autograd.Function):
    """A frozen stride 2 layer. On a CPU, torch's own gradient for it takes a third of a whole step."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(weight)
        return functional.conv2d(x, weight, bias.to(x.dtype), 2, weight.shape[-1] // 2, groups=len(weight))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        (weight,), (batch, channels, height, width) = ctx.saved_tensors, gradient.shape
        spread = gradient.new_zeros(batch, 2 * height, 2 * width, channels).permute(0, 3, 1, 2)
        spread[:, :, ::2, ::2] = gradient
        return functional.conv2d(spread, weight.flip(2, 3), None, 1, "same", groups=channels), None, None


class FoldedConv(nn.Module):
    """A convolution and the normalisation after it.

    Each row of `weight` starts at unit length and `gain` holds its scale, so one learning rate suits all.
    """

    gain: Tensor

    def __init__(self, weight: Tensor, bias: Tensor, stride: int, groups: int) -> None:
        super().__init__()
        self.stride, self.groups = stride, groups
        self.register_buffer(
            "gain", torch.linalg.vector_norm(weight, dim=(1, 2, 3), keepdim=True).clamp(min=1e-8)
        )
        self.weight, self.bias = nn.Parameter(weight / self.gain), nn.Parameter(bias)

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight * self.gain
        if self.groups > 1 and self.stride == 2 and x.requires_grad:
            return _StridedDepthwise.apply(x, weight.to(x.dtype), self.bias)
        return functional.conv2d(x, weight, self.bias, self.stride, weight.shape[-1] // 2, groups=self.groups)

    def plain(self) -> nn.Conv2d:
        """The same as one convolution: a quantiser needs its weights to be constants."""
        outputs, inputs, size, _ = self.weight.shape
        conv = nn.Conv2d(inputs * self.groups, outputs, size, self.stride, size // 2, groups=self.groups)
        conv.load_state_dict({"weight": self.weight * self.gain, "bias": self.bias})
        return conv


class Backbone(nn.Module):
    """BGR crops in; maps at strides 8 and 16 out, with `CHANNELS`."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        model: Any = timm.create_model(MODEL, pretrained=pretrained)
        self.layers = nn.Sequential(nn.Sequential(model.conv_stem, model.bn1), *model.blocks[:3])
        with torch.no_grad():
            self._fold(model.pretrained_cfg["mean"], model.pretrained_cfg["std"])
        # The layers at strides 2 and 4, and the depthwise ones, have the costliest gradients.
        for index, stage in enumerate(self.layers):
            for layer in stage.modules():
                if isinstance(layer, FoldedConv):
                    layer.requires_grad_(index >= 2 and layer.groups == 1)

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.layers[:3](crops - FILL)
        return fine, self.layers[3](fine)

    def _fold(self, mean: tuple[float, ...], spread: tuple[float, ...]) -> None:
        kinds = nn.Conv2d | nn.BatchNorm2d
        layers: list[tuple[str, Any]] = [
            (name, layer) for name, layer in self.layers.named_modules() if isinstance(layer, kinds)
        ]
        for (name, conv), (norm_name, norm) in pairwise(layers):
            if not isinstance(conv, nn.Conv2d):
                continue
            weight: Tensor
            bias: Tensor
            weight, bias = nn.utils.fuse_conv_bn_weights(
                conv.weight, None, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
            )
            if conv.in_channels == 3:
                # ImageNet's standardisation and channel order go in too, and padding becomes `FILL`.
                weight = weight / (255 * torch.tensor(spread).view(3, 1, 1))
                bias = bias + (weight * (FILL - 255 * torch.tensor(mean).view(3, 1, 1))).sum((1, 2, 3))
                weight = weight.flip(1)
            self.layers.set_submodule(name, FoldedConv(weight, bias.detach(), conv.stride[0], conv.groups))
            self.layers.set_submodule(norm_name, norm.act)
