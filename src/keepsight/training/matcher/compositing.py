"""Drawing training crops: warped footage, cut-outs, blur and lighting."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from keepsight.box import Box
from keepsight.core.frames import FloatArray
from keepsight.core.kernels import kernel

type Matrix = NDArray[np.float64]
type Pixels = NDArray[np.uint8]


class Cutout(NamedTuple):
    """A part of a frame. `mask` spans `box`, from 0 to 255."""

    pixels: Pixels
    box: Box
    mask: Pixels


class Warp(NamedTuple):
    """From a canvas to a source: sine waves move each point, and then an affine map takes it there.

    `waves` has an amplitude in pixels, a frequency and a phase for: x by row, x by column, y by column, and
    y by row. The first and third bend a shape; the others change its proportions, as a turn in depth does.
    """

    affine: Matrix  # (2, 3)
    waves: Matrix  # (4, 3)


def placement(
    source: Box, centre: tuple[float, float], size: tuple[float, float], angle: float, mirror: bool
) -> Matrix:
    """The 2×3 map from canvas to source that shows `source` at `centre` and `size`, turned by `angle`."""
    cos, sin = math.cos(angle), math.sin(angle)
    x_step, y_step = source.w / size[0] * (-1 if mirror else 1), source.h / size[1]
    a, b, c, d = cos * x_step, sin * x_step, -sin * y_step, cos * y_step
    x, y = source.centre
    return np.array([[a, b, x - a * centre[0] - b * centre[1]], [c, d, y - c * centre[0] - d * centre[1]]])


@kernel(fastmath=True)
def _terms(warp: Warp, left: int, right: int, top: int, bottom: int) -> tuple[FloatArray, FloatArray]:
    """The source's (x, y) of a canvas pixel is the sum of a term for its column and one for its row."""
    (a, b, c), (d, e, f), waves = warp.affine[0], warp.affine[1], warp.waves
    columns, rows = np.empty((right - left, 2), np.float32), np.empty((bottom - top, 2), np.float32)
    for j in range(left, right):
        x = j + 0.5 + waves[1, 0] * math.sin(waves[1, 1] * j + waves[1, 2])
        y = waves[2, 0] * math.sin(waves[2, 1] * j + waves[2, 2])
        columns[j - left, 0], columns[j - left, 1] = a * x + b * y + c, d * x + e * y + f
    for i in range(top, bottom):
        x = waves[0, 0] * math.sin(waves[0, 1] * i + waves[0, 2])
        y = i + 0.5 + waves[3, 0] * math.sin(waves[3, 1] * i + waves[3, 2])
        rows[i - top, 0], rows[i - top, 1] = a * x + b * y, d * x + e * y
    return columns, rows


@kernel(fastmath=True, inline="always")
def _bilinear(image: Pixels, x: np.float32, y: np.float32, channel: int) -> np.float32:
    """At a place in continuous coordinates, where pixel i covers [i, i + 1). The border repeats."""
    zero, half = np.float32(0), np.float32(0.5)
    x, y = (
        min(max(x - half, zero), np.float32(image.shape[1] - 1)),
        min(max(y - half, zero), np.float32(len(image) - 1)),
    )
    left, top = np.uint32(x), np.uint32(y)
    right, bottom = np.uint32(min(left + 1, image.shape[1] - 1)), np.uint32(min(top + 1, image.shape[0] - 1))
    across, down = x - np.float32(left), y - np.float32(top)
    a, b = np.float32(image[top, left, channel]), np.float32(image[top, right, channel])
    c, d = np.float32(image[bottom, left, channel]), np.float32(image[bottom, right, channel])
    upper, lower = a + across * (b - a), c + across * (d - c)
    return upper + down * (lower - upper)


@kernel(fastmath=True)
def draw_scene(canvas: FloatArray, pixels: Pixels, warp: Warp, beyond: Pixels) -> None:
    """Fill a (3, H, W) canvas from a frame, and past its border from `beyond`, tiled."""
    height, width = pixels.shape[:2]
    columns, rows = _terms(warp, 0, canvas.shape[2], 0, canvas.shape[1])
    for i in range(len(rows)):
        for j in range(len(columns)):
            x, y = rows[i, 0] + columns[j, 0], rows[i, 1] + columns[j, 1]
            if 0 <= x < width and 0 <= y < height:
                blue, green, red = (
                    _bilinear(pixels, x, y, 0),
                    _bilinear(pixels, x, y, 1),
                    _bilinear(pixels, x, y, 2),
                )
            else:
                row, column = np.uint32(i) % np.uint32(len(beyond)), np.uint32(j) % np.uint32(beyond.shape[1])
                blue, green = np.float32(beyond[row, column, 0]), np.float32(beyond[row, column, 1])
                red = np.float32(beyond[row, column, 2])
            canvas[0, i, j], canvas[1, i, j], canvas[2, i, j] = blue, green, red


