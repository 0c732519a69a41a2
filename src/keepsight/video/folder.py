"""A folder of images, read as a video."""

import re
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps

from keepsight.core.errors import EndedEarlyError, KeepsightError
from keepsight.core.frames import as_frame
from keepsight.video.source import Image, Picture, Pictures, Recording, check_size

SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


def list_images(folder: Path) -> list[Path]:
    """The folder's images in natural order (2.jpg before 10.jpg), without hidden files."""

    def natural(path: Path) -> tuple[list[str | int], str]:
        parts = re.split(r"(\d+)", path.stem.casefold())
        return [int(part) if i % 2 else part for i, part in enumerate(parts)], path.name

    paths = (path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted((path for path in paths if path.suffix.lower() in SUFFIXES), key=natural)


def read_image(path: Path) -> Image:
    """An image file as uint8 BGR, turned as its EXIF orientation says."""
    try:
        with PIL.Image.open(path) as file:
            check_size(str(path), *file.size)
            PIL.ImageOps.exif_transpose(file, in_place=True)
            image: PIL.Image.Image = file
            if image.mode.startswith("I;16") or (image.mode, file.format) == ("I", "PPM"):
                # Pillow's own conversion clips 16-bit values, which leaves a white picture.
                image = PIL.Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            elif image.mode in ("I", "F"):
                raise KeepsightError(f"{path} has 32-bit pixels. Save it with 8 or 16 bits.")
            if image.mode != "RGB":
                image = image.convert("RGB")
            pixels = bytearray(image.tobytes("raw", "BGR"))
    except (OSError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        raise KeepsightError(f"Cannot read the image {path}: {error}.") from error
    return np.frombuffer(pixels, np.uint8).reshape(image.height, image.width, 3)


class ImageFolder(Recording):
    def __init__(self, path: Path, fps: float) -> None:
        self.path = path
        self.name = str(path)
        self.fps = fps
        self.paths = list_images(path)
        if not self.paths:
            hint = f" Did you mean {path / 'img'}?" if (path / "img").is_dir() else ""
            raise KeepsightError(f"The folder {path} holds no images.{hint}")
        self.expected_count = len(self.paths)
        self.height, self.width = read_image(self.paths[0]).shape[:2]

    def count(self) -> int:
        return len(self.paths)

    def frames(self, start: int = 0, stop: int | None = None) -> Pictures:
        return (self._read(index) for index in range(self.count())[start:stop])

    def frames_backward(self, start: int, stop: int) -> Pictures:
        return (self._read(index) for index in reversed(range(self.count())[start:stop]))

    def _read(self, index: int) -> Picture:
        try:
            image = read_image(self.paths[index])
        except KeepsightError as error:
            raise EndedEarlyError(f"Stopped at frame {index}. {error}") from error
        height, width = image.shape[:2]
        if (width, height) != (self.width, self.height):
            raise EndedEarlyError(
                f"Stopped at frame {index}. {self.paths[index]} is {width}x{height}, "
                f"but the first image is {self.width}x{self.height}."
            )
        return Picture(index, index / self.fps, as_frame(image))
