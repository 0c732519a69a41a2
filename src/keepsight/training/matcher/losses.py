"""What the matcher is asked to learn from a batch."""

import torch
from torch import Tensor
from torch.nn import functional

from keepsight.adaptive.geometry import STRIDE
from keepsight.training.matcher.head import Maps, refined_boxes, rough_boxes
from keepsight.training.matcher.network import MatcherNet, Memory
from keepsight.training.matcher.samples import Batch

NEAREST, LIKELIEST = 12, 4  # cells whose boxes are refined: by the target's centre, and by their score
FIGURES = ("iou", "found", "rough", "refined", "presence")


def matcher_loss(net: MatcherNet, batch: Batch[Tensor]) -> tuple[Tensor, Tensor]:
    """The loss, and `FIGURES`: the best cell's IoU, how often that exceeds 0.3, the right cells' IoU before
    and after refinement, and how often presence is judged rightly."""
    crops = net.embed(batch.crops.contiguous(memory_format=torch.channels_last))
    memory = net.remember(crops.keys[batch.sources], crops.filtered[batch.sources], batch.remembered)
    keys, labels = (part[batch.views] for part in memory[:2])
    with torch.autocast(keys.device.type, enabled=False):
        spectra = [(batch.shares @ part.flatten(1)).unflatten(1, part.shape[1:]) for part in memory[2:]]
    maps, response = net.find(crops, Memory(keys, labels, *spectra), batch.colours, batch.priors)
    with torch.autocast(keys.device.type, enabled=False):
        return _compare(maps, response.flatten(1), batch, net.centres[: response.shape[-1]])


def _compare(maps: Maps, response: Tensor, batch: Batch[Tensor], centres: Tensor) -> tuple[Tensor, Tensor]:
    truth, seen, scores = batch.boxes[:, :, None], batch.present[:, None], maps.score.flatten(1)
    offsets = torch.stack(torch.meshgrid(centres, centres, indexing="xy")).flatten(1) - truth[:, :2]
    distance = (offsets**2).sum(1) / STRIDE**2

    # One choice among the cells and "absent", whose logit is 0.
    chances = functional.pad(scores, (0, 1)).log_softmax(1)
    where = -(torch.cat([seen * (-distance / 0.7).softmax(1), 1 - seen], 1) * chances).sum(1)

    nearest, likeliest = distance.topk(NEAREST, largest=False), scores.detach().topk(LIKELIEST)
    chosen = torch.cat([nearest.indices, likeliest.indices], 1)
    nearby = functional.pad(seen * (-nearest.values / 1.5).softmax(1), (0, LIKELIEST))
    rough = rough_boxes(maps, centres, batch.priors).gather(2, chosen[:, None].expand(-1, 4, -1))
    refined = refined_boxes(rough, maps, centres)
    box = (nearby * (0.4 * _box_loss(rough, truth) + _box_loss(refined, truth))).sum(1)

    # The overlap is judged wherever the tracker might look, wrong peaks included.
    iou = _overlaps(refined.detach(), truth) * seen
    attention = functional.pad(likeliest.values.softmax(1), (NEAREST, 0))
    quality = ((attention + nearby) * _entropy(maps.quality.flatten(1).gather(1, chosen), iou)).sum(1)

    inside = seen * ((truth[:, 2:] / 2 - offsets.abs()) / STRIDE + 0.5).clamp(0, 1).prod(1)
    extent = _entropy(maps.inside.flatten(1), inside).sum(1) / 256
    mask = (
        batch.masked * _entropy(maps.mask, functional.pixel_unshuffle(batch.masks, 2)).sum((1, 2, 3)) / 1024
    )
    filtering = ((response - seen * torch.exp(-distance / 1.125)) ** 2).sum(1)

    loss = (where + 4 * box + 0.5 * quality + 3 * extent + 6 * mask + 0.2 * filtering).mean()
    best = iou[:, NEAREST]
    sums = [best, (best > 0.3).float(), nearby * _overlaps(rough.detach(), truth), nearby * iou]
    figures = [part.sum() / seen.sum().clamp(min=1) for part in sums]
    return loss, torch.stack([*figures, ((chances[:, -1].exp() < 0.5) == (batch.present > 0)).float().mean()])


def _entropy(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")


def _box_loss(boxes: Tensor, truth: Tensor) -> Tensor:
    shift, growth = (boxes[:, :2] - truth[:, :2]) / truth[:, 2:], (boxes[:, 2:] / truth[:, 2:]).log()
    return 1 - _overlaps(boxes, truth) + (shift.abs() + 0.5 * growth.abs()).sum(1)


def _overlaps(a: Tensor, b: Tensor) -> Tensor:
    """Differentiable IoU of centre-and-size boxes along axis 1."""
    low = torch.maximum(a[:, :2] - a[:, 2:] / 2, b[:, :2] - b[:, 2:] / 2)
    high = torch.minimum(a[:, :2] + a[:, 2:] / 2, b[:, :2] + b[:, 2:] / 2)
    sides = (high - low).clamp(min=0)
    shared = sides[:, 0] * sides[:, 1]
    return shared / (a[:, 2] * a[:, 3] + b[:, 2] * b[:, 3] - shared)
