"""A picture to paint on, in the encoder's own 4:2:0 planes.

Converting a frame to BGR and back costs about as much as encoding it, so only what is painted is converted.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Self

import av
import numpy as np
from av.video.reformatter import ColorRange
from numpy.typing import NDArray

from keepsight.core.kernels import kernel
from keepsight.video import yuv
from keepsight.video.colours import BLACK, Colours, is_full_range, yuv_from_bgr
from keepsight.video.planar import planes_of
from keepsight.video.resampling import Window, resample
from keepsight.video.yuv import Bytes


class Canvas:
    """8 bits, in limited range. Its planes have even sides, so an odd picture is padded by a pixel.

    A window is left, top, right, bottom. It is cut to the picture, and rounded outward to even pixels.
    """

    def __init__(self, width: int, height: int, colours: Colours) -> None:
        self.width, self.height, self.colours = width, height, colours
        columns, rows = width + width % 2, height + height % 2
        self._memory = np.empty((rows * 3 // 2, columns), np.uint8)
        u, v = self._memory[rows:].reshape(2, rows // 2, columns // 2)
        self.planes = self._memory[:rows], u, v
        #: Opacity, in the first plane's shape, for a writer that keeps it.
        self.alpha: Bytes | None = None

    @classmethod
    def from_frame(cls, frame: av.VideoFrame, colours: Colours) -> Self:
        """A copy, since a decoder predicts later frames from its own."""
        canvas = cls(frame.width, frame.height, colours)
        if frame.format.name != "yuv420p" or frame.colorspace != colours.matrix or is_full_range(frame):
            frame = reformat_yuv(frame, "yuv420p", colours.matrix)
        for ours, theirs, plane in zip(canvas.planes, planes_of(frame), frame.planes, strict=True):
            ours[: plane.height, : plane.width] = theirs[:, : plane.width]
            ours[: plane.height, plane.width :] = theirs[:, plane.width - 1, None]
            ours[plane.height :] = ours[plane.height - 1]
        return canvas

    @classmethod
    def from_bgr(cls, image: Bytes, colours: Colours | None = None) -> Self:
        frame = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(image), "bgr24")
        return cls.from_frame(frame, colours or Colours())

    def to_frame(self) -> av.VideoFrame:
        """A frame that shares the canvas's memory, unless it has an alpha plane."""
        frame = av.VideoFrame.from_numpy_buffer(self._memory, "yuv420p")
        if self.alpha is not None:
            frame = av.VideoFrame(frame.width, frame.height, "yuva420p")
            for ours, plane in zip((*self.planes, self.alpha), frame.planes, strict=True):
                plane.update(np.pad(ours, ((0, 0), (0, plane.line_size - plane.width))).tobytes())
        frame.colorspace, frame.color_primaries, frame.color_trc = self.colours
        frame.color_range = ColorRange.MPEG
        return frame

    def to_bgr(self) -> Bytes:
        return self._bgr(self.planes)[: self.height, : self.width]

    def window(self, left: float, top: float, right: float, bottom: float) -> tuple[Bytes, Bytes, Bytes]:
        """Writable views of Y, U and V. The last two have half the width and height."""
        (x0, x1), (y0, y1) = _pairs(left, right, self.width), _pairs(top, bottom, self.height)
        y, u, v = self.planes
        return y[2 * y0 : 2 * y1, 2 * x0 : 2 * x1], u[y0:y1, x0:x1], v[y0:y1, x0:x1]

    def fill(self, left: float, top: float, right: float, bottom: float, bgr: Sequence[int]) -> None:
        levels = np.rint(yuv_from_bgr(self.colours.matrix) @ bgr + BLACK).astype(np.uint8)
        for plane, level in zip(self.window(left, top, right, bottom), levels, strict=True):
            plane.fill(level)

    @contextmanager
    def edit(self, left: float, top: float, right: float, bottom: float) -> Iterator[tuple[Bytes, int, int]]:
        """A window as BGR, with its left and top. The pixels that the caller changes are written back."""
        planes = self.window(left, top, right, bottom)
        image = self._bgr(planes)
        before = image.copy()
        yield image, 2 * _pairs(left, right, self.width)[0], 2 * _pairs(top, bottom, self.height)[0]
        if image.size:
            _store(image, before, yuv_from_bgr(self.colours.matrix), *planes)

    def resized(self, window: Window, size: tuple[int, int]) -> Canvas:
        """A window, which is not rounded, at another width and height."""
        result = Canvas(*size, self.colours)
        left, top, right, bottom = window
        rows, columns = result.planes[0].shape
        right, bottom = left + (right - left) * columns / size[0], top + (bottom - top) * rows / size[1]
        for ours, theirs, step in zip(self.planes, result.planes, (1, 2, 2), strict=True):
            resample(ours, theirs, (left / step, top / step, right / step, bottom / step))
        return result

    def halved(self) -> Canvas:
        """Each 2×2 pixels averaged, which is many times quicker than `resized`."""
        result = Canvas(-(-self.width // 2), -(-self.height // 2), self.colours)
        for ours, theirs in zip(self.planes, result.planes, strict=True):
            _halve(ours, theirs)
        return result

    def _bgr(self, planes: Sequence[Bytes]) -> Bytes:
        height, width = planes[0].shape
        image = np.empty((height, width, 3), np.uint8)
        if image.size:
            y, u, v = map(np.ascontiguousarray, planes)
            yuv.convert(y, u, v, yuv.matrix_of(self.colours.matrix), image, 0, 0, width, height)
        return image


def reformat_yuv(frame: av.VideoFrame, layout: str, matrix: int) -> av.VideoFrame:
    """The frame in a layout of limited-range YUV."""
    return frame.reformat(format=layout, dst_colorspace=matrix, dst_color_range=ColorRange.MPEG, threads=1)


def _pairs(low: float, high: float, limit: int) -> tuple[int, int]:
    """The pairs of pixels that a span touches."""
    low, high = min(max(low, 0), limit), min(max(high, 0), limit)
    return math.floor(low / 2), math.ceil(high / 2) if high > low else math.floor(low / 2)


@kernel()
def _halve(source: Bytes, target: Bytes) -> None:
    """Where `target` is padded, it repeats the last pixels."""
    pairs = min(source.shape[1] // 2, target.shape[1])
    for i in range(len(target)):
        upper, lower, row = (
            source[min(2 * i, len(source) - 1)],
            source[min(2 * i + 1, len(source) - 1)],
            target[i],
        )
        for j in range(pairs):
            left, right = np.uint64(2 * j), np.uint64(2 * j + 1)
            row[j] = (np.uint16(upper[left]) + upper[right] + lower[left] + lower[right] + 2) >> 2
        row[pairs:] = upper[-1]


@kernel()
def _store(image: Bytes, before: Bytes, m: NDArray[np.float64], y: Bytes, u: Bytes, v: Bytes) -> None:
    """Convert the pixels that differ from `before`. The rest would only lose by the round trip."""
    new, old = image.reshape(len(image), -1), before.reshape(len(image), -1)
    for row in range(len(u)):
        for column in range(u.shape[1]):
            changed = 0
            for i in range(2 * row, 2 * row + 2):
                for j in range(np.uint64(6 * column), np.uint64(6 * column + 6)):
                    changed |= new[i, j] ^ old[i, j]
            if not changed:
                continue
            u_sum = v_sum = 0.0
            for i in range(2 * row, 2 * row + 2):
                for j in range(2 * column, 2 * column + 2):
                    b, g, r = image[i, j, 0], image[i, j, 1], image[i, j, 2]
                    if b != before[i, j, 0] or g != before[i, j, 1] or r != before[i, j, 2]:
                        y[i, j] = int(16.5 + m[0, 0] * b + m[0, 1] * g + m[0, 2] * r)
                    u_sum += m[1, 0] * b + m[1, 1] * g + m[1, 2] * r
                    v_sum += m[2, 0] * b + m[2, 1] * g + m[2, 2] * r
            u[row, column], v[row, column] = int(128.5 + u_sum / 4), int(128.5 + v_sum / 4)
