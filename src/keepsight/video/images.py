"""Read an image file, or the pages of a TIFF stack."""

import struct
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps
from PIL.ExifTags import Base as Tag
from PIL.ImageFile import ImageFile

from keepsight.core.errors import KeepsightError
from keepsight.video.levels import Deep, Levels
from keepsight.video.source import Image, check_size

# What Pillow raises for a damaged file.
_FAULTS = (
    OSError,
    SyntaxError,
    EOFError,
    TypeError,
    ValueError,
    struct.error,
    PIL.Image.DecompressionBombError,
)
_OTHER_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}


def is_tiff(path: Path) -> bool:
    return path.suffix.lower() in (".tif", ".tiff")


def read_image(path: Path) -> Image:
    """An image file as uint8 BGR, turned as its EXIF orientation says. Deep pixels keep their whole range."""
    with closing(ImageReader(path)) as reader:
        pixels = reader.read(0)
    return to_bgr(pixels, Levels.whole_range(pixels))


def to_bgr(pixels: Deep, levels: Levels) -> Image:
    if pixels.dtype != np.uint8:
        pixels = levels.apply(pixels)
    return np.ascontiguousarray(pixels) if pixels.ndim == 3 else np.dstack([pixels] * 3)


class ImageReader:
    """Keeps its file open, since finding a TIFF's page anew means walking through all those before it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._files = ExitStack()

    def pages(self) -> list[int]:
        """A TIFF's pages without its thumbnails. A damaged page ends the list, and reading it says why."""
        pages, page = [], 0
        try:
            with self._naming_faults(), warnings.catch_warnings(action="ignore"):
                while True:
                    if not self._file.getexif().get(Tag.NewSubfileType, 0) & 1:
                        pages.append(page)
                    page += 1
                    try:
                        self._file.seek(page)
                    except EOFError:
                        return pages or [0]
        except KeepsightError:
            return [*pages, page]

    def read(self, page: int) -> Deep:
        """Upright grey (H, W) or BGR (H, W, 3), as deep as the file."""
        with self._naming_faults():
            file = self._file
            file.seek(page)
            check_size(str(self.path), *file.size)
            if file.mode in ("RGB", "RGBA") and (layout := _deep_layout(file)):
                return self._read_deep_colour(page, layout)
            image = _upright(file)
            if image.mode.startswith(("I", "F")):
                return np.asarray(image)
            pixels = (image if image.mode == "RGB" else image.convert("RGB")).tobytes("raw", "BGR")
            return np.frombuffer(bytearray(pixels), np.uint8).reshape(image.height, image.width, 3)

    def close(self) -> None:
        self._files.close()

    def _read_deep_colour(self, page: int, layout: str) -> Deep:
        """Pillow keeps only the high bytes of 16-bit colour. Told the wrong byte order, it keeps the low."""
        if layout == "LA;16B":
            grey = _unpack(self._file, "RGBA")
            return grey[..., 0] << 8 | grey[..., 1]
        self._twin.seek(page)
        high, low = _unpack(self._file, layout), _unpack(self._twin, layout[:-1] + _OTHER_ORDER[layout[-1]])
        return (high << 8 | low)[..., 2::-1]

    def _open(self) -> ImageFile:
        return self._files.enter_context(PIL.Image.open(self.path))

    @cached_property
    def _file(self) -> ImageFile:
        return self._open()

    @cached_property
    def _twin(self) -> ImageFile:
        return self._open()

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except KeepsightError:
            raise
        except _FAULTS as error:
            raise KeepsightError(f"Cannot read the image {self.path}: {error}.") from error


def _upright(file: ImageFile) -> PIL.Image.Image:
    PIL.ImageOps.exif_transpose(file, in_place=True)
    return file


def _deep_layout(file: ImageFile) -> str | None:
    """Pillow's name for how a colour image is stored, if that is with 16 bits."""
    if not file.tile:
        return None
    if (arguments := file.tile[0].args) == ("RGB", 65535):  # PPM
        return "RGB;16B"
    layout = arguments[0] if isinstance(arguments, tuple) else arguments
    return (
        layout
        if isinstance(layout, str) and layout[:-1] in ("RGB;16", "RGBA;16", "RGBX;16", "LA;16")
        else None
    )


def _unpack(file: ImageFile, layout: str) -> Deep:
    for place, tile in enumerate(file.tile):
        if tile.codec_name == "ppm":
            tile = tile._replace(codec_name="raw", args=layout)
        file.tile[place] = tile._replace(
            args=(layout, *tile.args[1:]) if isinstance(tile.args, tuple) else layout
        )
    return np.asarray(_upright(file), np.uint16)
