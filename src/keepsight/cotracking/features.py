"""One dense map of HOG and colour-name features for a whole window."""

from typing import Any

import numba
import numpy as np

from keepsight.core import kernels
from keepsight.core.frames import FloatArray

CELL = 4
SIGNED = 12
UNSIGNED = SIGNED // 2
COLOURS = 11
FIRST_COLOUR = SIGNED + UNSIGNED
# The last three are brightness, local contrast and edge strength, which grey video depends on.
# 32 in all, so that a cell fills whole vector registers.
CHANNELS = FIRST_COLOUR + COLOURS + 3

# Normalised gradients are cut off here, so that one strong edge cannot outweigh a cell.
CLIP = 0.5
# A cell's summed gradient below this is mostly noise, and is not amplified.
NOISE = 50.0
BRIGHTNESS_WEIGHT, CONTRAST_WEIGHT, EDGE_WEIGHT = 0.6, 0.3, 0.2

# Casts for this package's kernels. With unsigned indices numba drops its test for negative ones, which
# would keep the loops from vectorising.
uint64: Any = numba.uint64
int32: Any = numba.int32
f32: Any = numba.float32
kernel = kernels.kernel(fastmath=True, error_model="numpy")


@kernel
def _gradient_row(patch: FloatArray, y: int, strength: FloatArray, angle: FloatArray) -> None:
    """Fill in row y's gradients, from the steepest colour channel. Angles count bins."""
    height, width = patch.shape[1:]
    above, below = uint64(max(y - 1, 0)), uint64(min(y + 1, height - 1))
    row = uint64(y)
    for step in range(width - 2):
        left, x, right = uint64(step), uint64(step + 1), uint64(step + 2)
        dx = dy = energy = f32(0)
        for channel in range(3):
            across = patch[channel, row, right] - patch[channel, row, left]
            down = patch[channel, below, x] - patch[channel, above, x]
            squared = across * across + down * down
            dx = across if squared > energy else dx
            dy = down if squared > energy else dy
            energy = max(energy, squared)
        # A polynomial arctangent, good to 0.3 degrees, because the library's does not vectorise.
        ratio = min(abs(dx), abs(dy)) / (max(abs(dx), abs(dy)) + f32(1e-6))
        turn = ratio * (f32(0.125) + f32(0.04345) * (f32(1) - ratio))
        turn = f32(0.25) - turn if abs(dy) > abs(dx) else turn
        turn = f32(0.5) - turn if dx < 0 else turn
        turn = f32(1) - turn if dy < 0 else turn
        strength[x] = np.sqrt(energy)
        angle[x] = turn * f32(SIGNED)


