"""The first three stages of MobileNetV4-Conv-Small (Qin et al.), with timm's ImageNet weights."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

HUB_MODEL = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
# Of ImageNet, in BGR order and 0 to 255.
MEAN, SPREAD = (103.53, 116.28, 123.675), (57.375, 57.12, 58.395)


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
    """A convolution with its batch normalisation folded in; `source` is its name in timm's file."""

    def __init__(
        self, source: str, inputs: int, outputs: int, size: int = 1, stride: int = 1, relu: bool = True
    ) -> None:
        groups = inputs if ".dw_" in source else 1
        super().__init__(inputs, outputs, size, stride, size // 2, groups=groups)
        self.source, self.relu = source, relu
        nn.init.kaiming_normal_(self.weight, nonlinearity="relu" if relu else "linear")

    def forward(self, x: Tensor) -> Tensor:
        if self.groups > 1 and self.stride[0] == 2 and x.requires_grad:
            x = _StridedDepthwise.apply(x, self.weight.to(x.dtype), self.bias)
        else:
            x = super().forward(x)
        return x.relu_() if self.relu else x

    @torch.no_grad()
    def adopt(self, tensors: dict[str, Tensor]) -> None:
        if self.source == "stem":
            weight, norm = tensors["conv_stem.weight"].flip(1), "bn1"
        else:
            conv = f"blocks.{self.source}.conv.weight"
            weight = tensors[conv]
            norm = f"blocks.{self.source}.bn" + ("" if self.source.startswith("2.") else "1")
        gain = tensors[f"{norm}.weight"] / (tensors[f"{norm}.running_var"] + 1e-5).sqrt()
        assert self.bias is not None
        self.weight.copy_(weight * gain[:, None, None, None])
        self.bias.copy_(tensors[f"{norm}.bias"] - tensors[f"{norm}.running_mean"] * gain)


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class Backbone(nn.Module):
    """BGR crops in; 64 channels at stride 8 and 96 at stride 16 out."""

    mean: Tensor
    gain: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(MEAN).view(1, 3, 1, 1), persistent=False)
        self.register_buffer("gain", 1 / torch.tensor(SPREAD).view(1, 3, 1, 1), persistent=False)
        self.early = nn.Sequential(
            Layer("stem", 3, 32, 3, 2),
            Layer("0.0", 32, 32, 3, 2),
            Layer("0.1", 32, 32),
            Layer("1.0", 32, 96, 3, 2),
            Layer("1.1", 96, 64),
        )
        self.late = nn.Sequential(
            Layer("2.0.dw_start", 64, 64, 5, relu=False),
            Layer("2.0.pw_exp", 64, 192),
            Layer("2.0.dw_mid", 192, 192, 5, 2),
            Layer("2.0.pw_proj", 192, 96, relu=False),
            *(
                Residual(
                    Layer(f"2.{i}.pw_exp", 96, 192),
                    Layer(f"2.{i}.dw_mid", 192, 192, 3),
                    Layer(f"2.{i}.pw_proj", 192, 96, relu=False),
                )
                for i in range(1, 5)
            ),
            Residual(
                Layer("2.5.dw_start", 96, 96, 3, relu=False),
                Layer("2.5.pw_exp", 96, 384),
                Layer("2.5.pw_proj", 384, 96, relu=False),
            ),
        )

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.early((crops - self.mean) * self.gain)
        return fine, self.late(fine)

    def tunable(self) -> list[Layer]:
        """The layers to train. The first stage and the depthwise ones have the costliest gradients."""
        layers = (layer for layer in self.modules() if isinstance(layer, Layer))
        return [layer for layer in layers if layer.groups == 1 and layer.source.startswith(("1.", "2."))]

    def load_imagenet(self) -> None:
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        tensors = load_file(hf_hub_download(HUB_MODEL, "model.safetensors"))
        for module in self.modules():
            if isinstance(module, Layer):
                module.adopt(tensors)
