"""Checks on users' pictures, and the one form in which engines see them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from keepsight.core.errors import KeepsightError, unknown

type FloatArray = NDArray[np.float32]

MAX_SIDE = 16384
CHANNEL_ORDERS = {"bgr": (0, 1, 2), "rgb": (2, 1, 0)}


class Frame(NamedTuple):
    """A picture as it came, so that a 4K frame costs no copy or conversion."""

    pixels: NDArray[np.uint8]  # (H, W, C), contiguous
    channels: tuple[int, int, int]  # where blue, green and red are along C

    @property
    def height(self) -> int:
        return self.pixels.shape[0]

    @property
    def width(self) -> int:
        return self.pixels.shape[1]

    def prepare(self, left: float, top: float, right: float, bottom: float) -> None:
        """Called before this window of `pixels` is read. A decoder's frame converts its colours only then."""


def check_channel_order(channel_order: str) -> None:
    if not isinstance(channel_order, str) or channel_order not in CHANNEL_ORDERS:
        raise unknown("channel_order", channel_order, CHANNEL_ORDERS)


def as_frame(image: Any, channel_order: str = "bgr") -> Frame:
    """Check a uint8 array (H×W, H×W×3 or H×W×4) or a PIL image."""
    if isinstance(image, Frame):
        return image
    if not isinstance(image, np.ndarray):
        image, channel_order = _from_pil(image), "rgb"
    _check_array(image)
    if image.ndim == 2 or image.shape[2] == 1:
        return Frame(np.ascontiguousarray(image).reshape(*image.shape[:2], 1), (0, 0, 0))
    channels = CHANNEL_ORDERS[channel_order]
    if image.strides[2] < 0 and image.shape[2] == 3:
        # `frame[..., ::-1]` is the usual way to swap colours, and copying it costs more than tracking.
        image, channels = image[..., ::-1], channels[::-1]
    return Frame(np.ascontiguousarray(image), channels)


def _from_pil(image: Any) -> NDArray[Any]:
    if image is None:
        raise KeepsightError("The frame is None. Did the video end, or fail to open?")
    from PIL.Image import Image

    if not isinstance(image, Image):
        raise KeepsightError(f"A frame is a uint8 NumPy array or a PIL image, not a {type(image).__name__}.")
    # Converting a deep image would clip it to white without a word: leave it to the check on dtype.
    as_it_is = image.mode in ("RGB", "RGBA", "L", "I", "F") or image.mode.startswith("I;")
    return np.asarray(image if as_it_is else image.convert("RGB"))


def _check_array(image: NDArray[Any]) -> None:
    if image.dtype != np.uint8:
        if image.dtype.kind == "f":
            advice = "For values from 0 to 1, use (frame * 255).round().astype('uint8')."
        elif image.dtype.itemsize == 2:
            advice = "For 16-bit values, use (frame >> 8).astype('uint8')."
        else:
            advice = "Scale it to 0-255, then use frame.astype('uint8')."
        raise KeepsightError(f"A frame must be uint8, not {image.dtype}. {advice}")
    if not (image.ndim == 2 or (image.ndim == 3 and image.shape[2] in (1, 3, 4))) or image.size == 0:
        raise KeepsightError(f"A frame's shape must be HxW, HxWx3 or HxWx4, not {image.shape}.")
    if max(image.shape[:2]) > MAX_SIDE:
        raise KeepsightError(
            f"The frame is {image.shape[1]}x{image.shape[0]}; the limit is {MAX_SIDE} pixels a side."
        )
