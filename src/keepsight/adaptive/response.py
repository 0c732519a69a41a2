"""From the matcher's response over a window to one candidate."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from keepsight.adaptive.geometry import STRIDE, Window
from keepsight.adaptive.parameters import CROWDED, TAKEN_PENALTY
from keepsight.box import Box, overlap, overlaps
from keepsight.core.frames import FloatArray
from keepsight.core.kernels import kernel

# Logits above zero count for this much when a cell is chosen: between two that look right, the place decides.
APPEARANCE_WEIGHT = 0.4
REACH = 2  # cells on each side of the chosen one that share in its answer


class Response(NamedTuple):
    """One pass of the matcher over one window."""

    window: Window
    first_only: bool  # whether it used the first view alone
    image: FloatArray
    colours: FloatArray  # see `colour.likelihood`
    cells: FloatArray  # (6 or more, n, n): a logit, a box's centre and size, and its overlap's logit
    embedding: list[FloatArray]


class Candidate(NamedTuple):
    """The likeliest place in a response."""

    response: Response
    box: Box
    logit: float  # of the target being here and not absent, on appearance alone; about 6 when tracked
    posterior: float  # the same with the prior over places
    quality: float  # the box's overlap with the truth, as the network expects it
    runner_up: float  # the highest logit of any other object in the window
    colour: float  # how well the middle of the box suits the target's colours, from -1 to 1


class Bump(NamedTuple):
    """A part of the prior over places."""

    box: Box
    spread: float  # in the box's sides
    height: float = 1.0


class Taken(NamedTuple):
    """Other objects' targets."""

    boxes: NDArray[np.float64]  # (N, 4)
    own: Box | None = None  # where this one's is expected, if it was just seen


NOTHING = Taken(np.zeros((0, 4)))


def best_candidate(
    response: Response, bumps: Sequence[Bump], floor: float = 0.0, taken: Taken = NOTHING
) -> Candidate:
    """Weigh the cells by a prior of `floor` plus `bumps`."""
    window = response.window
    table = np.array([(*box.centre, spread * box.side, height) for box, spread, height in bumps])
    prior = _prior(table, floor, window.size, *window.centre, *window.extent)
    cx, cy, w, h, *scores = _best(response.cells, prior, response.colours)
    # Only a contest changes the answer, so objects that keep apart get the tracks that they would alone.
    if (
        len(taken.boxes)
        and scores[0] > 0
        and overlaps(taken.boxes, window.to_frame(cx, cy, w, h)).max() > CROWDED
    ):
        own = np.array(taken.own or (0.0, 0.0, 0.0, 0.0))
        cells = _avoiding(response.cells, taken.boxes, own, window.size, *window.centre, *window.extent)
        cx, cy, w, h, *scores = _best(cells, prior, response.colours)
    return Candidate(response, window.to_frame(cx, cy, w, h), *scores)


# These take a few microseconds, so they keep the GIL.
@kernel(nogil=False, fastmath=True)
def _prior(
    bumps: NDArray[np.float64], floor: float, size: int, cx: float, cy: float, width: float, height: float
) -> NDArray[np.float64]:
    prior = np.full((size // STRIDE, size // STRIDE), floor)
    for k in range(len(bumps)):
        x, y, spread, peak = bumps[k, 0], bumps[k, 1], bumps[k, 2], bumps[k, 3]
        for i in range(len(prior)):
            dy = (cy + (i * STRIDE / size - 0.5) * height - y) / spread
            for j in range(len(prior)):
                dx = (cx + (j * STRIDE / size - 0.5) * width - x) / spread
                # Heavy tails: cameras jerk.
                prior[i, j] += peak / (1 + (dx * dx + dy * dy) / 4) ** 3
    return prior


@kernel(nogil=False, fastmath=True)
def _avoiding(
    cells: FloatArray,
    taken: NDArray[np.float64],
    own: NDArray[np.float64],
    size: int,
    cx: float,
    cy: float,
    width: float,
    height: float,
) -> FloatArray:
    """With lower logits for the cells whose box is a taken one, and more that than `own`."""
    cells, across, down = cells.copy(), width / size, height / size
    for i in range(cells.shape[1]):
        for j in range(cells.shape[2]):
            if cells[0, i, j] < -TAKEN_PENALTY:
                continue
            w, h = cells[3, i, j] * across, cells[4, i, j] * down
            x = cx + (cells[1, i, j] - size / 2) * across - w / 2
            y = cy + (cells[2, i, j] - size / 2) * down - h / 2
            theirs = 0.0
            for k in range(len(taken)):
                theirs = max(theirs, _overlap((x, y, w, h), taken[k]))
            lead = theirs - max(_overlap((x, y, w, h), own), CROWDED)
            cells[0, i, j] -= TAKEN_PENALTY * min(max(lead / 0.2, 0.0), 1.0)
    return cells


_overlap: Callable[..., float] = kernel(nogil=False, inline="always")(overlap)


@kernel(nogil=False, fastmath=True)
def _best(cells: FloatArray, prior: NDArray[np.float64], colours: FloatArray) -> tuple[float, ...]:
    count, top, row, column = len(prior), -1.0, 0, 0
    for i in range(count):
        for j in range(count):
            weight = math.exp(min(cells[0, i, j], APPEARANCE_WEIGHT * cells[0, i, j])) * prior[i, j]
            if weight > top:
                top, row, column = weight, i, j
    total = placed = x = y = w = h = quality = 0.0
    for i in range(max(row - REACH, 0), min(row + REACH + 1, count)):
        for j in range(max(column - REACH, 0), min(column + REACH + 1, count)):
            odds = math.exp(min(max(cells[0, i, j], -30.0), 30.0))
            total, placed = total + odds, placed + odds * prior[i, j]
            x, y = x + odds * cells[1, i, j], y + odds * cells[2, i, j]
            w, h = w + odds * cells[3, i, j], h + odds * cells[4, i, j]
            quality += odds * cells[5, i, j]
    x, y, w, h, quality = x / total, y / total, w / total, h / total, 1 / (1 + math.exp(-quality / total))
    runner_up = -10.0
    for i in range(count):
        for j in range(count):
            if abs(cells[1, i, j] - x) > w / 2 or abs(cells[2, i, j] - y) > h / 2:
                runner_up = max(runner_up, cells[0, i, j])
    colour, pixels = 0.0, 1e-6
    for i in range(max(int((y - h / 3) / 4), 0), min(int((y + h / 3) / 4) + 1, len(colours))):
        for j in range(max(int((x - w / 3) / 4), 0), min(int((x + w / 3) / 4) + 1, len(colours))):
            colour, pixels = colour + colours[i, j], pixels + 1
    return x, y, w, h, math.log(total), math.log(placed + 1e-12), quality, runner_up, colour / pixels
