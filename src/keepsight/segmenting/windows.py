"""Where the segmenter looks."""

from keepsight.box import Box
from keepsight.core.frames import Frame

LEAST_SIDE = 32.0  # pixels; enlarging further shows only blur
SQUARENESS = 0.5  # how far a thin box's window is widened towards a square


def around(box: Box, context: float) -> Box:
    """A window of about `context` times the box. The tighter it is, the finer the mask."""
    w, h = (
        max(context * own ** (1 - SQUARENESS) * box.side**SQUARENESS, own * (1 + context) / 2, LEAST_SIDE)
        for own in box[2:]
    )
    return Box.from_centre(*box.centre, w, h)


def within(window: Box, frame: Frame) -> Box:
    """Moved into the frame, and cut to its size."""
    w, h = min(window.w, frame.width), min(window.h, frame.height)
    return Box(min(max(window.x, 0), frame.width - w), min(max(window.y, 0), frame.height - h), w, h)


def hull(a: Box, b: Box) -> Box:
    x, y = min(a.x, b.x), min(a.y, b.y)
    return Box(x, y, max(a.x + a.w, b.x + b.w) - x, max(a.y + a.h, b.y + b.h) - y)


def mapped(box: Box, old: Box, new: Box) -> Box:
    """What is to `new` as `box` is to `old`."""
    across, down = new.w / old.w, new.h / old.h
    return Box(new.x + (box.x - old.x) * across, new.y + (box.y - old.y) * down, box.w * across, box.h * down)


def visible(box: Box, frame: Frame) -> Box:
    """The part in the frame, and a pixel at least."""
    x, y = min(max(box.x, 0), frame.width - 1), min(max(box.y, 0), frame.height - 1)
    return Box(
        x, y, max(min(box.x + box.w, frame.width) - x, 1), max(min(box.y + box.h, frame.height) - y, 1)
    )
