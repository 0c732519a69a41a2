"""Which colours belong to the target. Unlike shape, they survive any change of pose."""

import numpy as np

from keepsight.core.frames import FloatArray
from keepsight.core.kernels import kernel

LEVELS = 16
BINS = LEVELS**3


@kernel(nogil=False, inline="always")
def _bin(image: FloatArray, y: int, x: int) -> int:
    index = 0
    for channel in range(3):
        index = index * LEVELS + min(max(int(image[channel, y, x]) // (256 // LEVELS), 0), LEVELS - 1)
    return index


@kernel(nogil=False, fastmath=True)
def histograms(image: FloatArray, cx: float, cy: float, w: float, h: float) -> FloatArray:
    """(2, BINS): the colours of the box, and of its surroundings, in a (3, H, W) crop. Each sums to 1."""
    counts = np.zeros((2, BINS), np.float32)
    inside = outside = 1e-6
    for y in range(max(int(cy - 1.25 * h), 0), min(int(cy + 1.25 * h), image.shape[1]), 2):
        for x in range(max(int(cx - 1.25 * w), 0), min(int(cx + 1.25 * w), image.shape[2]), 2):
            u, v = 2 * (x + 0.5 - cx) / w, 2 * (y + 0.5 - cy) / h
            if max(abs(u), abs(v)) > 1:
                counts[1, _bin(image, y, x)] += 1
                outside += 1
            else:
                # A box's corners are mostly background.
                weight = max(1.25 - u * u - v * v, 0.0)
                counts[0, _bin(image, y, x)] += weight
                inside += weight
    for i in range(BINS):
        counts[0, i] *= np.float32(1 / inside)
        counts[1, i] *= np.float32(1 / outside)
    return counts


@kernel(nogil=False, fastmath=True)
def resemblance(one: FloatArray, other: FloatArray) -> float:
    """The Bhattacharyya coefficient of two histograms, at half the levels: light shifts a colour a little."""
    half = LEVELS // 2
    coarse = np.zeros((2, half**3), np.float32)
    for i in range(BINS):
        place = (i // LEVELS**2 // 2 * half + i // LEVELS % LEVELS // 2) * half + i % LEVELS // 2
        coarse[0, place] += one[i]
        coarse[1, place] += other[i]
    return float(np.sqrt(coarse[0] * coarse[1]).sum())


@kernel(nogil=False, fastmath=True)
def likelihood(image: FloatArray, counts: FloatArray) -> FloatArray:
    """(H / 4, W / 4): from -1 for the surroundings' colours, through 0 for unseen ones, to 1."""
    out = np.zeros((image.shape[1] // 4, image.shape[2] // 4), np.float32)
    for y in range(1, out.shape[0] * 4, 2):
        for x in range(1, out.shape[1] * 4, 2):
            index = _bin(image, y, x)
            target, around = counts[0, index], counts[1, index]
            out[y // 4, x // 4] += (target - around) / (4 * (target + around) + np.float32(2e-3))
    return out
