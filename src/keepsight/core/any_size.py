"""Tracking through frames that change size, which OpenCV's interface and GOT-10k's footage allow."""

from copy import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from keepsight.box import Box
from keepsight.core.frames import Frame, as_frame
from keepsight.core.tracking import Estimate, Tracker

#: About how many pixels of a frame's longer side are kept, to compare it with the next.
SAMPLES = 48


class AnySize:
    """Fits each frame to the size that the tracker started on, so that it keeps what it has learned.

    A frame of a new size is either the old view rescaled, or the old view with its right and bottom edges
    moved. Whichever is more like the frame before is taken. Boxes are in the pixels of their own frame.
    """

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._size: tuple[int, int] | None = None  # the tracker's
        self._scale = np.ones(2)  # the latest frame's pixels to one of the tracker's

    def init(self, image: Any, box: Any) -> None:
        frame = as_frame(image, self._tracker.channel_order)
        self._tracker.init(frame, box)
        self._size = self._latest = frame.width, frame.height
        self._scale, self._samples = np.ones(2), _samples(frame)

    def update(self, image: Any) -> Estimate:
        if self._size is None:
            return self._tracker.update(image)  # which says what is missing
        frame = as_frame(image, self._tracker.channel_order)
        size = frame.width, frame.height
        if size != self._latest:
            rescaled = self._scale * size / self._latest
            self._scale = min(self._scale, rescaled, key=lambda scale: self._difference(frame, scale))
            self._latest = size
        fitted = _fit(frame, self._scale, self._size)
        estimate = self._tracker.update(fitted)
        self._samples = _samples(fitted)
        box = Box(*(np.tile(self._scale, 2) * estimate.box).tolist())
        if size != self._size and not estimate.lost and _reaches_beyond(box, size, self._scale * self._size):
            self.init(frame, box)
        # A mask is of the fitted frame.
        return replace(estimate, box=box, packed_mask=estimate.packed_mask if fitted is frame else None)

    def _difference(self, frame: Frame, scale: NDArray[np.float64]) -> float:
        assert self._size is not None
        return float(np.abs(_samples(_fit(frame, scale, self._size)) - self._samples).mean())


def _samples(frame: Frame) -> NDArray[np.int16]:
    step = max(frame.width, frame.height) // SAMPLES + 1
    return frame.pixels[::step, ::step, frame.channels[1]].astype(np.int16)


def _fit(frame: Frame, scale: NDArray[np.float64], size: tuple[int, int]) -> Frame:
    """`frame` shrunk by `scale`, then cut or padded at its right and bottom to `size`."""
    pixels = frame.pixels
    width, height = (max(round(side), 1) for side in (frame.width, frame.height) / scale)
    if (width, height) != (frame.width, frame.height):
        # Without a fourth channel, which Pillow would take for alpha and multiply in.
        picture = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels[..., :3])
        pixels = np.atleast_3d(np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR)))
    if (width, height) != size:
        padding = (0, max(size[1] - height, 0)), (0, max(size[0] - width, 0)), (0, 0)
        pixels = np.pad(pixels[: size[1], : size[0]], padding, "edge")
    return (
        frame
        if pixels is frame.pixels
        else Frame(np.require(pixels, requirements=("C", "W")), frame.channels)
    )


def _reaches_beyond(box: Box, size: tuple[int, int], seen: NDArray[np.float64]) -> bool:
    """Whether the target nears a part of a grown frame that the tracker is not shown."""
    ends = np.add(box[:2], box[2:]) + box.side
    return bool(((ends > seen) & (size > seen + box.side / 4)).any()) and min(box[2:]) > 1
