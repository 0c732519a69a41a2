"""How the target has been moving."""

import copy
import math

from keepsight.adaptive.parameters import MOMENTUM
from keepsight.box import Box
from keepsight.core.frames import Frame
from keepsight.core.motion import MotionModel, inside

MIN_SIDE = 3.0


class Motion:
    def __init__(self, box: Box) -> None:
        self.box = box
        self.usual_innovation = 0.1  # the error of `expected`, in box sides
        self._model = MotionModel(box.centre, MOMENTUM)

    def copy(self) -> Motion:
        twin = Motion(self.box)
        twin.usual_innovation, twin._model = self.usual_innovation, copy.copy(self._model)
        return twin

    def expected(self) -> Box:
        (x, y, w, h), (right, down) = self.box, self._model.step()
        return Box(x + right, y + down, w, h)

    def move(self, box: Box, frame: Frame) -> None:
        box = bounded(box, frame)
        self.usual_innovation += 0.15 * (distance(self.expected(), box) - self.usual_innovation)
        self._model.update(box.centre)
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