@kernel
def _orientations(patch: FloatArray) -> FloatArray:
    """Histogram gradients into cells, interpolating in x, y and angle: (rows, columns, SIGNED)."""
    height, width = patch.shape[1:]
    rows, columns = height // CELL, width // CELL
    slots = 16  # SIGNED, two more for angles that wrap, and padding
    strength, angle = np.zeros(width, np.float32), np.zeros(width, np.float32)
    # Rows are shared out first, so that neighbouring pixels never wait for the same counter.
    strips = np.zeros((rows + 2, width * slots), np.float32)
    for y in range(height):
        _gradient_row(patch, y, strength, angle)
        upper = uint64((y + CELL // 2) // CELL)
        lower = upper + uint64(1)
        share = f32(((y + CELL // 2) % CELL + 0.5) / CELL)
        for x in range(width):
            whole = int32(angle[x])
            second = strength[x] * (angle[x] - f32(whole))
            first = strength[x] - second
            slot = uint64(x * slots + whole)
            strips[upper, slot] += first - first * share
            strips[upper, slot + uint64(1)] += second - second * share
            strips[lower, slot] += first * share
            strips[lower, slot + uint64(1)] += second * share
    cells = np.empty((rows, columns, SIGNED), np.float32)
    padded = np.zeros((width + CELL) * slots, np.float32)
    blurred = np.empty(width * slots, np.float32)
    # Then columns, by a triangular blur that is read at each cell's centre.
    for row in range(rows):
        for i in range(width * slots):
            padded[uint64(i + CELL // 2 * slots)] = strips[row + 1, i]
        for i in range((width - CELL + 1) * slots):
            total = f32(0)
            for tap in range(2 * CELL):
                total += f32(1 - abs(tap + 0.5 - CELL) / CELL) * padded[uint64(i + tap * slots)]
            blurred[i] = total
        for column in range(columns):
            start = column * CELL * slots
            for orientation in range(SIGNED):
                cells[row, column, orientation] = blurred[uint64(start + orientation)]
            cells[row, column, 0] += blurred[uint64(start + SIGNED)]
    return cells


@kernel
def _neighbourhood(plane: FloatArray) -> FloatArray:
    """Average each cell with its eight neighbours, by binomial weights."""
    rows, columns = plane.shape
    smooth = np.empty_like(plane)
    tall = np.empty(columns + 2, np.float32)
    for row in range(rows):
        above, below = max(row - 1, 0), min(row + 1, rows - 1)
        for column in range(columns):
            tall[column + 1] = plane[above, column] + f32(2) * plane[row, column] + plane[below, column]
        tall[0], tall[columns + 1] = tall[1], tall[columns]
        for column in range(columns):
            smooth[row, column] = (tall[column] + f32(2) * tall[column + 1] + tall[column + 2]) / f32(16)
    return smooth


@kernel
def _add_colours(patch: FloatArray, table: FloatArray, features: FloatArray) -> FloatArray:
    """Add each cell's mean colour names to the map, and return its brightness from 0 to 1."""
    rows, columns = features.shape[:2]
    brightness = np.zeros((rows, columns), np.float32)
    entries = np.empty((2, 2 * columns), np.uint32)
    sums = np.empty((2, 2 * columns), np.float32)
    # Blocks of 2x2 pixels are named, not pixels: a quarter of the look-ups, and less noise.
    for row in range(rows):
        for half in range(2):
            y = uint64(row * CELL + 2 * half)
            for block in range(2 * columns):
                x, one = uint64(2 * block), uint64(1)
                entry, total = int32(0), f32(0)
                for channel in range(3):
                    value = patch[channel, y, x] + patch[channel, y, x + one]
                    value += patch[channel, y + one, x] + patch[channel, y + one, x + one]
                    entry = entry * 32 + min(max(int32(value * f32(1 / 32)), 0), 31)
                    total += value
                entries[half, block], sums[half, block] = entry, total
        for column in range(columns):
            left, right = uint64(2 * column), uint64(2 * column + 1)
            a, b, c, d = entries[0, left], entries[0, right], entries[1, left], entries[1, right]
            for name in range(COLOURS):
                total = table[a, name] + table[b, name] + table[c, name] + table[d, name]
                features[row, column, FIRST_COLOUR + name] = total * f32(0.25)
            total = sums[0, left] + sums[0, right] + sums[1, left] + sums[1, right]
            brightness[row, column] = total * f32(1 / (3 * 255 * CELL * CELL))
    return brightness


@kernel
def dense_map(patch: FloatArray, table: FloatArray, offset: FloatArray) -> FloatArray:
    """Describe a (3, H, W) BGR patch as (H / CELL, W / CELL, CHANNELS), less `offset` a channel."""
    cells = _orientations(patch)
    rows, columns = cells.shape[:2]
    features = np.empty((rows, columns, CHANNELS), np.float32)
    brightness = _add_colours(patch, table, features)
    energy = np.empty((rows, columns), np.float32)
    for row in range(rows):
        for column in range(columns):
            total = f32(0)
            for i in range(UNSIGNED):
                total += (cells[row, column, i] + cells[row, column, i + UNSIGNED]) ** 2
            energy[row, column] = total
    energy, surround = _neighbourhood(energy), _neighbourhood(brightness)
    for row in range(rows):
        for column in range(columns):
            gain = f32(1) / np.sqrt(energy[row, column] + f32(NOISE**2))
            edges = f32(0)
            for i in range(UNSIGNED):
                rising, falling = cells[row, column, i] * gain, cells[row, column, i + UNSIGNED] * gain
                either = min(rising + falling, f32(CLIP))
                features[row, column, i] = min(rising, f32(CLIP))
                features[row, column, i + UNSIGNED] = min(falling, f32(CLIP))
                features[row, column, i + SIGNED] = either
                edges += either
            step = (brightness[row, column] - surround[row, column]) * gain * f32(255 * CELL * CELL)
            features[row, column, CHANNELS - 3] = brightness[row, column] * f32(BRIGHTNESS_WEIGHT)
            features[row, column, CHANNELS - 2] = min(max(step, f32(-1)), f32(1)) * f32(CONTRAST_WEIGHT)
            features[row, column, CHANNELS - 1] = edges * f32(EDGE_WEIGHT)
            for channel in range(CHANNELS):
                features[row, column, channel] -= offset[channel]
    return features
