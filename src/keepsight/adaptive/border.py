"""Telling when most of the target is past the frame's border. The matcher would follow the last sliver."""

from keepsight.box import Box
from keepsight.core.frames import Frame

LEAST_SHOWN = 0.3  # half a face can still be recognised, and must be tracked
TOUCHING = 0.04  # in box sides


class Border:
    """Judges how much shows by the box's shape, against its shape when last clear of the border."""

    def __init__(self, box: Box, frame: Frame) -> None:
        self._shapes = [_shape(box, frame, axis) for axis in (0, 1)]

    def note(self, box: Box, frame: Frame, rate: float) -> None:
        for axis in (0, 1):
            if not _touches(box, frame, axis):
                self._shapes[axis] += rate * (_shape(box, frame, axis) - self._shapes[axis])

    def hides(self, box: Box, frame: Frame) -> bool:
        return any(
            _touches(box, frame, axis) == 1 and _shape(box, frame, axis) < LEAST_SHOWN * self._shapes[axis]
            for axis in (0, 1)
        )


def _touches(box: Box, frame: Frame, axis: int) -> int:
    """How many of the two borders along `axis`."""
    margin, limit = TOUCHING * box.side, (frame.width, frame.height)[axis]
    return (box[axis] < margin) + (box[axis] + box[axis + 2] > limit - margin)


def _shape(box: Box, frame: Frame, axis: int) -> float:
    """The length that shows along `axis`, over the length across it."""
    limit = (frame.width, frame.height)[axis]
    return (min(box[axis] + box[axis + 2], limit) - max(box[axis], 0)) / box[3 - axis]
