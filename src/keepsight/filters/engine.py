"""Tracking with correlation filters over three scales. With one filter, this is `dcfnet`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keepsight.box import Box
from keepsight.filters import fourier
from keepsight.filters.bank import FilterBank
from keepsight.filters.features import FeatureExtractor, spectra
from keepsight.filters.settings import FilterSettings
from keepsight.frames import FloatArray, Frame
from keepsight.policies import FixedPolicy, PolicyChoice, choose_policy
from keepsight.tracking import Engine, Estimate, Policy

SCALE_LIMITS = (0.2, 5.0)  # of the first box's size
MIN_SIDE = 4.0


@dataclass(slots=True)
class Responses:
    """Each filter's answer to one frame, at the scale that suits it best."""

    frame: Frame
    features: FloatArray  # (scales, channels, grid, grid)
    scales: NDArray[np.intp]  # (filters,), indices into the features
    peaks: NDArray[np.float64]  # (filters, 3): x and y in cells, and height
    state: FloatArray


class FilterEngine(Engine[Responses]):
    """An action names the filter that locates the target. The state is the filters' peaks."""

    settings: FilterSettings

    def __init__(self, settings: FilterSettings, threads: int | None = None, filters: int = 1) -> None:
        self.settings = settings
        self.action_count = filters
        self.state_shape: tuple[int, ...] = (filters, 3)
        self._extract = FeatureExtractor(settings.weights, settings.crop_size, threads)
        grid = self._extract.grid
        self._taper = fourier.cosine_window(grid, settings.search_taper, 0.0, 0.0)
        self._label = fourier.gaussian_label(grid, settings.label_sigma(grid))
        # No change comes first, so that it wins ties.
        self._factors = (1.0, 1 / settings.scale_step, settings.scale_step)
        self._penalties = np.array([1, settings.scale_penalty, settings.scale_penalty])
        self._filters = np.arange(filters)

    def start(self, frame: Frame, box: Box) -> None:
        self._box = box
        smallest = min(max(SCALE_LIMITS[0], MIN_SIDE / min(box.w, box.h)), 1)
        largest = max(min(SCALE_LIMITS[1], frame.width / box.w, frame.height / box.h), 1)
        self._widths = box.w * smallest, box.w * largest
        self._bank = FilterBank(
            self._fresh_sample(frame), self._label, self.settings.regularisation, self.action_count
        )

    def observe(self, frame: Frame) -> Responses:
        width, height = self.settings.window(self._box)
        extents = [(width * factor, height * factor) for factor in self._factors]
        features = self._extract(frame, self._box.centre, extents)
        responses = self._bank.respond(spectra(features, self._taper))
        peaks = fourier.find_peaks(responses)
        scales = (peaks[..., 2] * self._penalties).argmax(1)
        peaks = peaks[self._filters, scales]
        return Responses(frame, features, scales, peaks, self._state(responses[self._filters, scales], peaks))

    def propose(self, seen: Responses, action: int) -> Estimate:
        """What `apply` would answer, without learning."""
        x, y, height = seen.peaks[action].tolist()
        box, confidence = self._box, min(max(height, 0.0), 1.0)
        if confidence < self.settings.lost_below:
            return Estimate(box, confidence, True)
        factor = self._factors[seen.scales[action]]
        cell_width, cell_height = self._cell(factor)
        cx = min(max(box.centre[0] + x * cell_width, 0), seen.frame.width)
        cy = min(max(box.centre[1] + y * cell_height, 0), seen.frame.height)
        width = min(max(box.w * factor, self._widths[0]), self._widths[1])
        return Estimate(Box.from_centre(cx, cy, width, box.h * width / box.w), confidence, False)

    def apply(self, seen: Responses, action: int) -> Estimate:
        estimate = self.propose(seen, action)
        if estimate.lost:
            return estimate
        scale = seen.scales[action]
        cell_width, cell_height = self._cell(self._factors[scale])
        (old_x, old_y), (new_x, new_y) = self._box.centre, estimate.box.centre
        self._box = estimate.box
        if self.settings.recrop:
            sample, shift = self._fresh_sample(seen.frame), (0.0, 0.0)
        else:
            # The winning crop already shows the target at its new size, only off the middle.
            shift = (new_x - old_x) / cell_width, (new_y - old_y) / cell_height
            sample = self._sample(seen.features[scale : scale + 1], shift)
        self._bank.learn(sample, self.settings.learning_rate, shift, self._learners(action))
        return estimate

    def signature(self) -> dict[str, Any]:
        return super().signature() | {"features": self._extract.digest}

    def _state(self, responses: fourier.Spectrum, peaks: NDArray[np.float64]) -> FloatArray:
        return peaks.astype(np.float32)

    def _learners(self, action: int) -> tuple[int, ...]:
        return (action,)

    def _cell(self, factor: float) -> tuple[float, float]:
        """A cell's width and height in the frame's pixels."""
        width, height = self.settings.window(self._box)
        return width * factor / self._extract.grid, height * factor / self._extract.grid

    def _fresh_sample(self, frame: Frame) -> fourier.Spectrum:
        features = self._extract(frame, self._box.centre, [self.settings.window(self._box)])
        return self._sample(features, (0.0, 0.0))

    def _sample(self, features: FloatArray, shift: fourier.Shift) -> fourier.Spectrum:
        window = fourier.cosine_window(self._extract.grid, self.settings.sample_taper, *shift)
        return spectra(features, window)[0]


def build(policy: PolicyChoice, threads: int | None, **settings: Any) -> tuple[FilterEngine, Policy]:
    engine = FilterEngine(FilterSettings.of(**settings), threads)
    return engine, choose_policy(policy, {"always": lambda: FixedPolicy(0)})
