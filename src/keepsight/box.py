"""Boxes: floats, 0-based, `x, y, w, h`. Pixel i covers [i, i + 1)."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from keepsight.core.errors import KeepsightError


class Box(NamedTuple):
    x: float
    y: float
    w: float
    h: float

    @classmethod
    def from_centre(cls, cx: float, cy: float, w: float, h: float) -> Box:
        return cls(float(cx - w / 2), float(cy - h / 2), float(w), float(h))

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.w / 2, self.y + self.h / 2

    @property
    def side(self) -> float:
        """The side of a square of the same area."""
        return math.sqrt(self.w * self.h)


def overlaps(a: ArrayLike, b: ArrayLike) -> NDArray[np.float64]:
    """Intersection over union of (..., 4) boxes, with broadcasting. 0 where a box is NaN or empty."""
    a, b = np.asarray(a, np.float64), np.asarray(b, np.float64)
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = np.maximum(sides, 0).prod(-1)
    union = a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - shared
    return np.minimum(np.divide(shared, union, out=np.zeros_like(shared), where=union > 0), 1.0)


def overlap(a: Box, b: Box) -> float:
    """`overlaps` for one pair, without NumPy's overhead: trackers call it on every frame."""
    w = min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0])
    h = min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1])
    union = a[2] * a[3] + b[2] * b[3] - w * h
    return min(w * h / union, 1.0) if w > 0 and h > 0 and union > 0 else 0.0


def shared_area(a: Box, b: Box) -> float:
    iou = overlap(a, b)
    return iou / (1 + iou) * (a.w * a.h + b.w * b.h)


def as_box(value: Any, width: int, height: int) -> Box:
    """Check a user's box against the size of its frame."""
    try:
        box = Box(*map(float, np.asarray(value, np.float64).reshape(4)))
    except TypeError, ValueError:
        raise KeepsightError(f"A box is four numbers, x, y, w, h, not {value!r}.") from None
    if problem := _problem(box, width, height):
        numbers = ", ".join(f"{number:g}" for number in box)
        hint = _hint(box, width, height)
        raise KeepsightError(f"The box ({numbers}) {problem}; the frame is {width}x{height}.{hint}")
    return box


def _problem(box: Box, width: int, height: int) -> str:
    if not all(map(math.isfinite, box)):
        return "has a value that is not a finite number"
    if box.w <= 0 or box.h <= 0:
        return "needs a positive width and height"
    if min(box.w, box.h) < 1 or _looks_like_fractions(box):
        return "is too small to track"
    if box.x >= width or box.y >= height or box.x + box.w <= 0 or box.y + box.h <= 0:
        return "lies wholly outside the frame"
    if box.w > 2 * width or box.h > 2 * height:
        return "is more than twice the frame's width or height"
    return ""


def _looks_like_fractions(box: Box) -> bool:
    return all(0 <= number <= 1 for number in box) and box.w > 0 and box.h > 0


def _hint(box: Box, width: int, height: int) -> str:
    if _looks_like_fractions(box):
        return " It looks like fractions: multiply x and w by the frame's width, y and h by its height."
    if box.w > box.x > 0 and box.h > box.y > 0 and box.w - box.x <= 2 * width and box.h - box.y <= 2 * height:
        return " It looks like corners (x1, y1, x2, y2): give x1, y1, x2 - x1, y2 - y1."
    return ""
