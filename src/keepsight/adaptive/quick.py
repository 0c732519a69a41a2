"""The quick model: one short-memory correlation filter on one small crop. It leaves size to the matcher."""

import copy
from pathlib import Path
from typing import NamedTuple

from keepsight.adaptive.parameters import STILL
from keepsight.box import Box
from keepsight.core.frames import FloatArray, Frame
from keepsight.filters.fused import FusedFilter
from keepsight.filters.settings import FilterSettings

FILTER = FilterSettings(
    crop_size=48,
    learning_rate=0.03,
    window_scale=3.0,
    squareness=0.5,
    sample_scale=None,
    search_taper=1.5,
    sample_taper=3.0,
    label_width=0.1,
    regularisation=0.01,
)


class Peak(NamedTuple):
    expected: Box  # the box that the crop was cut for
    features: FloatArray
    box: Box
    height: float  # 1 for a picture that has not changed


class QuickFilter:
    def __init__(self, features: Path, threads: int | None) -> None:
        self._filter = FusedFilter(copy.replace(FILTER, weights=str(features)), threads)
        self.digest = self._filter.digest

    def start(self, frame: Frame, box: Box) -> None:
        features = self._filter.features(frame, box)
        self._filter.start(features, box)
        self._top = max(self._filter.locate(features)[2], 0.05)

    def locate(self, frame: Frame, box: Box) -> Peak:
        features = self._filter.features(frame, box)
        x, y, peak = self._filter.locate(features)
        across, down = self._filter.cell(box)
        return Peak(box, features, Box(box.x + x * across, box.y + y * down, box.w, box.h), peak / self._top)

    def learn(self, frame: Frame, peak: Peak, box: Box) -> None:
        """Learn `box`, from the peak's own crop if that shows it well."""
        if peak.height > STILL:
            # Nothing is new, and learning its own small errors would make the box creep.
            return
        (x, y), (old_x, old_y) = box.centre, peak.expected.centre
        across, down = self._filter.cell(peak.expected)
        shift = (x - old_x) / across, (y - old_y) / down
        if max(map(abs, shift)) > self._filter.grid / 6:
            self._filter.learn(self._filter.features(frame, box), box)
        else:
            self._filter.learn(peak.features, box, shift)
