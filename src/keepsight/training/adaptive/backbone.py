"""The first three stages of MobileNetV4-Conv-Small (Qin et al.), with timm's ImageNet weights."""

from itertools import batched
from typing import Any

import timm
import torch
from timm.layers import BatchNormAct2d
from torch import Tensor, nn
from torch.nn import functional

MODEL = "mobilenetv4_conv_small.e2400_r224_in1k"


class _StridedDepthwise(torch.autograd.Function):
    """A frozen 5×5, stride 2 layer. On a CPU, torch's own gradient for it takes a third of a whole step."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.weight = weight
        return functional.conv2d(x, weight, bias.to(x.dtype), 2, 2, groups=len(weight))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        batch, channels, height, width = gradient.shape
        spread = gradient.new_zeros(batch, 2 * height, 2 * width, channels).permute(0, 3, 1, 2)
        spread[:, :, ::2, ::2] = gradient
        return functional.conv2d(spread, ctx.weight.flip(2, 3), None, 1, 2, groups=channels), None, None


class Layer(nn.Conv2d):
    """One of timm's convolutions, with the batch normalisation and activation after it folded in."""

    def __init__(self, conv: nn.Conv2d, norm: BatchNormAct2d) -> None:
        size, stride = conv.kernel_size[0], conv.stride[0]
        super().__init__(conv.in_channels, conv.out_channels, size, stride, size // 2, groups=conv.groups)
        self.load_state_dict(nn.utils.fuse_conv_bn_eval(conv.eval(), norm.eval()).state_dict())
        self.relu = isinstance(norm.act, nn.ReLU)

    def forward(self, x: Tensor) -> Tensor:
        if self.groups > 1 and self.stride[0] == 2 and x.requires_grad:
            x = _StridedDepthwise.apply(x, self.weight.to(x.dtype), self.bias)
        else:
            x = super().forward(x)
        return x.relu_() if self.relu else x


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class Backbone(nn.Module):
    """BGR crops in; 64 channels at stride 8 and 96 at stride 16 out."""

    mean: Tensor
    gain: Tensor

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        model: Any = timm.create_model(MODEL, pretrained=pretrained)
        mean, spread = (255 * torch.tensor(model.pretrained_cfg[key][::-1]) for key in ("mean", "std"))
        self.register_buffer("mean", mean.view(1, 3, 1, 1), persistent=False)
        self.register_buffer("gain", 1 / spread.view(1, 3, 1, 1), persistent=False)
        model.conv_stem.weight.data = model.conv_stem.weight.data.flip(1)
        first, *rest = model.blocks[2]
        self.early = nn.Sequential(*_folded(nn.Sequential(model.conv_stem, model.bn1, model.blocks[:2])))
        self.late = nn.Sequential(*_folded(first), *(Residual(*_folded(block)) for block in rest))

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.early((crops - self.mean) * self.gain)
        return fine, self.late(fine)

    def tunable(self) -> list[Layer]:
        """The layers to train. The first stage and the depthwise ones have the costliest gradients."""
        layers = (*self.early[3:].modules(), *self.late.modules())
        return [layer for layer in layers if isinstance(layer, Layer) and layer.groups == 1]


def _folded(block: nn.Module) -> list[Layer]:
    parts: list[Any] = [part for part in block.modules() if isinstance(part, nn.Conv2d | BatchNormAct2d)]
    return [Layer(*pair) for pair in batched(parts, 2, strict=True)]
