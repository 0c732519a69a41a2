"""How the target has been moving."""

import math

from keepsight.box import Box
from keepsight.core.frames import Frame
from keepsight.filters.course import inside

MIN_SIDE = 3.0
MOMENTUM = 0.5  # of the velocity that is expected to carry on; cameras shake, so not all


class Motion:
    def __init__(self, box: Box) -> None:
        self.box = box
        self.pace = 0.1  # the usual error of `expected`, in box sides
        self._velocity = 0.0, 0.0

    def expected(self) -> Box:
        (x, y, w, h), (vx, vy) = self.box, self._velocity
        return Box(x + MOMENTUM * vx, y + MOMENTUM * vy, w, h)

    def move(self, box: Box, frame: Frame) -> None:
        box = bounded(box, frame)
        (old_x, old_y), (x, y), (vx, vy) = self.box.centre, box.centre, self._velocity
        self.pace += 0.15 * (distance(self.expected(), box) - self.pace)
        self._velocity = vx + 0.6 * (x - old_x - vx), vy + 0.6 * (y - old_y - vy)
        self.box = box


def distance(start: Box, end: Box) -> float:
    """Between centres, in sides of `start`."""
    return math.dist(start.centre, end.centre) / start.side


def bounded(box: Box, frame: Frame) -> Box:
    """With its centre in the frame, and a size that can be tracked."""
    w, h = max(min(box.w, 2 * frame.width), MIN_SIDE), max(min(box.h, 2 * frame.height), MIN_SIDE)
    return Box.from_centre(*inside(box.centre, frame), w, h)


def clearance(box: Box, frame: Frame) -> float:
    """From the box to the nearest border, in its sides. Negative when it sticks out."""
    return min(box.x, box.y, frame.width - box.x - box.w, frame.height - box.y - box.h) / box.side
