"""The matcher: finds a remembered target in a crop, and gives its box.

The head sees mostly what the memories say about each cell, and little of the picture itself. That is why
a hundred short videos are enough to train it. It is trained on crops of SIZE, and takes smaller ones too.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from keepsight.adaptive.window import CELL_CENTRES, CELLS, SIZE, STRIDE
from keepsight.training.adaptive.backbone import Backbone

KEYS, FILTERED, LOOKS = 48, 32, 32  # channels for attention, for the filter, and for the head
KEPT = 12  # cells a side that a memory keeps around the target
LABELS = 9
UNIT = SIZE / 4  # a typical target's side in the crop


class Memory(NamedTuple):
    """One remembered view. Spectra are (real, imaginary) along their last axis but one."""

    keys: Tensor  # (B, KEYS, KEPT²)
    labels: Tensor  # (B, KEPT², LABELS): where each cell lay relative to the box
    numerator: Tensor  # (B, FILTERED, 2, F)
    denominator: Tensor  # (B, 1, 1, F)


class Fourier(nn.Module):
    """The real 2-D transform as two matrix products: at this size that beats an FFT, and it exports."""

    along_x: Tensor
    along_y: Tensor
    back_x: Tensor

    def __init__(self) -> None:
        super().__init__()
        half = CELLS // 2 + 1
        angles = 2 * math.pi / CELLS * torch.outer(torch.arange(CELLS), torch.arange(CELLS))
        cos, sin = angles.cos() / math.sqrt(CELLS), -angles.sin() / math.sqrt(CELLS)
        along_x = torch.cat([cos[:, :half], sin[:, :half]], 1)
        # Columns follow the first product's layout: real and imaginary parts alternate by row.
        along_y = torch.cat([torch.stack([cos, -sin], 2).flatten(1), torch.stack([sin, cos], 2).flatten(1)])
        twice = torch.tensor([1.0, *[2.0] * (half - 2), 1.0]).repeat(2)
        self.register_buffer("along_x", along_x, persistent=False)
        self.register_buffer("along_y", along_y, persistent=False)
        self.register_buffer("back_x", (along_x * twice).T.contiguous(), persistent=False)

    def forward(self, maps: Tensor) -> Tensor:
        """(B, C, n, n), padded to CELLS, to (B, C, 2, F), with y frequencies varying fastest along F."""
        batch, channels, cells, _ = maps.shape
        rows = (maps @ self.along_x[:cells]).reshape(batch, channels, 2 * cells, -1).transpose(2, 3)
        spectra = (rows @ self.along_y.T[: 2 * cells]).reshape(batch, channels, -1, 2, CELLS)
        return spectra.transpose(2, 3).flatten(3)

    def inverse(self, spectra: Tensor, cells: int = CELLS) -> Tensor:
        batch, channels = spectra.shape[:2]
        columns = spectra.reshape(batch, channels, 2, -1, CELLS).transpose(2, 3).flatten(3)
        rows = (columns @ self.along_y[:, : 2 * cells]).transpose(2, 3)
        return rows.reshape(batch, channels, cells, -1) @ self.back_x[:, :cells]


def _turned(spectra: Tensor) -> Tensor:
    """Complex spectra times -i."""
    return torch.cat([spectra[:, :, 1:], -spectra[:, :, :1]], 2)


def _conv(inputs: int, outputs: int, size: int = 3, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, size, stride, dilation * (size // 2), dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


def _enlarged(maps: Tensor) -> Tensor:
    return functional.interpolate(maps, scale_factor=2.0, mode="bilinear")


class Head(nn.Module):
    """A small U-Net over the evidence."""

    def __init__(self) -> None:
        super().__init__()
        self.enter = _conv(32, 32)
        self.fine = _conv(32, 32)
        self.down = _conv(32, 64, stride=2)
        self.coarse = nn.ModuleList([_conv(64, 64), _conv(64, 64, dilation=2)])
        self.up = _conv(64, 32, 1)
        self.mix = _conv(32, 32)
        self.out = nn.Conv2d(32, 7, 3, padding=1)
        nn.init.zeros_(self.out.weight)
        self.out.bias = nn.Parameter(torch.tensor([-4.0, 0, 0, 0, 0, 0, -2.0]))

    def forward(self, evidence: Tensor, looks: Tensor) -> Tensor:
        fine = self.fine((self.enter(evidence) + looks).relu()).relu()
        coarse = self.down(fine).relu()
        for layer in self.coarse:
            coarse = (coarse + layer(coarse)).relu()
        return self.out(self.mix((fine + _enlarged(self.up(coarse))).relu()).relu())


class MatcherNet(nn.Module):
    centres: Tensor
    conjugating: Tensor

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        self.backbone = Backbone(pretrained)
        self.from_fine, self.from_coarse = _conv(64, 96, 1), _conv(96, 96, 1)
        self.smooth = nn.Conv2d(96, 96, 3, padding=1, groups=96, bias=False)
        nn.init.dirac_(self.smooth.weight, groups=96)
        self.to_keys, self.to_filtered = _conv(96, KEYS, 1), _conv(96, FILTERED, 1)
        self.to_looks = nn.Sequential(_conv(96, LOOKS, 1), nn.Dropout2d(0.15))
        self.fourier = Fourier()
        self.head = Head()
        self.log_sharpness = nn.Parameter(torch.tensor(math.log(12.0)))
        self.log_ridge = nn.Parameter(torch.tensor(math.log(1.0)))
        self.register_buffer("centres", torch.tensor(CELL_CENTRES), persistent=False)
        self.register_buffer("conjugating", torch.tensor([[1.0, 0, 0, 1], [0, -1, 1, 0]]), persistent=False)

    def embed(self, crops: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(B, 3, size, size) to unit-length keys, the filter's channels and the head's, on the cell grid."""
        fine, coarse = self.backbone(crops)
        merged = self.smooth((self.from_fine(fine) + _enlarged(self.from_coarse(coarse))).relu())
        keys = self.to_keys(merged)
        keys = keys * (keys * keys).sum(1, keepdim=True).add(1e-4).rsqrt().to(keys.dtype)
        return keys, self.to_filtered(merged), self.to_looks(merged)

    def remember(self, keys: Tensor, filtered: Tensor, boxes: Tensor) -> Memory:
        """Label an embedded crop with its target's (B, 4) centre and size, in crop pixels."""
        cells = keys.shape[-1]
        with torch.autocast(keys.device.type, enabled=False):
            centres, sizes = boxes[:, :2, None], boxes[:, 2:, None]
            offsets = self.centres[:cells] - centres  # (B, 2, cells): x, then y
            taper = torch.exp(-0.5 * (offsets / (0.5 * sizes + 0.4 * UNIT)) ** 2)
            peak = torch.exp(-0.5 * (offsets / (0.75 * STRIDE)) ** 2)
            spectra = self.fourier(torch.cat([_outer(peak), filtered.float() * _outer(taper)], 1))
            label, view = spectra[:, :1], spectra[:, 1:]
            # Stored as conj(G) X, so that answering takes plain dot products.
            numerator = label[:, :, :1] * view + label[:, :, 1:] * _turned(view)
            denominator = (view * view).sum((1, 2), keepdim=True)

            start = ((centres - self.centres[0]) / STRIDE - (KEPT - 1) / 2).round().clamp(0, cells - KEPT)
            kept = start + torch.arange(KEPT, device=keys.device)
            labels = _labels((kept * STRIDE + self.centres[0] - centres) / (sizes / 2), sizes)
            places = (kept[:, 1, :, None] * cells + kept[:, 0, None, :]).flatten(1).long()
        kept_keys = keys.flatten(2).transpose(1, 2).gather(1, places[:, :, None].expand(-1, -1, KEYS))
        return Memory(kept_keys.transpose(1, 2) * self.log_sharpness.exp(), labels, numerator, denominator)

    def find(
        self,
        embedded: tuple[Tensor, Tensor, Tensor],
        views: tuple[Tensor, Tensor],
        spectra: tuple[Tensor, Tensor],
        colours: Tensor,
        prior: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Read the memories. Gives `decode`'s (B, 7, n, n) input, and the filter's response.

        `views` are the keys and labels of the first view and a recent one, stacked along axis 1. `spectra`
        are an averaged numerator and denominator, `colours` is (B, 1, 2 n, 2 n), and `prior` the
        (B, 2) size that the target last had.
        """
        keys, filtered, looks = embedded
        batch, cells = len(keys), keys.shape[-1]
        likeness = keys.flatten(2).transpose(1, 2)[:, None] @ views[0]
        best = likeness.detach().amax(3)[:, :, None] * (4 / self.log_sharpness.exp().detach()) - 2
        read = (likeness.softmax(3) @ views[1]).transpose(2, 3)
        read = torch.cat([read, best], 2).reshape(batch, -1, cells, cells)

        with torch.autocast(keys.device.type, enabled=False):
            search = self.fourier(filtered.float())
            # The four products of real and imaginary parts, each summed over the channels.
            pairs = (search[:, :, :, None] * spectra[0][:, :, None]).flatten(2).sum(1).view(batch, 1, 4, -1)
            product = self.conjugating @ pairs / (spectra[1] + self.log_ridge.exp())
            response = self.fourier.inverse(product, cells)

        sizes = (prior / UNIT).log()[:, :, None, None].expand(-1, -1, cells, cells)
        parts = [read, 4 * response, functional.pixel_unshuffle(colours, 2), 2 * sizes]
        evidence = torch.cat([part.to(looks.dtype) for part in parts], 1)
        # Whole blocks of 16 channels take the fast convolution kernels.
        evidence = functional.pad(evidence, (0, 0, 0, 0, 0, 32 - evidence.shape[1]))
        if self.training:
            evidence = evidence.contiguous(memory_format=torch.channels_last)
        return self.head(evidence, 0.5 * looks), response

    def decode(self, raw: Tensor, prior: Tensor) -> Tensor:
        """For each cell: log-odds against "absent", a box's centre and size, and two more logits: of that
        box's overlap with the truth, and of the cell being inside the target."""
        raw = raw.float()
        centres = self.centres[: raw.shape[-1]]
        grid = torch.stack(torch.meshgrid(centres, centres, indexing="xy"))
        sizes = prior[:, :, None, None] * (0.5 * raw[:, 3:5]).clamp(-2, 2).exp()
        return torch.cat([raw[:, :1], grid + STRIDE * raw[:, 1:3], sizes, raw[:, 5:]], 1)


def _outer(profiles: Tensor) -> Tensor:
    """(B, 2, N) profiles along x and y to a (B, 1, N, N) map."""
    return profiles[:, 1:, :, None] * profiles[:, :1, None, :]


def _labels(places: Tensor, sizes: Tensor) -> Tensor:
    """(B, KEPT², LABELS) from the kept cells' (B, 2, KEPT) places, which are ±1 on the box's edges."""
    inside = _outer(((1 - places.abs()) * sizes / (2 * STRIDE) + 0.5).clamp(0, 1))
    near = _outer((2 * (1.75 - places.abs())).clamp(0, 1))
    x, y = places[:, :1, None, :] * near, places[:, 1:, :, None] * near
    middle = _outer(torch.exp(-2 * places**2))
    size = 2 * (sizes / UNIT).log()[..., None] * near
    return torch.cat([2 * inside, near, 2 * middle, 2 * x, 2 * y, x.abs(), y.abs(), size], 1).flatten(2).mT
