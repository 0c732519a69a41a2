"""Masks: which of a frame's pixels belong to an object."""

import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keepsight.box import Box
from keepsight.core.errors import KeepsightError

type BoolArray = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class PackedMask:
    """A mask that is not empty, in a few hundred bytes, so that a long run's masks can wait in memory."""

    size: tuple[int, int]  # the frame's width and height
    bounds: tuple[int, int, int, int]  # x, y, w, h of the pixels that are set
    bits: bytes = field(repr=False)  # those within the bounds, by rows: `np.packbits`, then zlib

    @classmethod
    def of(
        cls, pixels: BoolArray, corner: tuple[int, int] = (0, 0), size: tuple[int, int] | None = None
    ) -> PackedMask | None:
        """From a whole frame's `pixels`, or those at `corner` (x, y) of a frame of `size`. None if empty."""
        rows, columns = np.flatnonzero(pixels.any(1)).tolist(), np.flatnonzero(pixels.any(0)).tolist()
        if not rows:
            return None
        patch = pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        bounds = corner[0] + columns[0], corner[1] + rows[0], patch.shape[1], patch.shape[0]
        return cls(size or (pixels.shape[1], pixels.shape[0]), bounds, zlib.compress(np.packbits(patch).data))

    @property
    def box(self) -> Box:
        return Box(*map(float, self.bounds))

    @property
    def slices(self) -> tuple[slice, slice]:
        """Where `patch` lies in the frame."""
        x, y, w, h = self.bounds
        return slice(y, y + h), slice(x, x + w)

    def patch(self) -> BoolArray:
        """The pixels within the bounds."""
        _, _, w, h = self.bounds
        packed = np.frombuffer(zlib.decompress(self.bits), np.uint8)
        return np.unpackbits(packed, count=w * h).reshape(h, w).view(bool)

    def array(self) -> BoolArray:
        """The whole frame's pixels, (H, W)."""
        pixels = np.zeros(self.size[::-1], bool)
        pixels[self.slices] = self.patch()
        return pixels


def as_mask(value: Any, width: int, height: int) -> PackedMask:
    """Check a user's mask, an array or a PIL image of one object, against the size of its frame."""
    mask = value if isinstance(value, PackedMask) else _pack(value)
    if mask.size != (width, height):
        raise KeepsightError(f"The mask is {mask.size[0]}x{mask.size[1]}, and the frame is {width}x{height}.")
    return mask


def _pack(value: Any) -> PackedMask:
    try:
        pixels = np.asarray(value)
    except ValueError:
        pixels = np.asarray(None)
    if pixels.ndim == 3 and pixels.shape[2] and (pixels == pixels[..., :1]).all():
        # OpenCV reads a grey file as three equal channels.
        pixels = pixels[..., 0]
    if pixels.ndim != 2 or pixels.dtype.kind not in "buif":
        got = f"{pixels.dtype} of shape {pixels.shape}" if pixels.ndim else f"a {type(value).__name__}"
        raise KeepsightError(f"A mask is an HxW array of True and False, not {got}.")
    chosen = pixels != 0
    if chosen.any() and not ((values := pixels[chosen]) == values[0]).all():
        raise KeepsightError(
            "The mask has more values than 0 and one other. "
            "Choose an object with mask == id, or a threshold with mask > 0.5."
        )
    if packed := PackedMask.of(chosen):
        return packed
    raise KeepsightError("The mask is empty: none of its pixels is set.")
