"""From the matcher's map of a window to one box."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from keepsight.adaptive.window import CELL_CENTRES, STRIDE, Window
from keepsight.box import Box
from keepsight.core.frames import FloatArray
from keepsight.core.kernels import kernel


class Look(NamedTuple):
    """One pass of the network over one window."""

    window: Window
    first_only: bool  # whether it used the first view alone
    image: FloatArray
    colours: FloatArray  # see `colour.likelihood`
    cells: FloatArray  # (7, n, n): log-odds, a box's centre and size, and two more logits
    embedded: list[FloatArray]


class Match(NamedTuple):
    """The likeliest place in a look."""

    look: Look
    box: Box
    chance: float  # that the target is here and not absent, given the prior
    odds: float  # the same as log-odds, and on appearance alone; a tracked target has about 6
    quality: float  # the box's overlap with the truth, as the network expects it

    @property
    def tint(self) -> float:
        """How well the colours in the middle of the box suit the target, from -1 to 1."""
        cx, cy, w, h = (number / 4 for number in self.look.window.to_crop(self.box))
        last = len(self.look.colours) - 1
        rows, columns = (
            slice(min(max(round(middle - length / 3), 0), last), max(round(middle + length / 3), 0) + 1)
            for middle, length in ((cy - 0.5, h), (cx - 0.5, w))
        )
        part = self.look.colours[rows, columns]
        return float(part.sum()) / part.size


def expect(box: Box, spread: float, weight: float = 1.0) -> tuple[float, ...]:
    """A bump in the prior over places: at `box`, `spread` of its sides wide, and `weight` high."""
    return *box.centre, spread * box.side, weight


def best_match(
    look: Look, bumps: Sequence[tuple[float, ...]], floor: float = 0.0, heed: float = 1.0
) -> Match:
    """Weigh the cells by a prior of `floor` plus `bumps`.

    Log-odds above even count `heed` times: when it is small, the place decides between two that look right.
    """
    window = look.window
    prior = _prior(
        np.array(bumps, np.float64).reshape(-1, 4), floor, window.size, *window.centre, *window.extent
    )
    cx, cy, w, h, chance, odds, quality = _best(look.cells, prior, heed)
    return Match(look, window.to_frame(cx, cy, w, h), chance, odds, quality)


@kernel(nogil=False, fastmath=True)
def _prior(
    bumps: NDArray[np.float64], floor: float, size: int, cx: float, cy: float, width: float, height: float
) -> NDArray[np.float64]:
    prior = np.full((size // STRIDE, size // STRIDE), floor)
    for k in range(len(bumps)):
        x, y, spread, weight = bumps[k, 0], bumps[k, 1], bumps[k, 2], bumps[k, 3]
        for i in range(len(prior)):
            dy = (cy + (CELL_CENTRES[i] / size - 0.5) * height - y) / spread
            for j in range(len(prior)):
                dx = (cx + (CELL_CENTRES[j] / size - 0.5) * width - x) / spread
                # Heavy tails: cameras jerk.
                prior[i, j] += weight / (1 + (dx * dx + dy * dy) / 4) ** 3
    return prior


@kernel(nogil=False, fastmath=True)
def _best(cells: FloatArray, prior: NDArray[np.float64], heed: float) -> tuple[float, ...]:
    top, row, column = -1.0, 0, 0
    for i in range(len(prior)):
        for j in range(len(prior)):
            weight = math.exp(min(cells[0, i, j], heed * cells[0, i, j])) * prior[i, j]
            if weight > top:
                top, row, column = weight, i, j
    total = placed = x = y = w = h = quality = 0.0
    for i in range(max(row - 2, 0), min(row + 3, len(prior))):
        for j in range(max(column - 2, 0), min(column + 3, len(prior))):
            odds = math.exp(min(max(cells[0, i, j], -30.0), 30.0))
            total, placed = total + odds, placed + odds * prior[i, j]
            x, y = x + odds * cells[1, i, j], y + odds * cells[2, i, j]
            w, h = w + odds * cells[3, i, j], h + odds * cells[4, i, j]
            quality += odds * cells[5, i, j]
    quality = 1 / (1 + math.exp(-quality / total))
    return x / total, y / total, w / total, h / total, placed / (1 + placed), math.log(total), quality
