"""Where the samples lie. A sample is a block of cells in the feature map of a window."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from keepsight.box import Box
from keepsight.core.crop import crop
from keepsight.core.frames import FloatArray, Frame
from keepsight.cotracking.colour_names import colour_table
from keepsight.cotracking.features import CELL, CHANNELS, dense_map

type Mask = NDArray[np.bool_]

# A sample is a little larger than its box, so that it holds the target's outline.
CONTEXT = 1.125
# Along each side of the picture. It bounds the cost of looking for a speck in a huge frame.
MAX_TILES = 64


class Grid(NamedTuple):
    """A square of samples, in reading order."""

    reach: int
    shifts: FloatArray  # (samples, 2): x and y from the centre, in cells
    squared_distance: FloatArray

    @property
    def shape(self) -> tuple[int, int]:
        return 2 * self.reach + 1, 2 * self.reach + 1


@cache
def grid(reach: int) -> Grid:
    steps = np.arange(-reach, reach + 1, dtype=np.float32)
    shifts = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    return Grid(reach, shifts, np.square(shifts).sum(axis=1))


def taper(rows: int, columns: int) -> FloatArray:
    """A weight for each cell of a sample, which falls from 1 in the middle to 0.14 at an edge."""
    y, x = ((np.arange(count, dtype=np.float32) + 0.5) / count * 2 - 1 for count in (rows, columns))
    return np.exp(-2 * (y[:, None] ** 2 + x**2))


class Sampler:
    """Cuts one target's windows. Samples keep their number of cells, however the box grows."""

    def __init__(self, frame: Frame, box: Box, cells: int) -> None:
        # Even counts, to split into four parts; and at least four, so that a thin box has stretched cells.
        side = cells * CONTEXT
        stretch = min(max(math.sqrt(box.w / box.h), 0.5), 2)
        self.columns = max(2 * round(side * stretch / 2), 4)
        self.rows = max(2 * round(side**2 / self.columns / 2), 4)
        # Fixed, so that a tiny target's surroundings are always the same share of its sample.
        self._cell_share = max(CONTEXT / self.columns, 1 / box.w), max(CONTEXT / self.rows, 1 / box.h)
        # Centred features let the solver converge in few passes, and spread the KNN's similarities.
        self._mean = np.zeros(CHANNELS, np.float32)
        self._mean = self.window(frame, box, cells).mean(axis=(0, 1))

    def cell(self, box: Box) -> tuple[float, float]:
        """A cell's width and height in the frame's pixels."""
        return box.w * self._cell_share[0], box.h * self._cell_share[1]

    def moved(self, box: Box, x: float, y: float) -> Box:
        """The box of the sample that lies x and y cells away."""
        width, height = self.cell(box)
        return Box(box.x + float(x) * width, box.y + float(y) * height, box.w, box.h)

    def tile(self, frame: Frame, box: Box, reach: int, turn: int) -> Box:
        """`box`, moved to one of the windows that cover the picture. Turns go round them, nearest first."""
        sides = np.array([frame.width, frame.height])
        counts = np.clip(np.ceil(sides / np.multiply(self.cell(box), 2 * reach)), 1, MAX_TILES)
        xs, ys = ((np.arange(count) + 0.5) * side / count for side, count in zip(sides, counts, strict=True))
        distance = np.add.outer((ys - box.centre[1]) ** 2, (xs - box.centre[0]) ** 2)
        row, column = divmod(distance.argsort(axis=None, kind="stable")[turn % distance.size], len(xs))
        return Box.from_centre(xs[column], ys[row], box.w, box.h)

    def window(self, frame: Frame, box: Box, reach: int) -> FloatArray:
        """The feature map of all samples within `reach` cells of `box`."""
        width, height = self.cell(box)
        columns, rows = self.columns + 2 * reach, self.rows + 2 * reach
        patch = crop(frame, box.centre, (columns * width, rows * height), (columns * CELL, rows * CELL))
        return dense_map(patch, colour_table(), self._mean)

    def close_up(self, frame: Frame, box: Box, reach: int) -> FloatArray:
        """A small window, less the outer cells, whose features lack their neighbours."""
        return np.ascontiguousarray(self.window(frame, box, reach + 1)[1:-1, 1:-1])

    def close_ups(self, frame: Frame, box: Box, factors: FloatArray) -> FloatArray:
        """`close_up` with a reach of 1, for `box` scaled by each factor, stacked."""
        maps = np.empty((len(factors), self.rows + 2, self.columns + 2, CHANNELS), np.float32)
        for index, factor in enumerate(factors.tolist()):
            maps[index] = self.window(frame, scaled(box, factor), 2)[1:-1, 1:-1]
        return maps


def scaled(box: Box, factor: float) -> Box:
    return Box.from_centre(*box.centre, box.w * factor, box.h * factor)
