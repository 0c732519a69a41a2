"""A window that pans and zooms smoothly to keep all the objects in view."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from keepsight.core.errors import KeepsightError
from keepsight.formats.rows import Row
from keepsight.rendering.checks import check_margin
from keepsight.video.canvas import Canvas
from keepsight.video.source import Picture, Recording, check_size

#: The room on each side of the objects, as a share of their extent.
MARGIN = 0.75
_LEAST_SIDE = 240
_PAN_SECONDS, _ZOOM_SECONDS = 0.25, 1.0
_SMOOTHING_RATE = 120  # samples a second


class Crop:
    """By default it has the source's shape, and zooms in.

    `size` sets the result's width and height, in square pixels. `aspect` sets only its shape, and keeps the
    source's resolution. With either, the window is as large as fits unless a `margin` asks for a zoom.
    """

    def __init__(
        self,
        source: Recording,
        rows: Sequence[Row],
        *,
        margin: float | None = None,
        size: tuple[int, int] | None = None,
        aspect: float | None = None,
    ) -> None:
        if size and aspect:
            raise KeepsightError("Give a size or an aspect, not both: a size has a shape already.")
        if not (shown := [row for row in rows if not row.absent]):
            raise KeepsightError("There is nothing to follow: every row is marked absent.")
        self._first = rows[0].frame
        times = source.times()[self._first : rows[-1].frame + 1]
        lows, highs = _extents(shown, self._first, times)

        whole = largest = np.array([source.width, source.height], float)
        if reshaped := size[0] / size[1] if size else aspect:
            shape = np.array([reshaped / source.pixel_shape, 1])
            largest = shape * (whole / shape).min()
        shares = np.ones(len(times))
        if margin is not None or not reshaped:
            needed = ((highs - lows) / largest).max(1)
            zoom = 1 + 2 * (MARGIN if margin is None else check_margin(margin))
            shares = np.minimum(np.maximum(_smooth(needed * zoom, times, _ZOOM_SECONDS), needed), 1)
        halves = shares[:, None] * largest / 2
        centres = np.column_stack([_smooth(axis, times, _PAN_SECONDS) for axis in ((lows + highs) / 2).T])
        # Smoothness gives way where it would let an object leave the window, or the window an object that
        # is larger, or the window the picture.
        bounds = np.sort([highs - halves, lows + halves], 0)
        centres = np.clip(np.clip(centres, *bounds), halves, whole - halves)
        self._windows = np.hstack([centres - halves, centres + halves])

        self.pixel_shape = Fraction(1) if reshaped else source.pixel_shape
        if size:
            self.size = size
        elif aspect:
            self.size = _even(largest[1] * aspect), _even(largest[1])
        else:
            share = min(max(np.median(shares), _LEAST_SIDE / whole.min()), 1)
            self.size = _even(source.width * share), _even(source.height * share)
        check_size("The crop", *self.size)

    def __call__(self, picture: Picture, rows: Sequence[Row]) -> Canvas:
        window = self._windows[np.clip(picture.index - self._first, 0, len(self._windows) - 1)]
        return picture.canvas.resized(tuple(window), self.size)


def _even(length: float) -> int:
    return max(2, 2 * round(length / 2))


def _extents(rows: Sequence[Row], first: int, times: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    """The top left and the bottom right of all the boxes in each frame, interpolated where there are none."""
    places, boxes = np.array([row.frame - first for row in rows]), np.array([row.box for row in rows])
    lows, highs = np.full((len(times), 2), np.inf), np.full((len(times), 2), -np.inf)
    np.minimum.at(lows, places, boxes[:, :2])
    np.maximum.at(highs, places, boxes[:, :2] + boxes[:, 2:])
    filled = np.unique(places)
    edges = np.hstack([lows, highs])[filled].T
    return np.hsplit(np.column_stack([np.interp(times, times[filled], edge) for edge in edges]), 2)


def _smooth(values: NDArray[np.float64], times: NDArray[np.float64], seconds: float) -> NDArray[np.float64]:
    """A Gaussian filter over time, since frames may be unevenly spaced."""
    from scipy.ndimage import gaussian_filter1d

    # A longer pause is as good as an endless one, and would only lengthen the grid.
    times = np.cumsum(np.minimum(np.diff(times, prepend=times[0]), 4 * seconds))
    grid = np.arange(0, times[-1] + 1 / _SMOOTHING_RATE, 1 / _SMOOTHING_RATE)
    smooth = gaussian_filter1d(np.interp(grid, times, values), seconds * _SMOOTHING_RATE, mode="nearest")
    return np.interp(times, grid, smooth)
