"""DCFNet's two layers, and the differentiable filter that they are trained through."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from keepsight.filters.features import LRN_WEIGHT

CHANNELS = 32
# Activations of about 1 suit the optimiser; this gain brings them to where DCFNet's normalisation starts.
GAIN = 60.0
DARK = 20.0  # the grey level under which differences are mostly noise
GREY, CONTRAST = 100.0, 2.625  # these bring a picture to a mean near 0 and a spread near 1


class FeatureNetwork(nn.Module):
    """(N, 3, S, S) BGR crops, 0 to 255, to (N, 32, S / stride, S / stride) features before normalisation.

    Cells of `stride` pixels are averaged between the layers. Averaging aliases far less than a strided
    convolution does.
    """

    def __init__(self, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.first = nn.Conv2d(3, CHANNELS, 3, padding=1)
        self.second = nn.Conv2d(CHANNELS, CHANNELS, 3, padding=1)
        with torch.no_grad():
            # Starting near edge detectors saves the steps that unlearning brightness would take.
            self.first.weight -= 0.8 * self.first.weight.mean((2, 3), keepdim=True)
            assert self.first.bias is not None
            self.first.bias *= 0.2

    def forward(self, crops: Tensor) -> Tensor:
        # On a logarithmic scale, an edge in the shade is as strong as one in the sun.
        hidden = self.first(((crops + DARK) / (GREY + DARK)).log() * CONTRAST)
        if self.training:
            # The same function, but in bfloat16 on a CPU, torch's own gradients are tens of times slower.
            hidden = _Average.apply(functional.leaky_relu(hidden, 0.0), self.stride)
        else:
            hidden = functional.avg_pool2d(functional.relu(hidden), self.stride)
        return self.second(hidden) * GAIN


class _Average(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, maps: Tensor, side: int) -> Tensor:
        context.side = side
        return functional.avg_pool2d(maps, side)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        side = context.side
        cells = gradient.permute(0, 2, 3, 1)[:, :, None, :, None] / side**2
        pixels = cells.expand(-1, -1, side, -1, side, -1).flatten(3, 4).flatten(1, 2)
        return pixels.permute(0, 3, 1, 2), None


def normalise(features: Tensor) -> Tensor:
    """Local response normalisation of (N, C, n, n), as a product with a band: far quicker than torch's."""
    cells = features.permute(0, 2, 3, 1)
    index = torch.arange(cells.shape[-1], device=cells.device)
    band = ((index[:, None] - index).abs() <= 2) * LRN_WEIGHT
    return (cells * _InversePower.apply(1 + cells.square() @ band)).permute(0, 3, 1, 2)


class _InversePower(torch.autograd.Function):
    """x ** -0.75 from square roots, with a gradient that reuses the result."""

    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        root = x.rsqrt()
        result = root * root.sqrt()
        context.save_for_backward(x, result)
        return result

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        x, result = context.saved_tensors
        return (gradient * result).div_(x).mul_(-0.75)


class _Transform(torch.autograd.Function):
    """`rfft2` of square maps. Torch's own gradient fills in the whole spectrum, and transforms that."""

    @staticmethod
    def forward(context: Any, maps: Tensor) -> Tensor:
        return torch.fft.rfft2(maps)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        n = gradient.shape[-2]
        # The inverse counts each column that has a mirror image twice.
        halved = gradient.clone()
        halved[..., 1 : (n + 1) // 2] *= 0.5
        return torch.fft.irfft2(halved, (n, n), norm="forward")


def fit_filter(samples: Tensor, labels: Tensor, regularisation: float) -> Tensor:
    """The spectra (..., C, n, n // 2 + 1) of filters for windowed features (..., T, C, n, n) and labels
    (..., T, n, n)."""
    spectra = _Transform.apply(samples)
    numerator = (torch.fft.rfft2(labels).unsqueeze(-3) * spectra.conj()).mean(-4)
    power = (spectra * spectra.conj()).real.sum(-3, keepdim=True).mean(-4)
    return numerator * (1 / (power + regularisation * power.mean((-2, -1), keepdim=True) + 1e-6))


def respond(filters: Tensor, searches: Tensor) -> Tensor:
    """The responses (..., n, n) to windowed features (..., C, n, n)."""
    return torch.fft.irfft2((filters * _Transform.apply(searches)).sum(-3), searches.shape[-2:])
