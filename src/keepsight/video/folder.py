"""A folder of images, or a TIFF stack, read as a video."""

from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from functools import cached_property
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from keepsight.core.errors import EndedEarlyError, KeepsightError
from keepsight.core.frames import as_frame
from keepsight.video.images import ImageReader, is_tiff, to_bgr
from keepsight.video.levels import Deep, Levels
from keepsight.video.ordering import in_order
from keepsight.video.source import Picture, Pictures, Recording

SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}

# How many frames decide the mapping of deep pixels.
_SAMPLES = 16


def list_images(folder: Path) -> list[Path]:
    """The folder's images in the order of their numbers, without hidden files."""
    paths = (path for path in folder.iterdir() if not path.name.startswith("."))
    return in_order(path for path in paths if path.suffix.lower() in SUFFIXES)


def _pages(path: Path) -> list[int]:
    if not is_tiff(path):
        return [0]
    with closing(ImageReader(path)) as reader:
        return reader.pages()


class ImageFolder(Recording):
    """`path` is the folder, or one TIFF file. Each page of a TIFF is a frame."""

    def __init__(self, path: Path, fps: float) -> None:
        self.path = path
        self.name = str(path)
        self.fps = fps
        self.paths = list_images(path) if path.is_dir() else [path]
        if not self.paths:
            hint = f" Did you mean {path / 'img'}?" if (path / "img").is_dir() else ""
            raise KeepsightError(f"The folder {path} holds no images.{hint}")
        self._pages = [(file, page) for file in self.paths for page in _pages(file)]
        self.expected_count = len(self._pages)
        [first] = self._pixels([0])
        self.height, self.width = first.shape[:2]

    def count(self) -> int:
        return len(self._pages)

    def times(self) -> NDArray[np.float64]:
        return np.arange(self.count()) / self.fps

    def signature(self) -> bytes:
        [first] = self._pixels([0])
        # With these levels, 16 bits become their high byte.
        return to_bgr(first, Levels(127.5, 127.5 + 255 * 256)).tobytes()

    def frames(self, start: int = 0, stop: int | None = None) -> Pictures:
        return self._pictures(range(self.count())[start:stop])

    def frames_backward(self, start: int, stop: int) -> Pictures:
        return self._pictures(range(self.count())[start:stop][::-1])

    def _pictures(self, indices: range) -> Pictures:
        with closing(self._pixels(indices)) as frames:
            for index in indices:
                try:
                    pixels = next(frames)
                except KeepsightError as error:
                    raise EndedEarlyError(f"Stopped at frame {index}. {error}") from error
                height, width = pixels.shape[:2]
                if (width, height) != (self.width, self.height):
                    raise EndedEarlyError(
                        f"Stopped at frame {index}. {self._pages[index][0]} is {width}x{height}, "
                        f"but the first image is {self.width}x{self.height}."
                    )
                levels = Levels() if pixels.dtype == np.uint8 else self._levels
                yield Picture(index, index / self.fps, as_frame(to_bgr(pixels, levels)))

    def _pixels(self, indices: Iterable[int]) -> Generator[Deep]:
        for path, group in groupby((self._pages[index] for index in indices), lambda place: place[0]):
            with closing(ImageReader(path)) as reader:
                for _, page in group:
                    yield reader.read(page)

    @cached_property
    def _levels(self) -> Levels:
        def samples() -> Generator[Deep]:
            for index in np.unique(np.linspace(0, self.count() - 1, _SAMPLES).astype(int)):
                # The run reports a damaged image when it gets there.
                with suppress(KeepsightError):
                    yield from (pixels for pixels in self._pixels([index]) if pixels.dtype != np.uint8)

        return Levels.of(samples())
