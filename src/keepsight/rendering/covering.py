"""Paint over regions of a picture, with a blur or a solid colour."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from keepsight.formats.rows import Row
from keepsight.video.canvas import Canvas
from keepsight.video.resampling import Window, resample
from keepsight.video.source import Picture, Source

#: A blur keeps this many samples along a region's longer side, so a face inside it gets fewer, at any size.
BLUR_SAMPLES = 4
_ROWS_A_SAMPLE = 16


class Region(NamedTuple):
    """In pixels. A `mask` is a grid stretched over the rectangle, and only its true cells are covered."""

    left: float
    top: float
    right: float
    bottom: float
    mask: NDArray[np.bool_] | None = None

    def holds(self, other: Region) -> bool:
        across = self.left <= other.left and other.right <= self.right
        return self.mask is None and across and self.top <= other.top and other.bottom <= self.bottom

    def windows(self) -> list[Window]:
        """The rectangles that it covers."""
        if self.mask is None:
            return [self[:4]]
        xs = np.linspace(self.left, self.right, self.mask.shape[1] + 1).tolist()
        ys = np.linspace(self.top, self.bottom, self.mask.shape[0] + 1).tolist()
        ends = np.argwhere(np.diff(self.mask, prepend=False, append=False)).reshape(-1, 4).tolist()
        return [(xs[start], ys[row], xs[stop], ys[row + 1]) for row, start, _, stop in ends]


def fill(canvas: Canvas, region: Region) -> None:
    for window in region.windows():
        canvas.fill(*window, (0, 0, 0))


def blur(canvas: Canvas, region: Region) -> None:
    """Shrink to a few samples and enlarge again. That discards detail, which a Gaussian blur only weakens."""
    target = canvas if region.mask is None else Canvas(canvas.width, canvas.height, canvas.colours)
    planes = canvas.window(*region[:4])
    # By the whole region, or a face that is half out of the picture would be blurred half as coarsely.
    pitch = max(region.right - region.left, region.bottom - region.top) / BLUR_SAMPLES
    samples = np.empty(
        [min(math.ceil(length / pitch - 0.5) or 1, BLUR_SAMPLES) for length in planes[0].shape], np.uint8
    )
    for plane, blurred in zip(planes, target.window(*region[:4]), strict=True):
        resample(plane[:: max(len(plane) // (_ROWS_A_SAMPLE * len(samples)), 1)], samples)
        resample(samples, blurred)
    for window in region.windows() if target is not canvas else ():
        for plane, blurred in zip(canvas.window(*window), target.window(*window), strict=True):
            plane[:] = blurred


type Paint = Callable[[Canvas, Region], None]

PAINTS: dict[str, Paint] = {"blur": blur, "fill": fill}


class Covering:
    """Paints the regions that `regions` gives for each frame's number."""

    def __init__(self, source: Source, regions: Callable[[int], list[Region]], paint: Paint) -> None:
        self.size, self.pixel_shape = (source.width, source.height), source.pixel_shape
        self._regions, self._paint = regions, paint

    def __call__(self, picture: Picture, rows: Sequence[Row]) -> Canvas:
        painted: list[Region] = []
        for region in sorted(
            self._regions(picture.index), key=lambda one: one.left + one.top - one.right - one.bottom
        ):
            if not any(larger.holds(region) for larger in painted):
                self._paint(picture.canvas, region)
                painted.append(region)
        return picture.canvas
