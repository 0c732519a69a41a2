"""Where a mask can be trusted to hold its object, it is covered in place of the box."""

import math

import numpy as np
from scipy import ndimage

from keepsight.box import Box, overlaps
from keepsight.core.masks import PackedMask
from keepsight.hiding.edges import edges_of, intersection
from keepsight.hiding.tracks import Flags, Floats, Track
from keepsight.rendering.covering import Region

CONFIDENT = 0.8  # the least confidence of a row whose mask is trusted
FITTING = 0.6  # the least overlap of its box and its mask's
#: The least share of its box that a mask fills, over the usual share. Less, and it has lost a part.
WHOLE = 0.7
CELLS = 96  # along the longer side of the grid that a cover is painted by


def trusted(track: Track, sure: Flags, picture: Floats, reach: int) -> Flags:
    """The `sure` frames whose masks fit their boxes, as do those within `reach` frames."""
    bounds, areas = np.full((len(track), 4), np.nan), np.zeros(len(track))
    for index, mask in track.masks.items():
        bounds[index], areas[index] = mask.bounds, np.count_nonzero(mask.patch())
    shown = intersection(edges_of(track.boxes), picture)
    shown[:, 2:] -= shown[:, :2]
    good = sure & (track.confidence >= CONFIDENT) & (overlaps(bounds, shown) >= FITTING)
    if good.any():
        shares = areas / np.maximum(shown[:, 2:].prod(1), 1)
        good &= shares >= WHOLE * np.median(shares[good])
    return ndimage.binary_erosion(good, np.ones(2 * reach + 1), border_value=1)


def outline(track: Track, index: int, margin: float) -> Region:
    """The mask with `margin` of the box's side around it.

    The masks of the frames before and after are laid over it, each moved with its box: a part that flickers
    out for one frame stays covered.
    """
    box = Box(*track.boxes[index].tolist())
    near = [other for other in (index - 1, index, index + 1) if other in track.masks]
    shifts = [np.subtract(box.centre, Box(*track.boxes[other]).centre) for other in near]
    placed = [
        (track.masks[other], np.rint(shift).astype(int)) for other, shift in zip(near, shifts, strict=True)
    ]
    room = margin * box.side
    low = np.min([mask.bounds[:2] + shift for mask, shift in placed], 0) - math.ceil(room)
    high = np.max(
        [np.add(mask.bounds[:2], mask.bounds[2:]) + shift for mask, shift in placed], 0
    ) + math.ceil(room)
    cell = math.ceil((high - low).max() / CELLS)
    columns, rows = -((low - high) // cell)
    pixels = np.zeros((rows * cell, columns * cell), bool)
    for mask, shift in placed:
        _lay(mask, pixels, *(mask.bounds[:2] + shift - low))
    cells = pixels.reshape(rows, cell, columns, cell).any((1, 3))
    left, top = low.tolist()
    grown = ndimage.distance_transform_edt(~cells) <= math.ceil(room / cell)
    return Region(left, top, left + int(columns) * cell, top + int(rows) * cell, grown)


def _lay(mask: PackedMask, pixels: Flags, x: int, y: int) -> None:
    pixels[y : y + mask.bounds[3], x : x + mask.bounds[2]] |= mask.patch()
