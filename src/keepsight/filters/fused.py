"""One correlation filter on a small grid, with each step compiled into one call.

A thread that takes the GIL back between small steps mostly has to wait for it.
"""

from keepsight.box import Box
from keepsight.core.frames import FloatArray
from keepsight.core.kernels import kernel
from keepsight.filters import fourier
from keepsight.filters.bank import blend, correlate
from keepsight.filters.correlation import CENTRED, CorrelationFilter
from keepsight.filters.features import normalise
from keepsight.filters.fourier import Shift, Spectrum
from keepsight.filters.settings import FilterSettings
from keepsight.filters.small_fourier import Basis, bases, invert, transform


class FusedFilter(CorrelationFilter):
    def __init__(self, settings: FilterSettings, threads: int | None = None) -> None:
        super().__init__(settings, threads)
        self._forward, self._back = bases(self.grid)

    def locate(self, features: FloatArray) -> tuple[float, float, float]:
        """The x and y in cells, and the height, of the peak of `respond(features)`."""
        bank = self.bank
        return _locate(
            features, self._taper, bank.numerators, bank.denominators, bank.floor, self._forward, self._back
        )

    def learn(self, features: FloatArray, box: Box, shift: Shift = CENTRED) -> None:
        """Have the bank learn `sample(features[0], box, shift)`."""
        bank, rate = self.bank, self.settings.learning_rate
        window, label = (
            self.settings.sample_window(self.grid, box, shift),
            fourier.shifted(self._label, *shift),
        )
        _learn(features, window, bank.numerators, bank.denominators, label, rate, self._forward)


@kernel()
def _locate(
    features: FloatArray,
    taper: FloatArray,
    numerators: Spectrum,
    denominators: FloatArray,
    floor: float,
    forward: Basis,
    back: Basis,
) -> tuple[float, float, float]:
    search = transform(normalise(features, taper)[0], forward)
    response = correlate(numerators, denominators, floor, search[None])[0]
    peak = fourier.peaks_of(response, invert(response[0], back)[None])[0]
    return peak[0], peak[1], peak[2]


@kernel()
def _learn(
    features: FloatArray,
    window: FloatArray,
    numerators: Spectrum,
    denominators: FloatArray,
    label: Spectrum,
    rate: float,
    forward: Basis,
) -> None:
    blend(numerators[0], denominators[0], transform(normalise(features, window)[0], forward), label, rate)
