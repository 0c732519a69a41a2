"""What a user may say of an object at its start: a box, clicks or a mask."""

from typing import Any

import numpy as np

from keepsight.box import Box, as_box
from keepsight.core.errors import KeepsightError
from keepsight.core.masks import PackedMask, as_mask

type Point = tuple[float, float]

MAX_POINTS = 64


class Prompt(Box):
    """Clicks or a mask. It is a box too, so that it goes wherever a first box does.

    Unless it is `boxed`, that box only bounds its points, until a segmenter has found the object.
    """

    points: tuple[Point, ...] = ()  # on the object
    avoid: tuple[Point, ...] = ()  # off it
    mask: PackedMask | None = None
    boxed: bool = True

    @classmethod
    def of_mask(cls, mask: PackedMask, box: Box | None = None) -> Prompt:
        prompt = cls(*(box or mask.box))
        prompt.mask = mask
        return prompt

    def __repr__(self) -> str:
        return f"Prompt({tuple(self)}, {vars(self)})"


def as_prompt(
    width: int, height: int, box: Any = None, points: Any = None, avoid: Any = None, mask: Any = None
) -> Box:
    """Check a user's start against the size of its frame. A box alone stays a plain `Box`."""
    if isinstance(box, Prompt):
        points, avoid, mask, box = box.points, box.avoid, box.mask, box if box.boxed else None
    given = None if box is None else as_box(box, width, height)
    on, off = _as_points(points, width, height), _as_points(avoid, width, height)
    if mask is not None:
        if on or off:
            raise KeepsightError("Give points or a mask, not both.")
        return Prompt.of_mask(as_mask(mask, width, height), given)
    if not given and not on:
        raise KeepsightError("The box is None. Give one (x, y, w, h), points on the object, or a mask.")
    if given and not on and not off:
        return given
    prompt = Prompt(*(given or (*np.min(on, 0).tolist(), *(np.ptp(on, 0) + 1).tolist())))
    prompt.points, prompt.avoid, prompt.boxed = on, off, given is not None
    return prompt


def _as_points(value: Any, width: int, height: int) -> tuple[Point, ...]:
    try:
        array = np.atleast_2d(np.asarray(() if value is None else value, np.float64))
        points = tuple((float(x), float(y)) for x, y in array.tolist()) if array.size else ()
    except TypeError, ValueError:
        raise KeepsightError(f"Points are pairs of numbers, [(x, y), ...], not {value!r:.80}.") from None
    if len(points) > MAX_POINTS:
        raise KeepsightError(f"There are {len(points)} points, and the limit is {MAX_POINTS} an object.")
    for x, y in points:
        if not (0 <= x < width and 0 <= y < height):
            raise KeepsightError(f"The point ({x:g}, {y:g}) is outside the frame, which is {width}x{height}.")
        if 0 < x < 1 and 0 < y < 1 and min(width, height) > 1:
            raise KeepsightError(
                f"The point ({x:g}, {y:g}) looks like fractions: "
                f"multiply x by the frame's width, {width}, and y by its height, {height}."
            )
    return points
