"""The quick model: one short-memory correlation filter on one small crop. It leaves size to the matcher."""

from pathlib import Path
from typing import NamedTuple

from numba import njit

from keepsight.box import Box
from keepsight.core.frames import FloatArray, Frame
from keepsight.filters import fourier
from keepsight.filters.bank import FilterBank, blend, correlate
from keepsight.filters.features import FeatureExtractor, normalise, spectra
from keepsight.filters.fourier import Spectrum
from keepsight.filters.settings import FilterSettings
from keepsight.filters.small_fourier import Waves, invert, transform, waves

FEATURES = "quick.onnx"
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
STILL = 0.97  # the peak from which a picture counts as unchanged


class Glance(NamedTuple):
    around: Box  # the box that the crop was cut for
    features: FloatArray
    box: Box
    peak: float  # 1 for a picture that has not changed


class QuickFilter:
    def __init__(self, folder: Path, threads: int | None) -> None:
        self._extract = FeatureExtractor(str(folder / FEATURES), FILTER.crop_size, threads)
        self._grid, self.digest = self._extract.grid, self._extract.digest
        self._taper = FILTER.search_window(self._grid)
        self._label = fourier.gaussian_label(self._grid, FILTER.label_sigma(self._grid))
        self._waves = waves(self._grid)

    def start(self, frame: Frame, box: Box) -> None:
        features = self._features(frame, box)
        sample = spectra(features, FILTER.sample_window(self._grid, box, (0.0, 0.0)))[0]
        self._bank = FilterBank(sample, self._label, FILTER.regularisation)
        self._top = max(self._respond(features)[2], 0.05)

    def glance(self, frame: Frame, box: Box) -> Glance:
        features = self._features(frame, box)
        x, y, peak = self._respond(features)
        width, height = FILTER.window(box)
        moved = Box(box.x + x * width / self._grid, box.y + y * height / self._grid, box.w, box.h)
        return Glance(box, features, moved, peak / self._top)

    def learn(self, frame: Frame, glance: Glance, box: Box) -> None:
        """Learn `box`, from the glance's own crop if that shows it well."""
        if glance.peak > STILL:
            # Nothing is new, and learning its own small errors would make the box creep.
            return
        (x, y), (old_x, old_y) = box.centre, glance.around.centre
        width, height = FILTER.window(glance.around)
        features, shift = (
            glance.features,
            ((x - old_x) / width * self._grid, (y - old_y) / height * self._grid),
        )
        if max(map(abs, shift)) > self._grid / 6:
            features, shift = self._features(frame, box), (0.0, 0.0)
        window, label = FILTER.sample_window(self._grid, box, shift), fourier.shifted(self._label, *shift)
        bank = self._bank
        _learn(
            features, window, bank.numerators, bank.denominators, label, FILTER.learning_rate, self._waves[0]
        )

    def _features(self, frame: Frame, box: Box) -> FloatArray:
        return self._extract(frame, box.centre, [FILTER.window(box)])

    def _respond(self, features: FloatArray) -> tuple[float, float, float]:
        bank = self._bank
        return _locate(features, self._taper, bank.numerators, bank.denominators, bank.floor, *self._waves)


# Each is one call, because a thread that takes the GIL back between small steps mostly has to wait for it.
@njit(cache=True, nogil=True)
def _locate(
    features: FloatArray,
    taper: FloatArray,
    numerators: Spectrum,
    denominators: FloatArray,
    floor: float,
    forward: Waves,
    back: Waves,
) -> tuple[float, float, float]:
    search = transform(normalise(features, taper)[0], forward)
    response = correlate(numerators, denominators, floor, search[None])[0]
    peak = fourier.peaks_of(response, invert(response[0], back)[None])[0]
    return peak[0], peak[1], peak[2]


@njit(cache=True, nogil=True)
def _learn(
    features: FloatArray,
    window: FloatArray,
    numerators: Spectrum,
    denominators: FloatArray,
    label: Spectrum,
    rate: float,
    forward: Waves,
) -> None:
    blend(numerators[0], denominators[0], transform(normalise(features, window)[0], forward), label, rate)
