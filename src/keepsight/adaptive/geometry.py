"""The geometry of the matcher's crop."""

import math
from typing import NamedTuple

import numpy as np

from keepsight.box import Box
from keepsight.core.crop import crop
from keepsight.core.frames import FloatArray, Frame

CROPS = CLOSE, NARROW, WIDE = 96, 128, 192  # pixels a side of the crops that the matcher is trained on
SIDE = 52.0  # a target's usual side in them
# The least, the usual and the most of that side in training.
SIDES = {CLOSE: (32.0, 42.0, 52.0), NARROW: (36.0, SIDE, 68.0), WIDE: (32.0, SIDE, 64.0)}
STRIDE = 8  # pixels from cell to cell
FILL = 114.0  # grey outside the frame, so that the network sees where the picture ends


def axes(size: int) -> dict[str, int]:
    """The lengths of the graphs' named axes, for a crop of `size`."""
    return {"pixels": size, "quarters": size // 4, "cells": size // STRIDE}


def cell_centres(cells: int) -> FloatArray:
    """Where each cell looks: padded strided convolutions centre it on its first pixel."""
    return np.arange(cells, dtype=np.float32) * STRIDE + 0.5


class Window(NamedTuple):
    """A part of a frame, and the size (in crop pixels) that the target is expected to have in it."""

    centre: tuple[float, float]
    extent: tuple[float, float]
    prior: tuple[float, float]
    size: int

    @classmethod
    def around(cls, box: Box, side: float, size: int) -> Window:
        """A crop of `size` that shows `box` at `side`, stretched so that a thin one spans a few cells."""
        stretch = math.sqrt(min(max((box.w / box.h) ** 0.6, 1 / 3), 3))
        prior = side * stretch, side / stretch
        return cls(box.centre, (box.w * size / prior[0], box.h * size / prior[1]), prior, size)

    def cut(self, frame: Frame) -> FloatArray:
        return crop(frame, self.centre, self.extent, (self.size, self.size), FILL)

    def to_frame(self, cx: float, cy: float, w: float, h: float) -> Box:
        x_step, y_step, middle = self.extent[0] / self.size, self.extent[1] / self.size, self.size / 2
        x, y = self.centre[0] + (cx - middle) * x_step, self.centre[1] + (cy - middle) * y_step
        return Box.from_centre(x, y, w * x_step, h * y_step)

    def to_crop(self, box: Box) -> tuple[float, float, float, float]:
        """Centre and size, in crop pixels."""
        x_zoom, y_zoom, middle = self.size / self.extent[0], self.size / self.extent[1], self.size / 2
        cx, cy = box.centre
        x, y = middle + (cx - self.centre[0]) * x_zoom, middle + (cy - self.centre[1]) * y_zoom
        return x, y, box.w * x_zoom, box.h * y_zoom
