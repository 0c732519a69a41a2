"""Tracking with correlation filters over three scales. With one filter, this is `dcfnet`."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from keepsight.box import Box
from keepsight.core.frames import FloatArray, Frame
from keepsight.core.motion import MotionModel, Point, inside
from keepsight.core.policies import FixedPolicy, PolicyChoice, choose_policy
from keepsight.core.tracking import Engine, Estimate, Policy
from keepsight.filters import fourier
from keepsight.filters.correlation import CENTRED, CorrelationFilter
from keepsight.filters.features import Cells
from keepsight.filters.settings import FilterSettings

SCALE_LIMITS = (0.2, 5.0)  # of the first box's size
MIN_SIDE = 4.0
# A filter's usual peak is a running mean. It sinks slowly while the target is lost, so that a target
# that has changed for good is taken up again.
FIRST_PEAK, PEAK_RATE, LOST_PEAK_RATE = 0.5, 0.05, 0.02


class Scaled(NamedTuple):
    """The target in the crop of one scale."""

    factor: float
    sample: fourier.Spectrum
    shift: fourier.Shift


@dataclass(slots=True)
class Responses:
    """Each filter's answer to one frame: at the target's last size, or with `joint_scales` at its best."""

    frame: Frame
    centre: Point  # of the search
    features: FloatArray  # (1, channels, grid, grid), at the last size
    peaks: NDArray[np.float64]  # (filters, 3): x and y in cells, and height
    state: FloatArray
    scaled: dict[int, Scaled] = field(default_factory=dict)  # by filter, once it was asked for
    # Other scales' features, for the next filter whose peak is in the same place.
    parts: dict[tuple[float, Cells], FloatArray] = field(default_factory=dict)


class FilterEngine(Engine[Responses]):
    """An action names the filter that locates the target. The state is the filters' peaks."""

    settings: FilterSettings

    def __init__(self, settings: FilterSettings, threads: int | None = None, filters: int = 1) -> None:
        self.settings = settings
        self.action_count = filters
        self.state_shape: tuple[int, ...] = (filters, 3)
        self._filter = CorrelationFilter(settings, threads, filters)
        # No change comes first, so that it wins ties.
        self._factors = (1.0, 1 / settings.scale_step, settings.scale_step)
        self._penalties = np.array([1, settings.scale_penalty, settings.scale_penalty])

    def start(self, frame: Frame, box: Box) -> None:
        self._box, self._motion = box, MotionModel(box.centre, self.settings.momentum)
        self._usual_peaks = np.full(self.action_count, FIRST_PEAK)
        smallest = min(max(SCALE_LIMITS[0], MIN_SIDE / min(box.w, box.h)), 1)
        largest = max(min(SCALE_LIMITS[1], frame.width / box.w, frame.height / box.h), 1)
        self._widths = box.w * smallest, box.w * largest
        self._filter.start(self._filter.features(frame, box), box)

    def observe(self, frame: Frame) -> Responses:
        centre = self._motion.predict()
        features = self._filter.features(frame, self._box, centre)
        if self.settings.joint_scales:
            return self._observe_scales(frame, centre, features)
        responses = self._filter.respond(features)
        peaks = fourier.find_peaks(responses)
        return Responses(frame, centre, features, peaks, self._state(responses, peaks))

    def rough_boxes(self, seen: Responses) -> NDArray[np.float64]:
        """(filters, 4): the last box, moved to each filter's peak. Unlike `propose`, it costs nothing."""
        boxes = np.tile(Box.from_centre(*seen.centre, self._box.w, self._box.h), (self.action_count, 1))
        boxes[:, :2] += seen.peaks[:, :2] * self._filter.cell(self._box)
        return boxes

    def propose(self, seen: Responses, action: int) -> Estimate:
        """What `apply` would answer, without learning."""
        box, confidence = self._box, min(max(float(seen.peaks[action, 2]), 0.0), 1.0)
        if confidence < max(self.settings.lost_below, self.settings.lost_ratio * self._usual_peaks[action]):
            return Estimate(box, confidence, True)
        factor, _, (x, y) = self._best_scale(seen, action)
        across, down = self._filter.cell(box, factor)
        cx, cy = inside((seen.centre[0] + x * across, seen.centre[1] + y * down), seen.frame)
        width = min(max(box.w * factor, self._widths[0]), self._widths[1])
        return Estimate(Box.from_centre(cx, cy, width, box.h * width / box.w), confidence, False)

    def apply(self, seen: Responses, action: int) -> Estimate:
        estimate = self.propose(seen, action)
        rate = LOST_PEAK_RATE if estimate.lost else PEAK_RATE
        self._usual_peaks += rate * (seen.peaks[:, 2] - self._usual_peaks)
        if estimate.lost:
            self._motion.coast(seen.frame)
            return estimate
        # The winning crop already shows the target at its new size, only off the middle.
        _, sample, shift = self._best_scale(seen, action)
        self._box = estimate.box
        self._motion.update(estimate.box.centre)
        if self.settings.recrop:
            features = self._filter.features(
                seen.frame, self._box, cells=self._filter.sample_cells(self._box)
            )
            sample, shift = self._filter.sample(features[0], self._box), CENTRED
        for index, rate in self._learners(action).items():
            self._filter.bank.learn(sample, rate, shift, index)
        return estimate

    def signature(self) -> dict[str, Any]:
        return super().signature() | {"features": self._filter.digest}

    def _state(self, responses: fourier.Spectrum, peaks: NDArray[np.float64]) -> FloatArray:
        return peaks.astype(np.float32)

    def _learners(self, action: int) -> dict[int, float]:
        """The filters that learn from a choice, and their rates."""
        return {action: self.settings.learning_rate}

    def _observe_scales(self, frame: Frame, centre: Point, features: FloatArray) -> Responses:
        """The paper's search: all filters answer the same three spectra, and each keeps its best."""
        others = [self._filter.features(frame, self._box, centre, factor) for factor in self._factors[1:]]
        searches = self._filter.search(np.concatenate([features, *others]))
        responses = self._filter.bank.respond(searches)
        peaks = fourier.find_peaks(responses)
        best = (peaks[..., 2] * self._penalties).argmax(1)
        responses, peaks = (each[np.arange(len(best)), best] for each in (responses, peaks))
        scaled = {
            index: Scaled(self._factors[scale], searches[scale], (x, y))
            for index, (scale, (x, y, _)) in enumerate(zip(best, peaks.tolist(), strict=True))
        }
        return Responses(frame, centre, features, peaks, self._state(responses, peaks), scaled)

    def _sample(self, seen: Responses, factor: float, shift: fourier.Shift) -> fourier.Spectrum:
        features = seen.features
        if factor != 1:
            key = factor, self._filter.sample_cells(self._box, shift)
            if key not in seen.parts:
                seen.parts[key] = self._filter.features(seen.frame, self._box, seen.centre, *key)
            features = seen.parts[key]
        return self._filter.sample(features[0], self._box, shift)

    def _best_scale(self, seen: Responses, action: int) -> Scaled:
        """Compare the scales through the window that the filter learnt through, laid over its peak.

        Through the search's wider window, the box would slowly swell, and creep off a still target.
        """
        if action not in seen.scaled:
            x, y, _ = seen.peaks[action].tolist()
            samples = [self._sample(seen, factor, (x / factor, y / factor)) for factor in self._factors]
            own = slice(action, action + 1)
            peaks = fourier.find_peaks(
                np.array([self._filter.bank.respond(one[None], own) for one in samples])
            )[:, 0, 0]
            best = int((peaks[:, 2] * self._penalties).argmax())
            x, y, _ = peaks[best].tolist()
            seen.scaled[action] = Scaled(self._factors[best], samples[best], (x, y))
        return seen.scaled[action]


def build(policy: PolicyChoice, threads: int | None, **settings: Any) -> tuple[FilterEngine, Policy]:
    engine = FilterEngine(FilterSettings.of(**settings), threads)
    return engine, choose_policy(policy, {"always": lambda: FixedPolicy(0)})
