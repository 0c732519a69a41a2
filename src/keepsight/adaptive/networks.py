"""The matcher's networks, in the quickest forms that a folder has and the settings allow."""

import hashlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from keepsight.adaptive.settings import AdaptiveSettings
from keepsight.adaptive.window import NARROW, SIZE
from keepsight.core.frames import FloatArray
from keepsight.core.kernels import kernel
from keepsight.models.network import Network

FINDER, INTEGER_FINDER, MEMORISER = "matcher.onnx", "matcher-int8.onnx", "memoriser.onnx"
NARROW_FINDER, NARROW_MEMORISER = "matcher-narrow.onnx", "memoriser-narrow.onnx"


class Networks:
    """For one size of crop. The memories are the same for every size."""

    def __init__(self, finder: Path, memoriser: Path, threads: int | None) -> None:
        self._finder, self.memorise = Network(finder, threads), Network(memoriser, threads)
        self.memory_shapes = self._finder.input_shapes[1:5]
        self._takes_bytes = self._finder.input_shapes[0][-1] == 4

    def find(self, crop: FloatArray, *rest: FloatArray) -> list[FloatArray]:
        return self._finder(_as_bytes(crop) if self._takes_bytes else crop, *rest)


def by_size(folder: Path, settings: AdaptiveSettings, threads: int | None) -> dict[int, Networks]:
    finder = INTEGER_FINDER if settings.integers and (folder / INTEGER_FINDER).is_file() else FINDER
    networks = {SIZE: Networks(folder / finder, folder / MEMORISER, threads)}
    if settings.integers and settings.narrow and (folder / NARROW_FINDER).is_file():
        networks[NARROW] = Networks(folder / NARROW_FINDER, folder / NARROW_MEMORISER, threads)
    return networks


def digest(folder: Path) -> str:
    """Of the float networks: their twins answer alike, so one policy suits all."""
    return hashlib.sha256((folder / FINDER).read_bytes() + (folder / MEMORISER).read_bytes()).hexdigest()


@kernel(nogil=False, fastmath=True)
def _as_bytes(crop: FloatArray) -> NDArray[np.uint8]:
    """(1, 3, size, size) to (1, size, size, 4): blue, green, red and nothing."""
    planes = crop.reshape(3, -1)
    blue, green, red = planes[0], planes[1], planes[2]
    pixels, half = np.empty(len(blue), np.uint32), np.float32(0.5)
    for i in range(len(pixels)):
        pixels[i] = np.int32(blue[i] + half) | np.int32(green[i] + half) << 8 | np.int32(red[i] + half) << 16
    return pixels.view(np.uint8).reshape(1, crop.shape[2], crop.shape[3], 4)
