"""The matcher: finds a remembered target in a crop, and gives its box.

Three readings of the memory tell the head where the target is: attention to remembered views, a correlation
filter, and a colour model. The crop's own appearance tells it where objects end.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from keepsight.adaptive.geometry import SIDE, STRIDE, cell_centres
from keepsight.training.matcher.backbone import CHANNELS, Backbone
from keepsight.training.matcher.fourier import CELLS, Fourier, turned
from keepsight.training.matcher.head import EVIDENCE, Head, Maps, conv

KEYS, FILTERED = 48, 16  # channels for attention, and for the filter
NECK, FINE, COARSE = 96, 48, 96  # channels of the merged features, and of the head's two scales
KEPT = 12  # cells a side that a view keeps around the target
LABELS = 9


class Embedding(NamedTuple):
    keys: Tensor  # (B, KEYS, n, n), of unit length
    filtered: Tensor  # (B, FILTERED, n, n)
    appearance: Tensor
    context: Tensor


class Memory(NamedTuple):
    """One remembered view. Spectra are (real, imaginary) along their last axis but one."""

    keys: Tensor  # (B, KEYS, KEPT²)
    labels: Tensor  # (B, KEPT², LABELS): where each cell lay relative to the box
    numerator: Tensor  # (B, FILTERED, 2, F)
    denominator: Tensor  # (B, 1, 1, F)


class MatcherNet(nn.Module):
    centres: Tensor
    conjugating: Tensor

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        self.backbone = Backbone(pretrained)
        self.lateral = nn.ModuleList(conv(channels, NECK, 1) for channels in CHANNELS)
        self.merge = conv(NECK, NECK, 1)
        self.to_keys, self.to_filtered = conv(NECK, KEYS, 1), conv(NECK, FILTERED, 1)
        self.to_appearance, self.to_context = conv(NECK, FINE, 1), conv(NECK, COARSE, 1)
        self.fourier = Fourier()
        self.head = Head(FINE, COARSE)
        self.log_sharpness = nn.Parameter(torch.tensor(math.log(12.0)))
        self.log_ridge = nn.Parameter(torch.tensor(math.log(1.0)))
        self.register_buffer("centres", torch.tensor(cell_centres(CELLS)), persistent=False)
        self.register_buffer("conjugating", torch.tensor([[1.0, 0, 0, 1], [0, -1, 1, 0]]), persistent=False)

    def embed(self, crops: Tensor) -> Embedding:
        """(B, 3, size, size) crops, where size is a multiple of 32."""
        fine, coarse = (layer(maps) for layer, maps in zip(self.lateral, self.backbone(crops), strict=True))
        merged = self.merge(
            (fine + functional.interpolate(coarse, scale_factor=2.0, mode="bilinear")).relu()
        ).relu()
        keys = self.to_keys(merged)
        keys = keys * _channel_sum(keys * keys).add(1e-4).rsqrt().to(keys.dtype)
        return Embedding(
            keys, self.to_filtered(merged), self.to_appearance(merged), self.to_context(coarse.relu())
        )

    def remember(self, keys: Tensor, filtered: Tensor, boxes: Tensor) -> Memory:
        """Label an embedded crop with its target's (B, 4) centre and size, in crop pixels."""
        cells = keys.shape[-1]
        with torch.autocast(keys.device.type, enabled=False):
            centres, sizes = boxes[:, :2, None], boxes[:, 2:, None]
            offsets = self.centres[:cells] - centres  # (B, 2, cells): x, then y
            taper = torch.exp(-0.5 * (offsets / (0.5 * sizes + 0.3 * SIDE)) ** 2)
            peak = torch.exp(-0.5 * (offsets / (0.75 * STRIDE)) ** 2)
            spectra = self.fourier(torch.cat([_outer(peak), filtered.float() * _outer(taper)], 1))
            label, view = spectra[:, :1], spectra[:, 1:]
            # Stored as conj(G) X, so that answering takes plain dot products.
            numerator = label[:, :, :1] * view + label[:, :, 1:] * turned(view)
            denominator = (view * view).sum((1, 2), keepdim=True)

            start = ((centres - self.centres[0]) / STRIDE - (KEPT - 1) / 2).round().clamp(0, cells - KEPT)
            kept = start + torch.arange(KEPT, device=keys.device)
            labels = _labels((kept * STRIDE + self.centres[0] - centres) / (sizes / 2), sizes)
            places = (kept[:, 1, :, None] * cells + kept[:, 0, None, :]).flatten(1).long()
        kept_keys = keys.flatten(2).transpose(1, 2).gather(1, places[:, :, None].expand(-1, -1, KEYS))
        return Memory(kept_keys.transpose(1, 2) * self.log_sharpness.exp(), labels, numerator, denominator)

    def find(self, crop: Embedding, memory: Memory, colours: Tensor, prior: Tensor) -> tuple[Maps, Tensor]:
        """Read the memory. Gives the head's maps, and the filter's response.

        `memory` has the first view's and a recent one's keys and labels, stacked along axis 1, and averaged
        spectra. `colours` is (B, 1, 2 n, 2 n), and `prior` the (B, 2) size that the target last had.
        """
        cells = crop.keys.shape[-1]
        likeness = crop.keys.flatten(2).transpose(1, 2)[:, None] @ memory.keys
        best = likeness.detach().amax(3)[:, :, None] * (4 / self.log_sharpness.exp().detach()) - 2
        read = (likeness.softmax(3) @ memory.labels).transpose(2, 3)
        read = torch.cat([read, best], 2).reshape(-1, 2 * (LABELS + 1), cells, cells)

        with torch.autocast(prior.device.type, enabled=False):
            search = self.fourier(crop.filtered.float())
            # The four products of real and imaginary parts, each summed over the channels.
            pairs = _channel_sum(search[:, :, :, None] * memory.numerator[:, :, None])
            product = self.conjugating @ pairs.view(-1, 1, 4, search.shape[-1])
            response = self.fourier.inverse(product / (memory.denominator + self.log_ridge.exp()), cells)

        sizes = (prior / SIDE).log()[:, :, None, None].expand(-1, -1, cells, cells)
        parts = [read, 4 * response, functional.pixel_unshuffle(colours, 2), 2 * sizes]
        evidence = torch.cat([part.to(crop.appearance.dtype) for part in parts], 1)
        # Whole blocks of 16 channels take the fast convolution kernels.
        evidence = functional.pad(evidence, (0, 0, 0, 0, 0, EVIDENCE - evidence.shape[1]))
        if self.training:
            evidence = evidence.contiguous(memory_format=torch.channels_last)
        return self.head(evidence, crop.appearance, crop.context), response