@kernel(fastmath=True)
def draw_cutout(
    canvas: FloatArray, cover: FloatArray, cutout: Cutout, warp: Warp, colour_map: Matrix, opacity: float
) -> tuple[float, float, float, float]:
    """Paste a cut-out, noting in `cover` what it hides. Gives its centre and size, off the canvas included.

    With no `opacity` it only measures.
    """
    pixels, box, tint = cutout.pixels, cutout.box, colour_map.astype(np.float32)
    mask = cutout.mask.reshape(cutout.mask.shape[0], cutout.mask.shape[1], 1)
    (a, b, c), (d, e, f) = warp.affine[0], warp.affine[1]
    area = a * e - b * d
    dx, dy = box.x + box.w / 2 - c, box.y + box.h / 2 - f
    cx, cy = (e * dx - b * dy) / area, (a * dy - d * dx) / area
    half_w = (abs(e) * box.w + abs(b) * box.h) / abs(2 * area) + np.abs(warp.waves[:2, 0]).sum()
    half_h = (abs(d) * box.w + abs(a) * box.h) / abs(2 * area) + np.abs(warp.waves[2:, 0]).sum()
    left, right, top, bottom = (
        int(cx - half_w) - 1,
        int(cx + half_w) + 2,
        int(cy - half_h) - 1,
        int(cy + half_h) + 2,
    )
    columns, rows = _terms(warp, left, right, top, bottom)
    x0, y0, x1, y1 = right, bottom, left, top
    for i in range(top, bottom):
        for j in range(left, right):
            x, y = rows[i - top, 0] + columns[j - left, 0], rows[i - top, 1] + columns[j - left, 1]
            u, v = (x - box.x) / box.w, (y - box.y) / box.h
            if not (0 <= u <= 1 and 0 <= v <= 1):
                continue
            alpha = _bilinear(mask, np.float32(u * mask.shape[1]), np.float32(v * len(mask)), 0) / np.float32(
                255
            )
            if alpha > 0.3:
                x0, y0, x1, y1 = min(x0, j), min(y0, i), max(x1, j + 1), max(y1, i + 1)
            if alpha > 0 and 0 <= i < canvas.shape[1] and 0 <= j < canvas.shape[2]:
                cover[i, j] = max(cover[i, j], alpha)
                if opacity:
                    blue, green, red = (
                        _bilinear(pixels, x, y, 0),
                        _bilinear(pixels, x, y, 1),
                        _bilinear(pixels, x, y, 2),
                    )
                    for k in range(3):
                        value = tint[k, 0] * blue + tint[k, 1] * green + tint[k, 2] * red + tint[k, 3]
                        canvas[k, i, j] += np.float32(opacity) * alpha * (value - canvas[k, i, j])
    if x1 <= x0:
        return cx, cy, half_w, half_h
    return (x0 + x1) / 2, (y0 + y1) / 2, max(x1 - x0, 4.0), max(y1 - y0, 4.0)


@kernel(fastmath=True)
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


@kernel(fastmath=True)
def relight(canvas: FloatArray, colour_map: Matrix, noise: FloatArray, level: float, out: FloatArray) -> None:
    """Apply a 3×4 colour map, and add `level` times the flat `noise`."""
    blue, green, red = canvas[0].ravel(), canvas[1].ravel(), canvas[2].ravel()
    for k in range(3):
        a, b, c, d = colour_map[k].astype(np.float32)
        plane = out[k].ravel()
        for i in range(len(plane)):
            value = a * blue[i] + b * green[i] + c * red[i] + d + np.float32(level) * noise[i]
            plane[i] = min(max(value, np.float32(0)), np.float32(255))


@kernel(fastmath=True)
def shade(canvas: FloatArray, ramp: tuple[float, float, float], depth: float) -> None:
    """Change the light by the share `depth`, as the plane `ramp` over (x, y, 1) goes from 0 to 1."""
    across, one, strength = np.float32(ramp[0]), np.float32(1), np.float32(depth)
    for plane in range(3):
        for i in range(canvas.shape[1]):
            row, start = canvas[plane, i], np.float32(ramp[1] * i + ramp[2])
            for j in range(len(row)):
                row[j] *= one + strength * min(max(across * np.float32(j) + start, np.float32(0)), one)
