"""The geometry of the matcher's crop."""

import math
from typing import NamedTuple

import numpy as np

from keepsight.box import Box
from keepsight.core.crop import crop
from keepsight.core.frames import FloatArray, Frame

SIZE = 160  # pixels a side
NARROW = 96  # the same for a narrow look, which sees a crop's middle at the same zoom
STRIDE = 8
CELLS = SIZE // STRIDE
# Where each cell looks: padded strided convolutions centre it on its first pixel.
CELL_CENTRES = np.arange(CELLS, dtype=np.float32) * STRIDE + 0.5
MIN_CONTEXT, MAX_CONTEXT = 2.9, 4.6  # the window's side over the target's, in training
FILL = 114.0  # grey outside the frame, so that the network sees where the picture ends


class Window(NamedTuple):
    """A part of a frame, and the size (in crop pixels) that the target is expected to have in it."""

    centre: tuple[float, float]
    extent: tuple[float, float]
    prior: tuple[float, float]
    size: int = SIZE

    @classmethod
    def around(cls, box: Box, context: float) -> Window:
        """`context` times the box's side, stretched so that a thin target still spans a few cells."""
        stretch = math.sqrt(min(max((box.w / box.h) ** 0.6, 1 / 3), 3))
        prior = SIZE / context * stretch, SIZE / context / stretch
        return cls(box.centre, (box.w * SIZE / prior[0], box.h * SIZE / prior[1]), prior)

    def middle(self, size: int) -> Window:
        """The part that fills a crop of `size` at the same zoom."""
        share = size / self.size
        return Window(self.centre, (share * self.extent[0], share * self.extent[1]), self.prior, size)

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
