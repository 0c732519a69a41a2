"""A decoder's frame, converted to BGR only where a tracker looks.

Converting all of a 4K frame costs more than tracking in it.
"""

import threading
from typing import Self, cast

import av
import numpy as np

from keepsight.core.frames import CHANNEL_ORDERS, Frame
from keepsight.video import yuv

Planes = tuple[yuv.Bytes, ...]
_Window = tuple[int, int, int, int]

# Windows are rounded out to this grid: even for the colour planes, and wide for vector code.
_GRID = 32
# A crop's outermost samples reach this far past its window.
_REACH = 2


class Buffers:
    """The BGR pictures of one stream. They are used again, since new memory costs more than filling it."""

    def __init__(self, width: int, height: int, matrix: yuv.Matrix) -> None:
        self.shape, self.matrix = (height, width, 3), matrix
        self.spare: list[yuv.Bytes] = []

    def take(self) -> yuv.Bytes:
        return self.spare.pop() if self.spare else np.empty(self.shape, np.uint8)


def planes_of(frame: av.VideoFrame) -> Planes:
    """Views of the decoder's own memory, with the padding at the end of each row."""
    views = (np.frombuffer(cast(bytes, plane), np.uint8).reshape(plane.height, -1) for plane in frame.planes)
    # FFmpeg turns a frame upside down by stepping backward through the same memory.
    return tuple(view[::-1] if frame.planes[0].line_size < 0 else view for view in views)


class PlanarFrame(Frame):
    """Its `pixels` are undefined outside the windows given to `prepare`, and last only as long as it does."""

    planes: Planes
    _buffers: Buffers
    _given_away: bool
    _done: _Window | None
    _lock: threading.Lock

    def __new__(cls, planes: Planes, buffers: Buffers) -> Self:
        frame = tuple.__new__(cls, (buffers.take(), CHANNEL_ORDERS["bgr"]))
        frame.planes, frame._buffers, frame._given_away = planes, buffers, False
        frame._done, frame._lock = None, threading.Lock()
        return frame

    def __del__(self) -> None:
        if not self._given_away:
            self._buffers.spare.append(self.pixels)

    def prepare(self, left: float, top: float, right: float, bottom: float) -> None:
        (x0, x1), (y0, y1) = _span(left, right, self.width), _span(top, bottom, self.height)
        y, u, v = self.planes
        with self._lock:
            a0, b0, a1, b1 = self._done or (x0, y0, x1, y0)
            x0, y0, x1, y1 = self._done = min(x0, a0), min(y0, b0), max(x1, a1), max(y1, b1)
            # The converted window grows to hold the new one, by a strip above, below, left and right.
            for strip in ((x0, y0, x1, b0), (x0, b1, x1, y1), (x0, b0, a0, b1), (a1, b0, x1, b1)):
                if strip[0] < strip[2] and strip[1] < strip[3]:
                    yuv.convert(y, u, v, self._buffers.matrix, self.pixels, *strip)

    def whole(self) -> Frame:
        self.prepare(0, 0, self.width, self.height)
        self._given_away = True
        return Frame(self.pixels, self.channels)


def _span(low: float, high: float, limit: int) -> tuple[int, int]:
    """Never empty, since a window outside the frame repeats its border."""
    start = int(max(min(low - _REACH, limit - _GRID), 0)) // _GRID * _GRID
    return start, min((int(max(high + _REACH, 0)) // _GRID + 1) * _GRID, limit)
