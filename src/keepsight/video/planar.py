"""A decoder's frame, converted to BGR only where a tracker looks.

Converting all of a 1080p frame costs half as much as tracking in it, and a 4K one four times that.
"""

import threading
from contextlib import nullcontext
from typing import Self, cast

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from keepsight.frames import CHANNEL_ORDERS, Frame

Planes = tuple[NDArray[np.uint8], ...]
_Window = tuple[int, int, int, int]

# Windows are rounded out to this grid: even for the colour planes, and wide for FFmpeg's vector code.
_GRID = 32
# A crop's outermost samples reach this far past its window.
_REACH = 2
# A window is converted and then copied into place, so beyond this share the whole frame is cheaper.
_WORTHWHILE = 0.25


class Converter:
    """8-bit 4:2:0 planes to BGR. A window gets the very bytes that it has in the whole picture."""

    def __init__(self, like: av.VideoFrame) -> None:
        self.layout = (like.format.name, like.colorspace, like.color_range)
        self._reformatter = VideoReformatter()
        self.lock = threading.RLock()
        #: The share of the latest frame that was looked at, and its running mean over those before.
        self.share = self.usual_share = 0.0

    def __call__(self, planes: Planes, left: int, top: int, right: int, bottom: int) -> NDArray[np.uint8]:
        luma, *chroma = planes
        half = np.s_[top // 2 : bottom // 2, left // 2 : right // 2]
        window = (luma[top:bottom, left:right], *(plane[half] for plane in chroma))
        frame = av.VideoFrame.from_dlpack(window, self.layout[0])
        frame.colorspace, frame.color_range = self.layout[1:]
        with self.lock:
            converted = self._reformatter.reformat(frame, format="bgr24", threads=1)
        return cast(NDArray[np.uint8], converted.to_ndarray())

    def whole(self, planes: Planes) -> NDArray[np.uint8]:
        return np.ascontiguousarray(self(planes, 0, 0, *planes[0].shape[::-1]))


def planes_of(frame: av.VideoFrame) -> Planes:
    """Views of the decoder's own memory."""
    return tuple(
        np.frombuffer(cast(bytes, plane), np.uint8).reshape(plane.height, plane.line_size)[:, : plane.width]
        for plane in frame.planes
    )


class PlanarFrame(Frame):
    """Its `pixels` are undefined outside the windows given to `prepare`."""

    planes: Planes
    _convert: Converter
    _asked: _Window | None
    _complete: bool

    def __new__(cls, planes: Planes, convert: Converter) -> Self:
        complete = convert.usual_share > _WORTHWHILE
        pixels = convert.whole(planes) if complete else np.empty((*planes[0].shape, 3), np.uint8)
        frame = tuple.__new__(cls, (pixels, CHANNEL_ORDERS["bgr"]))
        frame.planes = () if complete else planes
        frame._convert, frame._asked, frame._complete = convert, None, complete
        return frame

    def prepare(self, left: float, top: float, right: float, bottom: float) -> None:
        convert = self._convert
        (x0, x1), (y0, y1) = _span(left, right, self.width), _span(top, bottom, self.height)
        with nullcontext() if self._complete else convert.lock:
            if self._asked is None:
                convert.usual_share += 0.2 * (convert.share - convert.usual_share)
            a0, b0, a1, b1 = self._asked or (x0, y0, x1, y0)
            x0, y0, x1, y1 = self._asked = min(x0, a0), min(y0, b0), max(x1, a1), max(y1, b1)
            convert.share = (x1 - x0) * (y1 - y0) / (self.width * self.height)
            if self._complete:
                return
            # The converted window grows to hold the new one, by a strip above, below, left and right.
            for strip in ((x0, y0, x1, b0), (x0, b1, x1, y1), (x0, b0, a0, b1), (a1, b0, x1, b1)):
                view = self.pixels[strip[1] : strip[3], strip[0] : strip[2]]
                if view.size:
                    view[:] = convert(self.planes, *strip)

    def whole(self) -> Frame:
        return Frame(self.pixels if self._complete else self._convert.whole(self.planes), self.channels)


def _span(low: float, high: float, limit: int) -> tuple[int, int]:
    """Never empty, since a window outside the frame repeats its border."""
    start = int(max(min(low - _REACH, limit - _GRID), 0)) // _GRID * _GRID
    return start, min((int(max(high + _REACH, 0)) // _GRID + 1) * _GRID, limit)
