"""What the pictures themselves say of where an unseen object can be.

After a cut it can be anywhere. Before a still camera, it cannot be where the background shows.
"""

import math

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation, binary_fill_holes, morphological_gradient

from keepsight.core.frames import Frame
from keepsight.hiding.edges import grown, sides, sizes
from keepsight.hiding.tracks import Flags, Floats
from keepsight.video.planar import PlanarFrame
from keepsight.video.resampling import resample
from keepsight.video.source import Picture

type Thumbnail = NDArray[np.int16]  # (3, rows * _CELL, columns * _CELL)

#: The picture is judged in a grid with this many cells along its longer side.
GRID = 64
#: A cell shows the background if no pixel of its thumbnail differs from it by more levels than this.
TOLERANCE = 16
#: The camera is still if this share of the background's cells that have any detail show it.
STILL = 0.3
#: Cells around what moves, for the parts of an object that have the background's colour.
SPREAD = 1
#: Neighbouring frames whose grids correlate less than this belong to different shots.
CUT = 0.4
SAMPLES = 64
_CELL = 4
_MOST_GAIN, _TREMBLE = 1.3, 0.15


class Grid:
    def __init__(self, width: int, height: int) -> None:
        columns, rows = (math.ceil(GRID * length / max(width, height)) for length in (width, height))
        self.shape, self.cell = (rows, columns), np.array([width / columns, height / rows])

    def cells(self, edges: Floats) -> Flags:
        """Those that a rectangle touches."""
        (left, top), (right, bottom) = np.maximum(edges.reshape(2, 2) / self.cell, 0)
        touched = np.zeros(self.shape, bool)
        touched[int(top) : math.ceil(bottom), int(left) : math.ceil(right)] = True
        return touched

    def thumbnail(self, frame: Frame) -> Thumbnail:
        rows, columns = (count * _CELL for count in self.shape)
        if not isinstance(frame, PlanarFrame):
            small = PIL.Image.fromarray(frame.pixels).resize((columns, rows), reducing_gap=2)
            return np.moveaxis(np.asarray(small, np.int16), 2, 0)
        result = np.empty((3, rows, columns), np.uint8)
        for plane, target, step in zip(frame.planes, result, (1, 2, 2), strict=True):
            # A few rows to each of the thumbnail's are enough to average noise away.
            skip = max(frame.height // step // (3 * rows), 1)
            resample(plane[: frame.height // step : skip, : frame.width // step], target)
        return result.astype(np.int16)


def _blocks[T: np.generic](thumbnail: NDArray[T]) -> NDArray[T]:
    """(_CELL², rows, columns) for each channel."""
    channels, height, width = thumbnail.shape
    split = thumbnail.reshape(channels, height // _CELL, _CELL, width // _CELL, _CELL)
    return split.transpose(0, 2, 4, 1, 3).reshape(channels, _CELL**2, height // _CELL, width // _CELL)


class Sampler:
    """Keeps thumbnails of a bounded number of `frames`, evenly spread."""

    def __init__(self, grid: Grid, frames: NDArray[np.int64]) -> None:
        self.start, self.wanted = 0, np.zeros(frames.max(initial=-1) + 1, bool)
        self.wanted[frames[np.linspace(0, len(frames) - 1, min(SAMPLES, len(frames))).astype(int)]] = True
        self.grid = grid
        self.thumbnails: dict[int, Thumbnail] = {}

    def see(self, picture: Picture) -> None:
        self.thumbnails[picture.index] = self.grid.thumbnail(picture.frame)


class Background:
    """The median of the samples, and when each of its cells was first and last seen."""

    def __init__(self, sampler: Sampler) -> None:
        self._grid = sampler.grid
        self._plate = np.median(list(sampler.thumbnails.values()), 0).astype(np.int16)
        # A tripod trembles, which shows at edges.
        self._tolerance = TOLERANCE + _TREMBLE * morphological_gradient(self._plate, (1, 3, 3))
        self._detailed = np.ptp(_blocks(self._plate), axis=1).max(0) > 2 * TOLERANCE
        self._first, self._last = np.full(self._grid.shape, np.inf), np.full(self._grid.shape, -np.inf)
        for frame, thumbnail in sampler.thumbnails.items():
            shows = self.shows(thumbnail)
            self._first[shows] = np.minimum(self._first[shows], frame)
            self._last[shows] = np.maximum(self._last[shows], frame)

    def shows(self, thumbnail: Thumbnail) -> Flags:
        """The cells that are background. With a moving camera, any likeness is chance, and none are."""
        # Cameras adjust their exposure.
        gains = np.median(
            (thumbnail[:, ::_CELL, ::_CELL] + 1) / (self._plate[:, ::_CELL, ::_CELL] + 1), (1, 2)
        )
        expected = self._plate * np.clip(gains, 1 / _MOST_GAIN, _MOST_GAIN).astype(np.float32)[:, None, None]
        # Highlights do not follow the exposure, so any level between the two will do.
        nearest = np.clip(thumbnail, np.minimum(expected, self._plate), np.maximum(expected, self._plate))
        same = ~_blocks(np.abs(thumbnail - nearest) > self._tolerance).any((0, 1))
        return same & (same[self._detailed].sum() > STILL * self._detailed.sum())

    def free_of(self, frames: NDArray[np.int64], edges: Floats) -> Flags:
        """The cells whose background is not itself the object, which is surely at `edges` in `frames`.

        Someone who sits still for most of a video is part of its median. So a cell must have shown the
        background both before and after a time at which the object was elsewhere.
        """
        free = np.zeros(self._grid.shape, bool)
        # A smaller object could stand in a cell without changing it.
        if len(frames) and np.median(sizes(edges).min(1)) >= self._grid.cell.max():
            for place in np.unique(np.linspace(0, len(frames) - 1, SAMPLES).astype(int)):
                near = self._grid.cells(grown(edges[place], sides(edges[place]) / 2))
                free |= (self._first <= frames[place]) & (frames[place] <= self._last) & ~near
        return free


class Scene:
    """Notes the cuts, and where the background shows, in the `wanted` frames. It must see them in order."""

    def __init__(self, grid: Grid, background: Background | None, wanted: Flags) -> None:
        self.start, self.wanted, self.grid = 0, wanted, grid
        #: The frames that begin a shot.
        self.cuts = np.zeros(len(wanted), bool)
        self._background = background
        self._moving: dict[int, bytes] = {}
        self._previous: tuple[int, Floats] | None = None

    def see(self, picture: Picture) -> None:
        thumbnail = self.grid.thumbnail(picture.frame)
        if self._background and (shows := self._background.shows(thumbnail)).any():
            moving = binary_fill_holes(binary_dilation(~shows, np.ones((3, 3)), SPREAD))
            self._moving[picture.index] = np.packbits(moving).tobytes()
        # So coarse that a pan hardly changes it.
        layout = np.asarray(PIL.Image.fromarray(thumbnail[0].astype(np.float32)).resize((8, 8)), np.float64)
        layout -= layout.mean()
        if self._previous and self._previous[0] == picture.index - 1:
            before = self._previous[1]
            # The constant keeps noise in a blank picture from counting as a change.
            self.cuts[picture.index] = 2 * (layout * before).mean() + 4 < CUT * (
                layout.var() + before.var() + 4
            )
        self._previous = picture.index, layout

    def is_still(self, frame: int) -> bool:
        return frame in self._moving

    def may_hold(self, frame: int, free: Flags) -> Flags:
        """The cells of a still frame that may hold an object. `free` is from `Background.free_of`."""
        moving = np.unpackbits(np.frombuffer(self._moving[frame], np.uint8), count=free.size)
        return moving.reshape(free.shape).astype(bool) | ~free
