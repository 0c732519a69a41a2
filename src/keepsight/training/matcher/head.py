"""From what the memories say about each cell to a box for each."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from keepsight.adaptive.geometry import STRIDE

EVIDENCE = 32  # channels


class Maps(NamedTuple):
    """The head's answer: (B, channels, n, n) each."""

    score: Tensor  # 1: the logit of "the target's centre is here", against "absent"
    shift: Tensor  # 2: from the cell to that centre, in cells
    growth: Tensor  # 2: of the box's sides over the prior's, as twice the logarithm
    quality: Tensor  # 1: the logit of the box's overlap with the truth
    inside: Tensor  # 1: the logit of the cell being in the target's box
    edge_score: Tensor  # 4: the log weight of the cell's vote for the left, right, top and bottom edges
    edge_shift: Tensor  # 4: from the cell to those edges, in cells
    mask: Tensor  # 4: logits of the target's mask at half the stride


CHANNELS = (1, 2, 2, 1, 1, 4, 4, 4)


def conv(inputs: int, outputs: int, size: int = 3, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, size, stride, dilation * (size // 2), dilation, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


def enlarged(maps: Tensor) -> Tensor:
    return functional.interpolate(maps, scale_factor=2.0, mode="nearest")


class Head(nn.Module):
    """A small U-Net over the evidence and the crop's appearance."""

    def __init__(self, fine: int, coarse: int) -> None:
        super().__init__()
        self.enter = conv(EVIDENCE, fine, 1)
        self.fine = conv(fine, fine)
        self.down = conv(fine, coarse, stride=2)
        self.coarse = nn.ModuleList(
            [conv(coarse, coarse), conv(coarse, coarse, dilation=2), conv(coarse, coarse)]
        )
        self.up = conv(coarse, fine, 1)
        self.mix = nn.ModuleList([conv(fine, fine), conv(fine, fine)])
        self.out = nn.Conv2d(fine, sum(CHANNELS), 1)
        nn.init.zeros_(self.out.weight)
        self.out.bias = nn.Parameter(torch.tensor([-4.0, 0, 0, 0, 0, 0, -2, *[-2] * 4, *[0] * 4, *[-2] * 4]))

    def forward(self, evidence: Tensor, appearance: Tensor, context: Tensor) -> Maps:
        """`context` is appearance at twice the stride."""
        fine = self.fine((self.enter(evidence) + appearance).relu()).relu()
        coarse = (self.down(fine) + context).relu()
        for layer in self.coarse:
            coarse = (coarse + layer(coarse)).relu()
        fine = (fine + enlarged(self.up(coarse))).relu()
        for layer in self.mix:
            fine = (fine + layer(fine)).relu()
        return Maps(*self.out(fine).float().contiguous().split(CHANNELS, 1))


def rough_boxes(maps: Maps, centres: Tensor, prior: Tensor) -> Tensor:
    """(B, 4, n²): the centre and size that each cell gives, in crop pixels."""
    grid = torch.stack(torch.meshgrid(centres, centres, indexing="xy"))
    sizes = prior[:, :, None, None] * (0.5 * maps.growth).clamp(-2, 2).exp()
    return torch.cat([grid + STRIDE * maps.shift, sizes], 1).flatten(2)


def refined_boxes(boxes: Tensor, maps: Maps, centres: Tensor) -> Tensor:
    """Move each edge of (B, 4, K) `boxes` to the vote of the cells along it, which see it best.

    The edge's own place counts as one vote.
    """
    middle, half = boxes[:, :2, :, None], boxes[:, 2:, :, None] / 2
    edges = torch.stack([middle - half, middle + half], 3)  # (B, axis, K, side, 1)
    middle, half = middle.detach(), half.detach()
    across = (-(((centres - edges.detach()) / (0.4 * half[..., None] + STRIDE)) ** 2)).exp()
    along = ((half + STRIDE / 2 - (centres - middle).abs()) / 3).sigmoid().flip(1)

    def by_axis(four: Tensor) -> Tensor:
        """(B, axis, along, side, across)."""
        return torch.stack([four[:, :2].permute(0, 2, 1, 3), four[:, 2:].permute(0, 3, 1, 2)], 1)

    weights = by_axis(maps.edge_score.clamp(-12, 8).exp())
    votes = weights * (centres + STRIDE * by_axis(maps.edge_shift))
    total, weighted = (
        ((along @ part.flatten(3)).view_as(across) * across).sum(4) for part in (weights, votes)
    )
    low, high = ((weighted + edges[..., 0]) / (total + 1)).unbind(3)
    return torch.cat([(low + high) / 2, (high - low).clamp(min=2)], 1)
