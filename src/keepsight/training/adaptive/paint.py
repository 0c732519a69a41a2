"""Drawing training crops: warped footage, cut-outs, blur and lighting."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from keepsight.box import Box
from keepsight.core.frames import FloatArray
from keepsight.core.kernels import kernel

Matrix = NDArray[np.float64]


class Cutout(NamedTuple):
    """A part of a frame. `mask` spans `box`, from 0 to 1."""

    pixels: NDArray[np.uint8]
    box: Box
    mask: FloatArray


def placement(
    source: Box, centre: tuple[float, float], size: tuple[float, float], angle: float, mirror: bool
) -> Matrix:
    """The 2×3 map from canvas to source that shows `source` at `centre` and `size`, turned by `angle`."""
    cos, sin = math.cos(angle), math.sin(angle)
    x_step, y_step = source.w / size[0] * (-1 if mirror else 1), source.h / size[1]
    a, b, c, d = cos * x_step, sin * x_step, -sin * y_step, cos * y_step
    x, y = source.centre
    return np.array([[a, b, x - a * centre[0] - b * centre[1]], [c, d, y - c * centre[0] - d * centre[1]]])


@kernel(nogil=False, fastmath=True, inline="always")
def _mix(image: NDArray[np.generic], x: float, y: float, channel: int) -> np.float32:
    """Bilinear, at a place that is already inside the image."""
    left, top = np.uint32(x), np.uint32(y)
    right, bottom = np.uint32(min(left + 1, image.shape[1] - 1)), np.uint32(min(top + 1, image.shape[0] - 1))
    across, down = np.float32(x - left), np.float32(y - top)
    a, b = np.float32(image[top, left, channel]), np.float32(image[top, right, channel])
    c, d = np.float32(image[bottom, left, channel]), np.float32(image[bottom, right, channel])
    upper, lower = a + across * (b - a), c + across * (d - c)
    return upper + down * (lower - upper)


@kernel(nogil=False, fastmath=True)
def draw_scene(
    canvas: FloatArray, pixels: NDArray[np.uint8], to_source: Matrix, beyond: NDArray[np.uint8]
) -> None:
    """Fill a (3, H, W) canvas from a frame, and past its border from `beyond`, tiled."""
    height, width = pixels.shape[:2]
    a, b, c, d, e, f = to_source.ravel()
    for i in range(canvas.shape[1]):
        for j in range(canvas.shape[2]):
            x, y = a * (j + 0.5) + b * (i + 0.5) + c, d * (j + 0.5) + e * (i + 0.5) + f
            if 0 <= x < width and 0 <= y < height:
                u, v = max(x - 0.5, 0.0), max(y - 0.5, 0.0)
                blue, green, red = _mix(pixels, u, v, 0), _mix(pixels, u, v, 1), _mix(pixels, u, v, 2)
            else:
                row, column = np.uint32(i) % np.uint32(len(beyond)), np.uint32(j) % np.uint32(beyond.shape[1])
                blue, green = np.float32(beyond[row, column, 0]), np.float32(beyond[row, column, 1])
                red = np.float32(beyond[row, column, 2])
            canvas[0, i, j], canvas[1, i, j], canvas[2, i, j] = blue, green, red


@kernel(nogil=False, fastmath=True)
def draw_cutout(
    canvas: FloatArray, cover: FloatArray, cutout: Cutout, to_source: Matrix, bend: Matrix, tint: Matrix
) -> tuple[float, float, float, float]:
    """Paste a cut-out, noting in `cover` what it hides. Gives its centre and size, off the canvas included.

    `bend` is an amplitude (in box sides) and a phase for each axis; `tint` is a 3×4 colour map.
    """
    pixels, box = cutout.pixels, cutout.box
    mask = cutout.mask.reshape(cutout.mask.shape[0], cutout.mask.shape[1], 1)
    a, b, c, d, e, f = to_source.ravel()
    area = a * e - b * d
    x, y = box.x + box.w / 2 - c, box.y + box.h / 2 - f
    cx, cy = (e * x - b * y) / area, (a * y - d * x) / area
    reach = (0.5 + max(abs(bend[0, 0]), abs(bend[1, 0]))) / abs(area)
    half_w, half_h = reach * (abs(e) * box.w + abs(b) * box.h), reach * (abs(d) * box.w + abs(a) * box.h)
    left, right = int(cx - half_w) - 1, int(cx + half_w) + 2
    shifts = bend[1, 0] * box.h * np.sin(np.arange(right - left) * 2.5 / half_w + bend[1, 1])
    x0, y0, x1, y1 = 1e9, 1e9, -1e9, -1e9
    for i in range(int(cy - half_h) - 1, int(cy + half_h) + 2):
        shift = bend[0, 0] * box.w * math.sin((i - cy) * 2.5 / half_h + bend[0, 1])
        for j in range(left, right):
            x = a * (j + 0.5) + b * (i + 0.5) + c + shift
            y = d * (j + 0.5) + e * (i + 0.5) + f + shifts[j - left]
            u, v = (x - box.x) / box.w, (y - box.y) / box.h
            if not (0 <= u <= 1 and 0 <= v <= 1):
                continue
            alpha = _mix(mask, u * (mask.shape[1] - 1), v * (mask.shape[0] - 1), 0)
            if alpha > 0.4:
                x0, y0, x1, y1 = min(x0, j), min(y0, i), max(x1, j + 1), max(y1, i + 1)
            if alpha > 0 and 0 <= i < canvas.shape[1] and 0 <= j < canvas.shape[2]:
                p, q = min(max(x - 0.5, 0), pixels.shape[1] - 1), min(max(y - 0.5, 0), pixels.shape[0] - 1)
                blue, green, red = _mix(pixels, p, q, 0), _mix(pixels, p, q, 1), _mix(pixels, p, q, 2)
                for k in range(3):
                    value = tint[k, 0] * blue + tint[k, 1] * green + tint[k, 2] * red + tint[k, 3]
                    canvas[k, i, j] += alpha * (value - canvas[k, i, j])
                cover[i, j] = max(cover[i, j], alpha)
    if x1 < x0:
        return cx, cy, half_w, half_h
    return (x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0


@kernel(nogil=False, fastmath=True)
def blurred(canvas: FloatArray, dx: float, dy: float) -> FloatArray:
    """Smear along a line of (dx, dy) pixels."""
    flat = canvas.ravel()
    out = np.zeros_like(flat)
    taps = 2 * max(round(max(abs(dx), abs(dy)) / 3), 1) + 1
    for tap in range(taps):
        along = tap / (taps - 1) - 0.5
        # A shift of the flat array wraps a few border pixels, which is harmless and vectorises.
        shift = (round(along * dy) * canvas.shape[2] + round(along * dx)) % len(flat)
        for part, source in (
            (out[: len(flat) - shift], flat[shift:]),
            (out[len(flat) - shift :], flat[:shift]),
        ):
            for k in range(len(part)):
                part[k] += source[k] * np.float32(1 / taps)
    return out.reshape(canvas.shape)


@kernel(nogil=False, fastmath=True)
def relight(canvas: FloatArray, tint: Matrix, noise: FloatArray, level: float, out: FloatArray) -> None:
    """Apply a 3×4 colour map, and add `level` times the flat `noise`."""
    blue, green, red = canvas[0].ravel(), canvas[1].ravel(), canvas[2].ravel()
    for k in range(3):
        a, b, c, d = tint[k].astype(np.float32)
        plane = out[k].ravel()
        for i in range(len(plane)):
            value = a * blue[i] + b * green[i] + c * red[i] + d + np.float32(level) * noise[i]
            plane[i] = min(max(value, np.float32(0)), np.float32(255))
