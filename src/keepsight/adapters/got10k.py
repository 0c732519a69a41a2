"""Keepsight as a tracker of the got10k toolkit, which must be installed."""

from typing import Any

import numpy as np
from got10k.trackers import Tracker
from numpy.typing import NDArray

from keepsight.core.any_size import AnySize
from keepsight.datasets.files import pixel_shift
from keepsight.evaluation.results import folder_name
from keepsight.presets import from_spec


class KeepsightTracker(Tracker):
    """`tracker` is as on the command line, and `options` are those of `keepsight.create`.

    got10k passes boxes on as the data set has them: give `origin=1` for OTB, UAV123 and LaSOT.
    """

    def __init__(
        self, tracker: str = "default", name: str | None = None, origin: int = 0, **options: Any
    ) -> None:
        own = from_spec(tracker, channel_order="rgb", **options)
        self._tracker = AnySize(own)
        self._shift = pixel_shift(origin)
        # got10k reuses any results that it finds under the name, so the name changes with the settings.
        name = name or folder_name(f"keepsight-{tracker}-{own.fingerprint()[:8]}")
        super().__init__(name, is_deterministic=True)

    def init(self, image: Any, box: Any) -> None:
        self._tracker.init(image, np.asarray(box) - self._shift)

    def update(self, image: Any) -> NDArray[np.float64]:
        return self._tracker.update(image).box + self._shift
