"""Multi-channel correlation filters (Xie et al., eqs. 2 to 5)."""

import numpy as np

from keepsight.core.frames import FloatArray
from keepsight.core.kernels import kernel
from keepsight.filters.fourier import Shift, Spectrum, shifted


class FilterBank:
    """`count` filters that start from one sample, and then learn apart.

    A sample is the (channels, n, n // 2 + 1) spectrum of windowed features. `regularisation` is relative
    to the first sample's mean power, so that one value suits features of any strength.
    """

    def __init__(self, sample: Spectrum, label: Spectrum, regularisation: float, count: int = 1) -> None:
        self.label = label
        self.numerators = np.zeros((count, *sample.shape), np.complex64)
        self.denominators = np.zeros((count, *label.shape), np.float32)
        for index in range(count):
            self.learn(sample, 1.0, index=index)
        self.floor = regularisation * float(self.denominators[0].mean()) + 1e-12

    def respond(self, searches: Spectrum, filters: slice = slice(None)) -> Spectrum:
        """Eq. 3: the (filters, windows, n, n // 2 + 1) responses to (windows, channels, n, n // 2 + 1)."""
        return correlate(self.numerators[filters], self.denominators[filters], self.floor, searches)

    def learn(self, sample: Spectrum, rate: float, shift: Shift = (0.0, 0.0), index: int = 0) -> None:
        """Eqs. 4 and 5, for a sample whose target lies `shift` cells off its middle."""
        blend(self.numerators[index], self.denominators[index], sample, shifted(self.label, *shift), rate)


@kernel(fastmath=True, error_model="numpy")
def correlate(numerators: Spectrum, denominators: FloatArray, floor: float, searches: Spectrum) -> Spectrum:
    count, channels, rows, columns = numerators.shape
    cells = rows * columns
    filters, windows = numerators.reshape(count, channels, cells), searches.reshape(-1, channels, cells)
    out = np.zeros((count, len(windows), cells), np.complex64)
    for k in range(count):
        # The floor joins here: averaged into the denominator, as eq. 5 prints it, it would grow.
        power = denominators[k].ravel()
        for w in range(len(windows)):
            total = out[k, w]
            for channel in range(channels):
                weights, values = filters[k, channel], windows[w, channel]
                for cell in range(cells):
                    total[cell] += weights[cell] * values[cell]
            for cell in range(cells):
                total[cell] *= np.float32(1) / (power[cell] + np.float32(floor))
    return out.reshape(count, len(windows), rows, columns)


@kernel(fastmath=True)
def blend(
    numerator: Spectrum, denominator: FloatArray, sample: Spectrum, label: Spectrum, rate: float
) -> None:
    keep, take = np.float32(1 - rate), np.float32(rate)
    wanted, power = label.ravel(), denominator.ravel()
    for cell in range(len(power)):
        power[cell] *= keep
    for channel in range(len(sample)):
        weights, values = numerator[channel].ravel(), sample[channel].ravel()
        for cell in range(len(values)):
            value = values[cell]
            weights[cell] = weights[cell] * keep + wanted[cell] * take * value.conjugate()
            power[cell] += take * (value.real * value.real + value.imag * value.imag)