def _channel_sum(maps: Tensor) -> Tensor:
    """A product with ones, when exported: onnxruntime's own sum rounds differently in a batch of one."""
    if not torch.compiler.is_exporting():
        return maps.sum(1, keepdim=True)
    return (torch.ones(1, maps.shape[1]) @ maps.flatten(2)).unflatten(2, maps.shape[2:])


def _outer(profiles: Tensor) -> Tensor:
    """(B, 2, N) profiles along x and y to a (B, 1, N, N) map."""
    return profiles[:, 1:, :, None] * profiles[:, :1, None, :]


def _labels(places: Tensor, sizes: Tensor) -> Tensor:
    """(B, KEPT², LABELS) from the kept cells' (B, 2, KEPT) places, which are ±1 on the box's edges."""
    inside = _outer(((1 - places.abs()) * sizes / (2 * STRIDE) + 0.5).clamp(0, 1))
    near = _outer((2 * (1.75 - places.abs())).clamp(0, 1))
    x, y = places[:, :1, None, :] * near, places[:, 1:, :, None] * near
    middle = _outer(torch.exp(-2 * places**2))
    size = 2 * (sizes / SIDE).log()[..., None] * near
    return torch.cat([2 * inside, near, 2 * middle, 2 * x, 2 * y, x.abs(), y.abs(), size], 1).flatten(2).mT
