"""Where a filter should search next."""

from keepsight.core.frames import Frame

Point = tuple[float, float]

AGILITY = 0.6  # the newest step's share of the velocity
GLIDE = 0.9  # the share of the velocity that is left after a frame without the target


class Course:
    """The search runs `momentum` steps ahead of the target, and glides on while the target is hidden.

    With no momentum it stays where the target was last seen.
    """

    def __init__(self, place: Point, momentum: float) -> None:
        self._place, self._velocity, self._momentum = complex(*place), 0j, momentum

    def ahead(self) -> Point:
        place = self._place + self._momentum * self._velocity
        return place.real, place.imag

    def arrive(self, place: Point) -> None:
        if self._momentum:
            self._velocity += AGILITY * (complex(*place) - self._place - self._velocity)
        self._place = complex(*place)

    def glide(self, frame: Frame) -> None:
        self._velocity *= GLIDE
        place = self._place + self._velocity
        self._place = complex(*inside((place.real, place.imag), frame))


def inside(place: Point, frame: Frame) -> Point:
    return min(max(place[0], 0), frame.width), min(max(place[1], 0), frame.height)
