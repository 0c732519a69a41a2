"""Where to look next for a lost target, a few windows a frame."""

import math

import numpy as np

from keepsight.adaptive import colour
from keepsight.adaptive.window import Window
from keepsight.box import Box
from keepsight.core.crop import crop
from keepsight.core.frames import FloatArray, Frame

CONTEXT = 5.0  # wider than in tracking: a find is looked at again, so coverage matters more than detail
ZOOMS = (1.7, 0.58, 2.6, 0.36)  # the target may come back nearer or farther
MAP_PIXELS = 150_000  # the most that the colour map may read


class Search:
    """Visits the whole frame, but most often the places that have the target's colours or lie near `box`."""

    def __init__(self, frame: Frame, box: Box) -> None:
        self._box = box
        # About three map cells, of four pixels each, across the target.
        zoom = min(12 / box.side, math.sqrt(MAP_PIXELS / (frame.width * frame.height)))
        columns, rows = (max(round(length * zoom / 4), 1) for length in (frame.width, frame.height))
        self._xs = (np.arange(columns) + 0.5) * frame.width / columns
        self._ys = (np.arange(rows) + 0.5) * frame.height / rows
        self._waited = np.ones((rows, columns), np.float32)
        self._visits = 0
        # The more windows it takes to cover the frame, the fewer can be spared for other sizes.
        self.soon_covered = frame.width * frame.height < 15 * (CONTEXT * box.side) ** 2
        self._zoom_every = 2 if self.soon_covered else 6
        x, y = box.centre
        distance = np.hypot(self._xs - x, self._ys[:, None] - y) / box.side
        self._nearness = (1 + 2 / (1 + (distance / 4) ** 2)).astype(np.float32)

    def windows(self, frame: Frame, counts: FloatArray, number: int) -> list[Window]:
        """The next `number` windows, given the colour histograms `counts`."""
        interest = self._nearness * self._colour_interest(frame, counts)
        self._waited += 1
        windows = []
        for _ in range(number):
            row, column = np.unravel_index((interest * self._waited).argmax(), interest.shape)
            self._visits += 1
            turn, usual_size = divmod(self._visits, self._zoom_every)
            zoom = 1.0 if usual_size else ZOOMS[(turn - 1) % len(ZOOMS)]
            box = Box.from_centre(self._xs[column], self._ys[row], self._box.w * zoom, self._box.h * zoom)
            window = _inside(Window.around(box, CONTEXT), frame)
            (x, y), (width, height) = window.centre, np.divide(window.extent, max(zoom, 1))
            self._waited[np.ix_(abs(self._ys - y) < 0.42 * height, abs(self._xs - x) < 0.42 * width)] = 0
            self._waited[row, column] = 0
            windows.append(window)
        return windows

    def _colour_interest(self, frame: Frame, counts: FloatArray) -> FloatArray:
        rows, columns = self._waited.shape
        extent = frame.width, frame.height
        image = crop(frame, (extent[0] / 2, extent[1] / 2), extent, (4 * columns, 4 * rows))
        alike = np.pad(np.maximum(colour.likelihood(image, counts), 0), 1, mode="edge")
        alike = alike[:-2] + 2 * alike[1:-1] + alike[2:]
        alike = alike[:, :-2] + 2 * alike[:, 1:-1] + alike[:, 2:]
        return 0.1 + (alike / max(float(alike.max()), 1.0)) ** 2


def _inside(window: Window, frame: Frame) -> Window:
    """Moved so that little of it is spent outside the frame."""
    x, y = (
        min(max(middle, min(0.38 * extent, limit / 2)), max(limit - 0.38 * extent, limit / 2))
        for middle, extent, limit in zip(
            window.centre, window.extent, (frame.width, frame.height), strict=True
        )
    )
    return window._replace(centre=(x, y))
