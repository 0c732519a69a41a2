"""The anti-aliased crop through which every engine reads pixels."""

import math

import numpy as np
from numba import types
from numpy.typing import NDArray

from keepsight.core.frames import FloatArray, Frame
from keepsight.core.kernels import kernel

# Source pixels read along each axis for one output pixel. The cap bounds the cost on large frames.
TAPS = 4


def crop(
    frame: Frame,
    centre: tuple[float, float],
    extent: tuple[float, float],
    size: tuple[int, int],
    fill: float | None = None,
    out: FloatArray | None = None,
) -> FloatArray:
    """Resample the window of `extent` (w, h) pixels around `centre` (x, y) to `size` (w, h).

    The result is float32 (3, h, w), BGR, 0 to 255; `out`, if given, receives it and must be contiguous.
    Enlarging is bilinear, and shrinking averages each pixel's footprint. Outside the frame the border
    repeats, unless `fill` gives a grey level.
    """
    if out is None:
        out = np.empty((3, size[1], size[0]), np.float32)
    left, top = centre[0] - extent[0] / 2, centre[1] - extent[1] / 2
    frame.prepare(left, top, left + extent[0], top + extent[1])
    _resample(frame.pixels, *frame.channels, left, top, *extent, -1.0 if fill is None else fill, out)
    return out


@kernel()
def _taps(
    start: float, length: float, count: int, limit: int, repeat: bool
) -> tuple[NDArray[np.uint32], FloatArray]:
    """Source positions and weights, each (count, TAPS), along one axis."""
    places = np.empty((count, TAPS), np.uint32)
    weights = np.empty((count, TAPS), np.float32)
    step = length / count
    footprint = max(step, 1.0)
    for i in range(count):
        low = start + (i + 0.5) * step - footprint / 2
        for tap in range(TAPS):
            if footprint <= TAPS - 1:
                place = math.floor(low) + tap
                weight = max(min(place + 1.0, low + footprint) - max(float(place), low), 0.0) / footprint
            else:
                place = math.floor(low + (tap + 0.5) * footprint / TAPS)
                weight = 1 / TAPS
            places[i, tap] = min(max(place, 0), limit - 1)
            weights[i, tap] = weight if repeat or 0 <= place < limit else 0.0
    return places, weights


# One signature, read-only, so that no kind of frame triggers a second compilation.
_PIXELS = types.Array(types.uint8, 3, "C", readonly=True)
_SIGNATURE = (_PIXELS, *[types.int64] * 3, *[types.float64] * 5, types.float32[:, :, ::1])


@kernel(_SIGNATURE, fastmath=True)
def _resample(
    pixels: NDArray[np.uint8],
    blue: int,
    green: int,
    red: int,
    left: float,
    top: float,
    width: float,
    height: float,
    fill: float,
    out: FloatArray,
) -> None:
    rows, columns, depth = pixels.shape
    ys, y_weights = _taps(top, height, out.shape[1], rows, fill < 0)
    xs, x_weights = _taps(left, width, out.shape[2], columns, fill < 0)
    first, last = int(xs[0, 0]), int(xs[-1, -1]) + 1
    for j in range(len(xs)):
        for tap in range(TAPS):
            xs[j, tap] = (xs[j, tap] - first) * depth
    lines = pixels.reshape(rows, columns * depth)
    line = np.empty((last - first) * depth, np.float32)
    # Measured from the fill level, a tap outside the frame is simply one of no weight.
    level = np.float32(max(fill, 0.0))
    narrow = width <= out.shape[2]
    for i in range(out.shape[1]):
        # Rows first: that pass runs along memory, so it vectorises.
        a, b = lines[ys[i, 0], first * depth :], lines[ys[i, 1], first * depth :]
        c, d = lines[ys[i, 2], first * depth :], lines[ys[i, 3], first * depth :]
        wa, wb, wc, wd = y_weights[i, 0], y_weights[i, 1], y_weights[i, 2], y_weights[i, 3]
        base = level * (wa + wb + wc + wd)
        for k in range(len(line)):
            line[k] = (
                wa * np.float32(a[k]) + wb * np.float32(b[k]) + wc * np.float32(c[k]) + wd * np.float32(d[k])
            ) - base
        blues, greens, reds = line[blue:], line[green:], line[red:]
        for j in range(out.shape[2]):
            sum_b = sum_g = sum_r = level
            for tap in range(TAPS):
                if tap == 2 and narrow:
                    break
                x, weight = xs[j, tap], x_weights[j, tap]
                sum_b += weight * blues[x]
                sum_g += weight * greens[x]
                sum_r += weight * reds[x]
            out[0, i, j], out[1, i, j], out[2, i, j] = sum_b, sum_g, sum_r
