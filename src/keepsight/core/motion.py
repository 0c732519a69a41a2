"""Where to search next: a constant-velocity model of the target's centre."""

from keepsight.core.frames import Frame

type Point = tuple[float, float]

GAIN = 0.6  # the newest step's share of the velocity
DECAY = 0.9  # the share of the velocity that is left after a frame without the target


class MotionModel:
    """Expects `momentum` of the velocity to carry on. With none, it expects the last centre."""

    def __init__(self, centre: Point, momentum: float) -> None:
        self._centre, self._velocity, self._momentum = complex(*centre), 0j, momentum

    def step(self) -> Point:
        """The expected move to the next frame, in pixels."""
        step = self._momentum * self._velocity
        return step.real, step.imag

    def predict(self) -> Point:
        x, y = self.step()
        return self._centre.real + x, self._centre.imag + y

    def update(self, centre: Point) -> None:
        if self._momentum:
            self._velocity += GAIN * (complex(*centre) - self._centre - self._velocity)
        self._centre = complex(*centre)

    def coast(self, frame: Frame) -> None:
        """Pass a frame in which the target is hidden."""
        self._velocity *= DECAY
        centre = self._centre + self._velocity
        self._centre = complex(*inside((centre.real, centre.imag), frame))


def inside(point: Point, frame: Frame) -> Point:
    return min(max(point[0], 0), frame.width), min(max(point[1], 0), frame.height)
