"""Resize one 8-bit plane into another.

FFmpeg's scaler takes only whole pixels, which makes a slow pan judder, and Pillow's takes as long as
encoding the result.
"""

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from keepsight.core.kernels import kernel
from keepsight.video.yuv import Bytes

type Window = tuple[float, float, float, float]
type _Starts = NDArray[np.int64]
type _Weights = NDArray[np.float32]


def resample(source: Bytes, target: Bytes, window: Window | None = None) -> None:
    """Fill `target` from `source`, or from its window: left, top, right, bottom, in fractions of a pixel.

    Bicubic, and averaging where it shrinks. Past the source's border, the border repeats.
    """
    if not source.size or not target.size:
        return
    left, top, right, bottom = map(float, window or (0, 0, *source.shape[::-1]))
    across, x_weights = _taps(left, right, target.shape[1], source.shape[1])
    down, y_weights = _taps(top, bottom, target.shape[0], source.shape[0])
    source = source[down[0] : down[-1] + y_weights.shape[1], across[0] : across[-1] + x_weights.shape[1]]
    across, down = across - across[0], down - down[0]
    # Only the vertical pass is vector code, so the horizontal one gets whichever has fewer rows.
    if len(source) > len(target):
        between = np.empty((len(target), source.shape[1]), np.uint8)
        _vertical(*_rows(source), *_rows(between), between.shape, down, y_weights)
        _horizontal(*_rows(between), *_rows(target), target.shape, across, x_weights)
    else:
        between = np.empty((len(source), target.shape[1]), np.uint8)
        _horizontal(*_rows(source), *_rows(between), between.shape, across, x_weights)
        _vertical(*_rows(between), *_rows(target), target.shape, down, y_weights)


def _rows(plane: Bytes) -> tuple[Bytes, int]:
    """A view's memory and the step between its rows. Numba vectorises only what it knows is contiguous."""
    (height, width), (step, along) = plane.shape, plane.strides
    if plane.dtype != np.uint8 or (width > 1 and along != 1) or step < 0:
        raise ValueError("A plane must be uint8, with each row contiguous.")
    return as_strided(plane, ((height - 1) * step + width,), (1,)), step


@kernel()
def _taps(low: float, high: float, count: int, limit: int) -> tuple[_Starts, _Weights]:
    """For each of `count` samples between `low` and `high`: its first source pixel, and the weights."""
    step = (high - low) / count
    # A slight shrinking hardly aliases, and a fifth tap costs as much as the first four.
    spread = step if step > 1.2 else 1.0
    reach = int(np.ceil(4 * spread))
    starts, weights = np.empty(count, np.int64), np.zeros((count, min(reach, limit)), np.float32)
    for i in range(count):
        centre = low + (i + 0.5) * step - 0.5
        first = int(np.floor(centre - 2 * spread)) + 1
        starts[i] = min(max(first, 0), limit - weights.shape[1])
        total = 0.0
        for place in range(first, first + reach):
            # Keys' cubic, with a = -0.5.
            d = min(abs(place - centre) / spread, 2.0)
            weight = (1.5 * d - 2.5) * d * d + 1 if d < 1 else ((2.5 - 0.5 * d) * d - 4) * d + 2
            weights[i, min(max(place, 0), limit - 1) - starts[i]] += weight
            total += weight
        for tap in range(weights.shape[1]):
            weights[i, tap] /= total
    return starts, weights


@kernel(fastmath=True)
def _vertical(
    source: Bytes, step: int, out: Bytes, out_step: int, shape: tuple[int, ...], starts: _Starts, w: _Weights
) -> None:
    (height, width), last = shape, w.shape[1] - 1
    sums = np.zeros(width, np.float32)
    for row in range(height):
        # Taps go four at a time. Those past the last have no weight.
        for tap in range(0, last + 1, 4):
            a, b = source[(starts[row] + tap) * step :], source[(starts[row] + min(tap + 1, last)) * step :]
            c = source[(starts[row] + min(tap + 2, last)) * step :]
            d = source[(starts[row] + min(tap + 3, last)) * step :]
            p, q, r, s = _four(w[row], tap)
            for x in range(width):
                sums[x] += (
                    p * np.float32(a[x]) + q * np.float32(b[x]) + r * np.float32(c[x]) + s * np.float32(d[x])
                )
        _flush(sums, out[row * out_step :])


@kernel(fastmath=True)
def _horizontal(
    source: Bytes, step: int, out: Bytes, out_step: int, shape: tuple[int, ...], starts: _Starts, w: _Weights
) -> None:
    """Fetching a sample's pixels is the one step that is not vector code, so it fetches four as one word."""
    (height, width), used = shape, starts[-1] + w.shape[1]
    fours = np.zeros(((w.shape[1] + 3) // 4 * 4, width), np.float32)
    for x in range(width):
        for tap in range(w.shape[1]):
            fours[tap, x] = w[x, tap]
    # A word starts at every byte of the line. Numba runs only on little-endian processors.
    line = np.zeros(used // 4 * 4 + 8, np.uint8)
    words = as_strided(line.view(np.uint32), (used,), (1,))
    sums, fetched = np.zeros(width, np.float32), np.empty(width, np.uint32)
    # Unsigned, or each read is checked for a negative index.
    places = starts.astype(np.uint32)
    for row in range(height):
        pixels = source[row * step :]
        for x in range(used):
            line[x] = pixels[x]
        for tap in range(0, len(fours), 4):
            shifted, p, q, r, s = words[tap:], fours[tap], fours[tap + 1], fours[tap + 2], fours[tap + 3]
            for x in range(width):
                fetched[x] = shifted[places[x]]
            for x in range(width):
                word = fetched[x]
                near = p[x] * np.float32(np.uint8(word)) + q[x] * np.float32(np.uint8(word >> 8))
                sums[x] += (
                    near + r[x] * np.float32(np.uint8(word >> 16)) + s[x] * np.float32(np.uint8(word >> 24))
                )
        _flush(sums, out[row * out_step :])


@kernel(inline="always")
def _four(weights: _Weights, at: int) -> tuple[np.float32, ...]:
    count, zero = len(weights) - at, np.float32(0)
    second, third = weights[at + 1] if count > 1 else zero, weights[at + 2] if count > 2 else zero
    return weights[at], second, third, weights[at + 3] if count > 3 else zero


@kernel(fastmath=True)
def _flush(sums: _Weights, line: Bytes) -> None:
    for x in range(len(sums)):
        line[x] = np.int32(min(max(sums[x] + np.float32(0.5), np.float32(0)), np.float32(255)))
        sums[x] = 0
