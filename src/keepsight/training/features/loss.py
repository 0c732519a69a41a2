"""How well a filter on the features finds its target's place and size."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from keepsight.filters.fourier import cosine_window
from keepsight.filters.settings import FilterSettings
from keepsight.training.features.network import fit_filter, normalise, respond
from keepsight.training.features.samples import FRAMES

SHARPNESS = 21.0  # turns response heights into logits
RANKING_WEIGHT = 0.3


def filter_loss(features: Tensor, shifts: Tensor, settings: FilterSettings) -> Tensor:
    """For features (groups, crops, C, n, n) of targets at shifts (groups, crops, 2), in window sides.

    DCFNet's squared error keeps the peak's height meaningful. If the groups hold wrong scales, two
    cross-entropies ask the peak to outrank every other place, and the same place at a wrong scale.
    """
    n = features.shape[-1]
    features = normalise(features.flatten(0, 1)).unflatten(0, features.shape[:2]).contiguous()
    shifts = shifts * n
    labels = _labels(shifts, n, settings.label_sigma(n))
    # As in tracking, the window follows the target when learning, and stays in the middle when searching.
    places = shifts[:, :FRAMES].tolist()
    taper = settings.sample_taper
    following = np.array([[cosine_window(n, taper, x, y, 1.0, 1.0) for x, y in group] for group in places])
    middle = settings.search_window(n)
    samples = features[:, :FRAMES] * torch.from_numpy(following).to(features.device)[:, :, None]
    # The frames form two pairs, and each pair's filter is tried on the other pair.
    pairs = samples.unflatten(1, (2, -1)), labels[:, :FRAMES].unflatten(1, (2, -1))
    filters = fit_filter(*pairs, settings.regularisation)[:, [1, 1, 0, 0, 0, 0][: features.shape[1]]]
    responses = respond(filters, features * torch.from_numpy(middle).to(features.device))

    error = (responses - labels)[:, :FRAMES].square().mean() / labels.square().mean()
    if features.shape[1] == FRAMES:
        return error
    logits = responses * SHARPNESS
    at_target = (logits * labels.square()).sum((2, 3)) / labels.square().sum((2, 3))
    place = (logits.logsumexp((2, 3)) - at_target)[:, :FRAMES].mean()
    scale = -functional.log_softmax(2 * at_target[:, FRAMES - 1 :], 1)[:, 0].mean()
    return error + RANKING_WEIGHT * (place + scale)


def _labels(shifts: Tensor, n: int, sigma: float) -> Tensor:
    distances = (torch.arange(n, device=shifts.device) - shifts[..., None] + n / 2) % n - n / 2
    lines = torch.exp(-0.5 * (distances / sigma) ** 2)
    return lines[..., 1, :, None] * lines[..., 0, None, :]
