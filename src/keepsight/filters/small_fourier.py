"""The transforms of `fourier` as matrix products, which other kernels can call. For grids of about 16."""

import numpy as np
import scipy.fft

from keepsight.core.frames import FloatArray
from keepsight.core.kernels import kernel
from keepsight.filters.fourier import Spectrum

# Along x and along y. A real matrix treats a spectrum's row as real and imaginary parts in turn.
type Basis = tuple[FloatArray, Spectrum]


def bases(n: int) -> tuple[Basis, Basis]:
    """For `transform`, and for `invert`."""
    along_x = scipy.fft.rfft(np.eye(n, dtype=np.float32)).view(np.float32)
    back_x = scipy.fft.irfft(np.eye(along_x.shape[1], dtype=np.float32).view(np.complex64), n)
    eye = np.eye(n, dtype=np.complex64)
    return (along_x, scipy.fft.fft(eye)), (back_x, scipy.fft.ifft(eye))


@kernel()
def transform(maps: FloatArray, forward: Basis) -> Spectrum:
    """Of (count, n, n) maps."""
    count, n, _ = maps.shape
    rows = np.dot(maps.reshape(-1, n), forward[0]).view(np.complex64).reshape(count, n, -1)
    spectra = np.empty_like(rows)
    for k in range(count):
        np.dot(forward[1], rows[k], spectra[k])
    return spectra


@kernel()
def invert(spectrum: Spectrum, back: Basis) -> FloatArray:
    return np.dot(np.dot(back[1], spectrum).view(np.float32), back[0])
