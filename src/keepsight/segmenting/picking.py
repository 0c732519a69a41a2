"""An object's first mask, from a box or from clicks. All later masks rest on it, so it gets large crops."""

import math

import numpy as np

from keepsight.box import Box
from keepsight.core.frames import Frame
from keepsight.core.masks import PackedMask
from keepsight.core.prompts import Point, Prompt
from keepsight.segmenting.outline import Outline
from keepsight.segmenting.segmenter import CLEAR, WHOLE, Label, Reading, Segmenter, corners
from keepsight.segmenting.windows import around, visible, within

type Clicks = list[tuple[Point, Label]]

BOX_CONTEXT, CLICK_CONTEXT = 1.4, 1.6
SLACK = 0.04  # of a box's sides, by which its mask may reach past it
# In a box of fewer pixels a side, or at a quality lower by more, the model's whole takes in the background.
DETAILED, NEARLY = 64, 0.08
LEAST_FILL = 0.05  # of a box's area; a smaller mask is of something else
# A click's mask is often a part, but the logits over the rest of the object stand out from the background.
LAX, ROUNDS = -2.0, 2
DOUBTED, CERTAIN = 0.3, 0.9  # qualities: of the whole, and of another reading that then wins
SPANNING = 0.9  # of the view's width: what is wider is taken for ground
NEAR = 0.2  # of the frame's side: the window in which a small object is looked for
SMALL, CLEARLY = 0.4, 0.7  # the most of that window's side that it spans, and the least quality
LOOSELY = 0.5  # of that side: on the wide view, a small object's whole takes in some of its surroundings


def pick(segmenter: Segmenter, frame: Frame, start: Box) -> PackedMask:
    """Never empty: where the model finds nothing, the mask is the box, or a patch at the clicks."""
    clicks: Clicks = []
    if isinstance(start, Prompt):
        clicks = [(point, Label.ON) for point in start.points] + [(point, Label.OFF) for point in start.avoid]
    box = visible(start, frame)
    if isinstance(start, Prompt) and not start.boxed:
        return _from_clicks(segmenter, frame, box, clicks).mask(frame) or _solid(around(box, 1), frame)
    return in_box(segmenter, frame, box, clicks)


def sketch(segmenter: Segmenter, frame: Frame, point: Point) -> PackedMask | None:
    """What a click seems to mean, from the wide view alone, which is encoded before the click."""
    clicks = [(point, Label.ON)]
    readings = segmenter.prompt(segmenter.overview(frame), clicks)
    return _best(readings, clicks, not _is_ground(readings)).parts_at([point], 0).mask(frame)


def in_box(segmenter: Segmenter, frame: Frame, box: Box, clicks: Clicks | None = None) -> PackedMask:
    """The mask of what a box holds, or else of the box itself."""
    box = visible(box, frame)
    mask = _from_box(segmenter, frame, box, clicks or []).mask(frame)
    return mask if mask and mask.patch().sum() >= LEAST_FILL * box.w * box.h else _solid(box, frame)


def _from_box(segmenter: Segmenter, frame: Frame, box: Box, clicks: Clicks) -> Outline:
    view = segmenter.view(frame, around(box, BOX_CONTEXT))
    readings = segmenter.prompt(view, corners(box) + clicks)
    ranked = sorted(readings, key=lambda reading: -reading.quality)
    outlines = [reading.outline for reading in ranked]
    if box.side >= DETAILED and readings[WHOLE].quality > ranked[0].quality - NEARLY:
        # Each of the two tends to miss another part, such as the rider or the horse.
        both = np.maximum(readings[CLEAR].outline.logits, readings[WHOLE].outline.logits)
        outlines.insert(0, Outline(view.window, both))
    chosen = _obeying(outlines, clicks)
    return chosen.cut_to(Box.from_centre(*box.centre, box.w * (1 + 2 * SLACK), box.h * (1 + 2 * SLACK)))


def _from_clicks(segmenter: Segmenter, frame: Frame, bounds: Box, clicks: Clicks) -> Outline:
    """Find the whole object's box on a wide view, then outline it on a close one."""
    on = [point for point, label in clicks if label == Label.ON]
    view = segmenter.overview(frame)
    readings = segmenter.prompt(view, clicks)
    side = NEAR * math.sqrt(frame.width * frame.height)
    if max(bounds.w, bounds.h) < SMALL * side and _may_be_small(readings, side):
        near = segmenter.view(frame, within(Box.from_centre(*bounds.centre, side, side), frame))
        if _is_small((others := segmenter.prompt(near, clicks))[WHOLE], readings[WHOLE]):
            view, readings = near, others
    # Points to avoid say that a part is meant.
    grow = len(on) == len(clicks) and not _is_ground(readings)
    for _ in range(ROUNDS if grow else 0):
        box = _reach(_best(readings, clicks, grow), on, LAX) or bounds
        readings = segmenter.prompt(view, corners(box) + clicks)
    box = _reach(_best(readings, clicks, grow), on, LAX / 2 * grow) or bounds
    close = segmenter.view(frame, around(box, CLICK_CONTEXT))
    return _best(segmenter.prompt(close, corners(box) + clicks), clicks, grow).without_specks()


def _is_ground(readings: list[Reading]) -> bool:
    """If the object is whole already, the model offers its surroundings as the whole, with little faith."""
    whole, surest = readings[WHOLE], max(reading.quality for reading in readings)
    return whole.quality < DOUBTED and (surest > CERTAIN or whole.outline.cut or _spans(whole.outline))


def _may_be_small(readings: list[Reading], side: float) -> bool:
    """Whether the wide view gives nothing, the ground, or something small. A near view doubles the wait."""
    clear, whole = readings[CLEAR], readings[WHOLE].outline
    if not whole.box or whole.cut or whole.box.side < LOOSELY * side:
        return True
    return bool(clear.quality > CLEARLY and clear.outline.box and clear.outline.box.side < SMALL * side)


def _is_small(near: Reading, far: Reading) -> bool:
    """Whether the near view has a whole object so small that the far one misses it, or gives the ground."""
    box, sure = near.outline.box, near.quality > max(CLEARLY, 0 if far.outline.cut else far.quality)
    return bool(box and sure and box.side < SMALL * near.outline.window.side and not near.outline.cut)


def _best(readings: list[Reading], clicks: Clicks, whole: bool) -> Outline:
    ranked = [readings[WHOLE]] * whole + sorted(readings, key=lambda reading: -reading.quality)
    return _obeying([reading.outline for reading in ranked], clicks)


def _reach(outline: Outline, points: list[Point], level: float) -> Box | None:
    """The box of what joins the points at `level`, unless that has spilt over the ground."""
    lax = outline.parts_at(points, level)
    return (outline.parts_at(points, 0) if _spans(lax) else lax).box


def _spans(outline: Outline) -> bool:
    return bool(outline.box and outline.box.w > SPANNING * outline.window.w)


def _obeying(outlines: list[Outline], clicks: Clicks) -> Outline:
    """The first of those that agree with the most clicks."""
    return max(outlines, key=lambda one: sum(one.holds(point) == label for point, label in clicks))


def _solid(box: Box, frame: Frame) -> PackedMask:
    x, y, w, h = map(int, visible(box, frame))
    mask = PackedMask.of(np.ones((h, w), bool), (x, y), (frame.width, frame.height))
    assert mask
    return mask
