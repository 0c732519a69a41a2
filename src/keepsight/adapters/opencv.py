"""A drop-in for `cv2.Tracker`. It does not need OpenCV."""

from typing import Any, Self

from keepsight.core.any_size import AnySize
from keepsight.core.tracking import Estimate
from keepsight.presets import from_spec


class TrackerKeepsight:
    """`tracker` is as on the command line, and `options` are those of `keepsight.create`."""

    def __init__(self, tracker: str = "default", **options: Any) -> None:
        self._tracker = AnySize(from_spec(tracker, **options))
        #: The last answer in full, with its box in floats.
        self.estimate: Estimate | None = None

    @classmethod
    def create(cls, tracker: str = "default", **options: Any) -> Self:
        return cls(tracker, **options)

    def init(self, image: Any, boundingBox: Any) -> None:
        self._tracker.init(_pixels(image), boundingBox)
        self.estimate = None

    def update(self, image: Any) -> tuple[bool, tuple[int, int, int, int]]:
        """Whole pixels, which OpenCV's drawing needs; zeros while lost, as its own trackers give."""
        self.estimate = self._tracker.update(_pixels(image))
        if self.estimate.lost:
            return False, (0, 0, 0, 0)
        x, y, w, h = (round(number) for number in self.estimate.box)
        return True, (x, y, max(w, 1), max(h, 1))

    def getTrackingScore(self) -> float:
        return -1.0 if self.estimate is None else self.estimate.confidence


def _pixels(image: Any) -> Any:
    return image.get() if type(image).__name__ == "UMat" else image


TrackerKeepsight_create = TrackerKeepsight.create
