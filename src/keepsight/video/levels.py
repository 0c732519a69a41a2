"""Bring pixels of more than 8 bits into 8, by one mapping for a whole sequence.

Cameras save 10, 12 or 14 bits in 16, and seldom say so. A mapping for each frame would flicker.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from keepsight.video.yuv import Bytes

type Deep = NDArray[Any]


class Levels(NamedTuple):
    black: float = 0
    white: float = 65535

    @classmethod
    def whole_range(cls, pixels: Deep) -> Levels:
        return cls(0, 1) if pixels.dtype.kind == "f" else cls()

    @classmethod
    def of(cls, samples: Iterable[Deep]) -> Levels:
        """The fewest bits that hold the samples, or their own range if that would leave them flat."""
        low, high, widest = np.inf, -np.inf, cls()
        for sample in samples:
            widest = cls.whole_range(sample)
            if (finite := np.isfinite(sample)).any():
                sample = np.where(finite, sample, sample[finite].min())
                low = min(low, float(_pooled(sample, np.maximum).min()))
                high = max(high, float(_pooled(sample, np.minimum).max()))
        if high <= low:
            return widest
        white = 1 if high <= widest.white == 1 else max(2 ** int(high - 1).bit_length() - 1, 255)
        # Thermal cameras use a narrow band, far from zero.
        if low < 0 or high - low < white / 4:
            return cls(low, high)
        return cls(0, white)

    def apply(self, pixels: Deep) -> Bytes:
        scaled = (pixels.astype(np.float32) - self.black) * (255 / (self.white - self.black)) + 0.5
        return np.fmin(np.fmax(scaled, 0), 255).astype(np.uint8)


def _pooled(pixels: Deep, pick: np.ufunc) -> Deep:
    """One value for each 2×2 pixels, so that a lone hot or dead pixel does not count."""
    if min(pixels.shape[:2]) < 2:
        return pixels
    rows = pick(pixels[1:], pixels[:-1])
    return pick(rows[:, 1:], rows[:, :-1])
