"""What the matcher is asked to learn from a batch."""

import torch
from torch import Tensor
from torch.nn import functional

from keepsight.adaptive.window import STRIDE
from keepsight.training.adaptive.network import MatcherNet
from keepsight.training.adaptive.samples import Batch


def matcher_loss(net: MatcherNet, batch: Batch) -> tuple[Tensor, dict[str, float]]:
    """The loss, and figures to watch: the best cell's IoU, and how often presence is judged rightly."""
    crops, priors, boxes, present, memories, shares, colours = (
        torch.from_numpy(array).to(net.centres.device) for array in batch
    )
    embedded = net.embed(crops.contiguous(memory_format=torch.channels_last))
    rows, slots = memories.unique(return_inverse=True)
    sources = rows % len(crops)
    memory = net.remember(
        embedded[0].index_select(0, sources), embedded[1].index_select(0, sources), boxes[rows]
    )
    keys, labels = (part.index_select(0, slots[:, :2].flatten()).unflatten(0, (-1, 2)) for part in memory[:2])
    mixing = shares.new_zeros(len(crops), len(rows)).scatter_add_(1, slots, shares)
    with torch.autocast(crops.device.type, enabled=False):
        numerator, denominator = (
            (mixing @ part.flatten(1)).unflatten(1, part.shape[1:]) for part in memory[2:]
        )
    raw, response = net.find(embedded, (keys, labels), (numerator, denominator), colours, priors)
    return _compare(
        net.decode(raw, priors).flatten(2), response.flatten(1), boxes[: len(crops)], present, net.centres
    )


def _compare(
    cells: Tensor, response: Tensor, truth: Tensor, present: Tensor, centres: Tensor
) -> tuple[Tensor, dict[str, float]]:
    truth, seen = truth[:, :, None], present[:, None]
    offsets = torch.stack(torch.meshgrid(centres, centres, indexing="xy")).flatten(1) - truth[:, :2]
    distance = (offsets**2).sum(1) / STRIDE**2
    target, nearby = seen * (-distance / 0.6).softmax(1), seen * (-distance / 1.5).softmax(1)

    # One choice among the cells and "absent", whose logit is 0.
    chances = functional.pad(cells[:, 0], (0, 1)).log_softmax(1)
    where = -(torch.cat([target, 1 - seen], 1) * chances).sum(1)

    iou = _overlaps(cells[:, 1:5], truth) * seen
    errors = ((cells[:, 1:3] - truth[:, :2]) / truth[:, 2:]).abs() + 0.5 * (
        cells[:, 3:5] / truth[:, 2:]
    ).log().abs()
    box = (nearby * (1 - iou + errors.sum(1))).sum(1)

    # The overlap is judged wherever the tracker might look, wrong peaks included.
    attention = cells[:, 0].detach().softmax(1)
    judged = functional.binary_cross_entropy_with_logits(cells[:, 5], iou.detach(), reduction="none")
    quality = ((attention + nearby) * judged).sum(1)

    inside = seen * ((truth[:, 2:] / 2 - offsets.abs()) / STRIDE + 0.5).clamp(0, 1).prod(1)
    extent = functional.binary_cross_entropy_with_logits(cells[:, 6], inside, reduction="none").mean(1)
    filtering = ((response - seen * torch.exp(-distance / 1.125)) ** 2).sum(1)

    loss = (where + 4 * box + 0.5 * quality + 5 * extent + 0.3 * filtering).mean()
    best = iou.detach().gather(1, attention.argmax(1, keepdim=True))[:, 0]
    count = present.sum().clamp(min=1)
    figures = {
        "iou": best.sum() / count,
        "found": (best > 0.3).sum() / count,
        "fit": (target * iou.detach()).sum() / count,
        "presence": ((chances[:, -1].exp() < 0.5) == present.bool()).float().mean(),
    }
    return loss, {name: float(value) for name, value in figures.items()}


def _overlaps(a: Tensor, b: Tensor) -> Tensor:
    """Differentiable IoU of centre-and-size boxes along axis 1."""
    low = torch.maximum(a[:, :2] - a[:, 2:] / 2, b[:, :2] - b[:, 2:] / 2)
    high = torch.minimum(a[:, :2] + a[:, 2:] / 2, b[:, :2] + b[:, 2:] / 2)
    sides = (high - low).clamp(min=0)
    shared = sides[:, 0] * sides[:, 1]
    return shared / (a[:, 2] * a[:, 3] + b[:, 2] * b[:, 3] - shared)
