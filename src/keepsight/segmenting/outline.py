"""From the decoder's coarse logits over a window to a box, and to a mask in the frame's pixels."""

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from PIL import Image
from scipy import ndimage

from keepsight.box import Box
from keepsight.core.crop import crop
from keepsight.core.frames import FloatArray, Frame
from keepsight.core.masks import PackedMask
from keepsight.core.prompts import Point

ZOOM = 4  # crop pixels to a logit
SPECK = 0.02  # of the largest part's area
MARGIN = 1.0  # of the logits, by which `stability` moves the threshold


class Outline:
    def __init__(self, window: Box, logits: FloatArray) -> None:
        self.window, self.logits = window, logits

    @cached_property
    def enlarged(self) -> FloatArray:
        """The logits at the crop's size."""
        side = ZOOM * len(self.logits)
        return np.asarray(Image.fromarray(self.logits).resize((side, side), Image.Resampling.BILINEAR))

    @cached_property
    def box(self) -> Box | None:
        """None if the mask is empty."""
        inside = self.enlarged > 0
        rows, columns = np.flatnonzero(inside.any(1)), np.flatnonzero(inside.any(0))
        if not len(rows):
            return None
        (x, y, w, h), side = self.window, len(inside)
        left, top, right, bottom = (
            int(edge) / side for edge in (columns[0], rows[0], columns[-1] + 1, rows[-1] + 1)
        )
        return Box(x + left * w, y + top * h, (right - left) * w, (bottom - top) * h)

    @property
    def area(self) -> float:
        """In the frame's pixels."""
        return float((self.enlarged > 0).mean()) * self.window.w * self.window.h

    @property
    def stability(self) -> float:
        """The overlap of the masks at a stricter and at a laxer threshold."""
        return int((self.logits > MARGIN).sum()) / max(int((self.logits > -MARGIN).sum()), 1)

    @property
    def cut(self) -> bool:
        """Whether the mask reaches the window's edge, so that the object may go on beyond it."""
        return bool((self.logits[[0, -1]] > 0).any() or (self.logits[:, [0, -1]] > 0).any())

    def holds(self, point: Point) -> bool:
        (x, y, w, h) = self.window
        return x <= point[0] < x + w and y <= point[1] < y + h and bool(self.logits[self._cell(point)] > 0)

    def shifted(self, level: float) -> Outline:
        """With `level` for its threshold."""
        return Outline(self.window, self.logits - np.float32(level))

    def parts_at(self, points: Iterable[Point], level: float) -> Outline:
        """Only the parts, above `level`, that hold one of `points`."""
        logits = self.logits - np.float32(level)
        parts, _ = ndimage.label(logits > 0)
        kept = np.isin(parts, [parts[self._cell(point)] for point in points])
        return Outline(self.window, np.where(kept, logits, -np.abs(logits)))

    def without_specks(self) -> Outline:
        parts, _ = ndimage.label(self.logits > 0, np.ones((3, 3)))
        areas = np.bincount(parts.ravel())[1:]
        dropped = np.r_[False, areas < SPECK * areas.max(initial=0)]
        return Outline(self.window, np.where(dropped[parts], -self.logits, self.logits))

    def cut_to(self, box: Box) -> Outline:
        (x, y, w, h), middles = self.window, (np.arange(len(self.logits)) + 0.5) / len(self.logits)
        columns = np.abs(x + middles * w - box.centre[0]) <= box.w / 2
        rows = np.abs(y + middles * h - box.centre[1]) <= box.h / 2
        return Outline(self.window, np.where(np.outer(rows, columns), self.logits, -np.abs(self.logits)))

    def _cell(self, point: Point) -> tuple[int, int]:
        (x, y, w, h), cells = self.window, len(self.logits)
        row, column = np.clip([(point[1] - y) / h * cells, (point[0] - x) / w * cells], 0, cells - 1)
        return int(row), int(column)

    def mask(self, frame: Frame) -> PackedMask | None:
        if not self.box:
            return None
        (x, y, w, h), cells = self.window, len(self.logits)
        left, top = (
            max(math.floor(self.box.x) - 1, math.ceil(x), 0),
            max(math.floor(self.box.y) - 1, math.ceil(y), 0),
        )
        right = min(math.ceil(self.box.x + self.box.w) + 1, math.floor(x + w), frame.width)
        bottom = min(math.ceil(self.box.y + self.box.h) + 1, math.floor(y + h), frame.height)
        if right <= left or bottom <= top:
            return None
        part = np.clip(((left - x) / w, (top - y) / h, (right - x) / w, (bottom - y) / h), 0, 1) * cells
        logits = Image.fromarray(self.logits).resize(
            (right - left, bottom - top), Image.Resampling.BILINEAR, tuple(part)
        )
        return PackedMask.of(np.asarray(logits) > 0, (left, top), (frame.width, frame.height))


def in_window(mask: PackedMask, window: Box, side: int) -> FloatArray:
    """(side, side): `mask` as a crop of `window` shows it, from 0 to 1."""
    x, y = window.centre
    patch = Frame(mask.patch().view(np.uint8)[..., None], (0, 0, 0))
    return crop(patch, (x - mask.bounds[0], y - mask.bounds[1]), (window.w, window.h), (side, side), 0.0)[0]
