"""Masks for things that have none."""

import math

import numpy as np
from numpy.random import Generator

from keepsight.training.matcher.compositing import Matrix, Pixels

_V, _U = np.mgrid[-1:1:40j, -1:1:40j]
_ANGLES = np.linspace(-math.pi, math.pi, 97)


def _mask(depth: Matrix) -> Pixels:
    return (255 * depth.clip(0, 1)).astype(np.uint8)


OVAL = _mask((1 - (np.abs(_U) ** 2.6 + np.abs(_V) ** 2.6)) * 3.5)
SLAB = _mask((1 - np.maximum(np.abs(_U), np.abs(_V))) * 20)


def blob(random: Generator) -> Pixels:
    """A star-shaped mask, from nearly round to thin-limbed, that just fills its box."""
    roughness = random.uniform(0.05, 0.35)
    waves = sum(
        random.normal(0, roughness / k**0.6) * np.cos(k * _ANGLES + random.uniform(0, 7)) for k in range(2, 8)
    )
    outline = np.exp(waves)
    for _ in range(random.choice((0, 0, 2, 3, 4))):
        limb = np.cos(_ANGLES - random.uniform(0, 7)) - 1
        outline += random.uniform(0.5, 2) * np.exp(limb * random.uniform(15, 80))
    outline /= outline.max()
    x, y = outline * np.cos(_ANGLES), outline * np.sin(_ANGLES)
    u, v = (np.ptp(along) * (grid + 1) / 2 + along.min() for along, grid in ((x, _U), (y, _V)))
    return _mask((np.interp(np.arctan2(v, u), _ANGLES, outline) - np.hypot(u, v)) * 18 + 0.5)
