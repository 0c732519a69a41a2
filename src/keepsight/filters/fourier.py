"""Windows, labels, transforms and peaks on a square grid of n × n cells.

A spectrum is complex64 (..., n, n // 2 + 1). Shifts are (x, y) in cells, and a map keeps no shift at index 0.
The kernels are plain loops, because array expressions take seconds longer to compile on the first run.
"""

import cmath
import math

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from keepsight.core.frames import FloatArray
from keepsight.core.kernels import kernel

type Spectrum = NDArray[np.complex64]
type Shift = tuple[float, float]


@kernel(nogil=False)
def cosine_window(n: int, power: float, x: float, y: float, width: float, height: float) -> FloatArray:
    """(n, n), centred (x, y) cells off the middle, over a share of the grid's `width` and `height`.

    Power 2 is Hann's window.
    """
    down, across = _bell(n, power, y, height), _bell(n, power, x, width)
    window = np.empty((n, n), np.float32)
    for row in range(n):
        for column in range(n):
            window[row, column] = down[row] * across[column]
    return window


@kernel()
def _bell(n: int, power: float, shift: float, share: float) -> FloatArray:
    bell = np.empty(n, np.float32)
    for i in range(n):
        angle = abs(i - (n - 1) / 2 - shift) * (math.pi / (n * share))
        bell[i] = math.cos(angle) ** power if angle < math.pi / 2 else 0.0
    return bell


def gaussian_label(n: int, sigma: float) -> Spectrum:
    """The spectrum of the wanted response: a Gaussian of height 1 and `sigma` cells, at no shift."""
    line = np.exp(-0.5 * (scipy.fft.fftfreq(n, 1 / n) / sigma) ** 2)
    return transform(np.outer(line, line).astype(np.float32))


def transform(features: FloatArray) -> Spectrum:
    return scipy.fft.rfft2(features)


def transform_rows(rows: FloatArray, top: int) -> Spectrum:
    """`transform` of square maps that are 0 but for `rows`, which start at row `top`."""
    *batch, count, n = rows.shape
    spectra = np.zeros((*batch, n, n // 2 + 1), np.complex64)
    spectra[..., top : top + count, :] = scipy.fft.rfft(rows)
    return scipy.fft.fft(spectra, axis=-2, overwrite_x=True)


@kernel(nogil=False)
def support(window: FloatArray) -> tuple[int, int, int, int]:
    """The top, bottom, left and right of the cells that are not 0, as for slices. With none, all of them."""
    rows, columns = window.shape
    top, bottom, left, right = rows, 0, columns, 0
    for row in range(rows):
        for column in range(columns):
            if window[row, column]:
                top, bottom = min(top, row), row + 1
                left, right = min(left, column), max(right, column + 1)
    return (top, bottom, left, right) if bottom else (0, rows, 0, columns)


def invert(spectra: Spectrum) -> FloatArray:
    n = spectra.shape[-2]
    return scipy.fft.irfft2(spectra, (n, n))


@kernel(inline="always")
def _frequency(index: int, n: int) -> int:
    return index if 2 * index < n else index - n


@kernel()
def _turns(count: int, angle: float) -> NDArray[np.complex128]:
    """The first `count` multiples of `angle`, on the unit circle."""
    turns = np.empty(count, np.complex128)
    for i in range(count):
        turns[i] = cmath.rect(1.0, i * angle)
    return turns


@kernel(nogil=False)
def shifted(spectrum: Spectrum, x: float, y: float) -> Spectrum:
    """The (n, n // 2 + 1) spectrum of the same map, moved by (x, y)."""
    n, columns = spectrum.shape
    across = _turns(columns, -2 * math.pi * x / n)
    out = np.empty((n, columns), np.complex64)
    for row in range(n):
        down = cmath.rect(1.0, _frequency(row, n) * (-2 * math.pi * y / n))
        for column in range(columns):
            out[row, column] = spectrum[row, column] * down * across[column]
    return out


def centred_maps(spectra: Spectrum, size: int) -> FloatArray:
    """(k, size, size) maps of k spectra, resampled without aliasing, with no shift at index size // 2."""
    return invert(_resized(spectra, size))


@kernel()
def _resized(spectra: Spectrum, size: int) -> Spectrum:
    count, n, _ = spectra.shape
    out = np.zeros((count, size, size // 2 + 1), np.complex64)
    reach = (min(n, size) - 1) // 2
    for k in range(count):
        for row in range(-reach, reach + 1):
            for column in range(reach + 1):
                # Alternating signs move the map by half of its (even) size.
                gain = np.float32((1 - 2 * ((row + column) & 1)) * (size / n) ** 2)
                out[k, row, column] = spectra[k, row, column] * gain
    return out


def find_peaks(spectra: Spectrum) -> NDArray[np.float64]:
    """The x, y and height of each response's peak, to a fraction of a cell: (..., 3) for (...) spectra."""
    flat = spectra.reshape(-1, *spectra.shape[-2:])
    return peaks_of(flat, invert(flat)).reshape(*spectra.shape[:-2], 3)


@kernel()
def peaks_of(spectra: Spectrum, maps: FloatArray) -> NDArray[np.float64]:
    """`find_peaks` for (count, n, n) maps that are inverted already."""
    count, n, _ = maps.shape
    peaks = np.empty((count, 3))
    for k in range(count):
        cells = maps[k].ravel()
        best, top = 0, cells[0]
        for cell in range(len(cells)):
            if cells[cell] > top:
                best, top = cell, cells[cell]
        row, column = divmod(best, n)
        x = _frequency(column, n) + _vertex(maps[k, row, column - 1], top, maps[k, row, (column + 1) % n])
        y = _frequency(row, n) + _vertex(maps[k, row - 1, column], top, maps[k, (row + 1) % n, column])
        peaks[k, 0], peaks[k, 1], peaks[k, 2] = _climb(spectra[k], x, y)
    return peaks


@kernel(inline="always")
def _vertex(before: float, middle: float, after: float) -> float:
    """Where the parabola through three samples peaks, from the middle one."""
    bend = 2 * middle - before - after
    return (after - before) / (2 * bend) if bend > 0 else 0.0


@kernel(fastmath=True)
def _climb(spectrum: Spectrum, x: float, y: float) -> tuple[float, float, float]:
    """One Newton step up the map's Fourier series.

    A parabola alone is biased towards whole cells: slow targets would lag, and heights would be too coarse
    to tell scales apart.
    """
    n = len(spectrum)
    step = 2 * math.pi / n
    reach = (n - 1) // 2  # the Nyquist terms have no one phase between cells
    across = _turns(reach + 1, step * x)
    across[0] = 0.5  # each later column stands for its mirror image too
    height = dx = dy = dxx = dxy = dyy = 0.0
    for v in range(-reach, reach + 1):
        plain = once = twice = 0j
        for u in range(reach + 1):
            term = spectrum[v, u] * across[u]
            plain += term
            once += term * u
            twice += term * (u * u)
        down = cmath.rect(2.0, step * y * v)
        plain, once, twice = plain * down, once * down, twice * down
        height += plain.real
        dx -= once.imag
        dy -= plain.imag * v
        dxx -= twice.real
        dxy -= once.real * v
        dyy -= plain.real * v * v
    determinant = dxx * dyy - dxy * dxy
    if dxx < 0 and determinant > 0:
        right, below = (dy * dxy - dx * dyy) / determinant, (dx * dxy - dy * dxx) / determinant
        if max(abs(right), abs(below)) < step / 2:
            x, y, height = x + right / step, y + below / step, height + (dx * right + dy * below) / 2
    return x, y, height / (n * n)
