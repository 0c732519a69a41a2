"""DCFNet's features: two convolutions in onnxruntime, then normalisation and window in one pass."""

import hashlib
from functools import cached_property
from pathlib import Path

import numpy as np

from keepsight.core.crop import crop
from keepsight.core.errors import KeepsightError
from keepsight.core.frames import FloatArray, Frame
from keepsight.core.kernels import kernel
from keepsight.filters import fourier, published
from keepsight.models import weights
from keepsight.models.network import Network

SHIPPED = "log-features.onnx"
MIN_GRID = 8
MAX_REACH = 5  # cells; a network that sees further gains little from a smaller crop

type Cells = tuple[int, int, int, int]  # top, bottom, left and right, as for slices

# Local response normalisation: x / (1 + LRN_WEIGHT * (sum of squares over five channels)) ** 0.75.
LRN_WEIGHT = 1e-4 / 5


class FeatureExtractor:
    """Turns windows of a frame into (channels, grid, grid) features.

    `source` is a shipped file's name, an ONNX file from (N, 3, size, size) BGR crops to unnormalised
    features, or DCFNet's published weights as .npz. `size` defaults to that of the file's training.
    """

    def __init__(self, source: str = SHIPPED, size: int | None = None, threads: int | None = None) -> None:
        path = weights.find(source)
        if path.suffix.lower() in (".pth", ".pt"):
            raise KeepsightError(
                f"{path} is a torch pickle. Save its arrays with numpy.savez, and use that file."
            )
        model = published.to_onnx(path) if path.suffix.lower() == ".npz" else path
        self._network = Network(model, threads)
        self.digest = hashlib.sha256(self._network.model).hexdigest()
        self.size = size or _trained_size(path)
        self.grid = self._measure(path)

    def __call__(
        self,
        frame: Frame,
        centre: tuple[float, float],
        extent: tuple[float, float],
        cells: Cells | None = None,
    ) -> FloatArray:
        """(1, channels, grid, grid), before normalisation. Given `cells`, the others may be wrong."""
        if cells is None or self._reach is None:
            return self._network(crop(frame, centre, extent, (self.size, self.size))[None])[0]
        grid, stride = self.grid, self.size // self.grid
        top, left = (max(low - self._reach, 0) for low in cells[::2])
        bottom, right = (min(high + self._reach, grid) for high in cells[1::2])
        width, height = extent[0] / grid, extent[1] / grid
        middle = centre[0] + (left + right - grid) * width / 2, centre[1] + (top + bottom - grid) * height / 2
        columns, rows = right - left, bottom - top
        pixels = crop(frame, middle, (columns * width, rows * height), (columns * stride, rows * stride))
        part = self._network(pixels[None])[0]
        features = np.zeros((*part.shape[:2], grid, grid), np.float32)
        features[:, :, top:bottom, left:right] = part
        return features

    @cached_property
    def _reach(self) -> int | None:
        """How many cells the network sees around each one. None if a part of a crop cannot be run alone."""
        stride, rest = divmod(self.size, self.grid)
        if rest or any(isinstance(side, int) for side in self._network.input_shapes[0][2:]):
            return None
        pixels = np.random.default_rng(0).uniform(0, 255, (1, 3, self.size, self.size)).astype(np.float32)
        whole = self._network(pixels)[0][:, :, 1:, :-1]
        try:
            part = self._network(np.ascontiguousarray(pixels[:, :, stride:, :-stride]))[0]
            wrong = (abs(part - whole) > 1e-4 * abs(whole).max()).any((0, 1))
        except Exception:  # onnxruntime's errors share no narrower base
            return None
        return next((n for n in range(1, MAX_REACH + 1) if not wrong[n:, :-n].any()), None)

    def _measure(self, path: Path) -> int:
        problem = f"{path} is not a feature network for crops of {self.size} pixels"
        try:
            shape = self._network(np.zeros((1, 3, self.size, self.size), np.float32))[0].shape
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise KeepsightError(f"{problem}: its inputs are {self._network.input_shapes}.") from error
        if len(shape) != 4 or shape[2] != shape[3] or shape[2] < MIN_GRID:
            raise KeepsightError(f"{problem}: it gives {shape}, not a square of {MIN_GRID} or more cells.")
        return shape[2]


def _trained_size(path: Path) -> int:
    if path.suffix.lower() == ".npz" or not path.with_suffix(".json").exists():
        return published.CROP_SIZE
    return int(weights.read_manifest(path)["settings"].get("crop_size") or published.CROP_SIZE)


def spectra(features: FloatArray, window: FloatArray) -> fourier.Spectrum:
    """The spectra of (N, channels, grid, grid) features, normalised and windowed."""
    top, bottom, _, _ = fourier.support(window)
    if bottom - top == len(window):
        return fourier.transform(normalise(features, window))
    # A sample's window is 0 on about half of the rows.
    rows = np.ascontiguousarray(features[:, :, top:bottom])
    return fourier.transform_rows(normalise(rows, window[top:bottom]), top)


@kernel(fastmath=True, error_model="numpy")
def normalise(features: FloatArray, window: FloatArray) -> FloatArray:
    """Local response normalisation across five channels, times the window."""
    count, channels, rows, columns = features.shape
    cells = rows * columns
    maps, taper = features.reshape(count, channels, cells), window.ravel()
    out = np.empty_like(maps)
    nothing = np.zeros(cells, np.float32)
    for k in range(count):
        for channel in range(channels):
            a = maps[k, channel - 2] if channel >= 2 else nothing
            b = maps[k, channel - 1] if channel >= 1 else nothing
            d = maps[k, channel + 1] if channel + 1 < channels else nothing
            e = maps[k, channel + 2] if channel + 2 < channels else nothing
            c, result = maps[k, channel], out[k, channel]
            for i in range(cells):
                energy = a[i] * a[i] + b[i] * b[i] + c[i] * c[i] + d[i] * d[i] + e[i] * e[i]
                # Two square roots vectorise, where a power does not.
                inverse = np.float32(1) / np.sqrt(np.float32(1) + np.float32(LRN_WEIGHT) * energy)
                result[i] = c[i] * taper[i] * inverse * np.sqrt(inverse)
    return out.reshape(features.shape)
