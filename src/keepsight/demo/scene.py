"""A balloon drifts over hills, comes closer, and passes behind a mast."""

import math
import os
from collections.abc import Iterator

import numpy as np
import PIL.Image
import PIL.ImageDraw
from numpy.typing import NDArray

from keepsight.box import Box
from keepsight.video.source import Image
from keepsight.video.writer import VideoWriter

FPS = 30
_GORES = np.array([(214, 48, 49), (253, 203, 110), (9, 132, 227), (250, 250, 245), (225, 112, 40)])


class Scene:
    """`count` frames of uint8 BGR, the same for the same arguments.

    `truth` is (count, 4). `mast` is the occluder's width as a share of the picture's: the default
    hides half the balloon, 0.2 hides all of it for a while (its truth is then NaN), and 0 is none.
    """

    def __init__(
        self, width: int = 640, height: int = 360, count: int = 150, *, mast: float = 0.04, seed: int = 0
    ) -> None:
        self.width, self.height = width, height
        random = np.random.default_rng(seed)
        # The camera pans across this margin.
        self._margin = width // 10
        self._landscape = _landscape(width + self._margin, height, random)
        self._balloon = _balloon(random)
        self._mast = _mast(round(width * mast), height, random) if round(width * mast) else None
        self._mast_left = round(width * (0.56 - mast / 2))
        self._boxes = [self._box(index / max(count - 1, 1)) for index in range(count)]
        self.truth = np.array(self._boxes)
        left, right = self.truth[:, 0], self.truth[:, 0] + self.truth[:, 2]
        self.truth[(left >= self._mast_left) & (right <= self._mast_left + width * mast)] = np.nan

    def __len__(self) -> int:
        return len(self._boxes)

    def __iter__(self) -> Iterator[Image]:
        return map(self.frame, range(len(self)))

    def frame(self, index: int) -> Image:
        pan = self._margin * index // len(self)
        canvas = self._landscape.crop((pan, 0, pan + self.width, self.height))
        x, y, w, h = self._boxes[index]
        # Placed to a fraction of a pixel, at twice the size and then averaged, so that the truth is exact.
        left, top, size = math.floor(x), math.floor(y), (2 * math.ceil(w + 1), 2 * math.ceil(h + 1))
        sx, sy = self._balloon.width / w, self._balloon.height / h
        matrix = (sx / 2, 0, (left - x) * sx, 0, sy / 2, (top - y) * sy)
        sprite = self._balloon.transform(
            size, PIL.Image.Transform.AFFINE, matrix, PIL.Image.Resampling.BILINEAR
        ).reduce(2)
        canvas.paste(sprite, (left, top), sprite)
        if self._mast is not None:
            canvas.paste(self._mast, (self._mast_left, 0))
        pixels = bytearray(canvas.tobytes("raw", "BGR"))
        return np.frombuffer(pixels, np.uint8).reshape(self.height, self.width, 3)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the scene as an H.264 file."""
        with VideoWriter(path, self.width, self.height, FPS) as writer:
            for index, image in enumerate(self):
                writer.write(image, index / FPS)

    def _box(self, progress: float) -> Box:
        height = self.height * (0.17 + 0.11 * math.sin(progress * math.pi * 0.7))
        x = self.width * (0.12 + 0.74 * progress)
        y = self.height * (0.45 + 0.14 * math.cos(progress * 2 * math.pi))
        return Box.from_centre(x, y, height * 0.75, height)


def _noise(width: int, height: int, cells: int, random: np.random.Generator) -> NDArray[np.float32]:
    """Smooth noise with detail at five scales, (height, width), about -1 to 1."""
    total = np.zeros((height, width), np.float32)
    for octave in range(5):
        rows = cells << octave
        grid = random.standard_normal((rows, rows * width // height + 2), np.float32)
        layer = PIL.Image.fromarray(grid).resize((width, height), PIL.Image.Resampling.BICUBIC)
        total += np.asarray(layer) * 0.5 * 0.62**octave
    return total


def _picture(rgb: NDArray[np.floating]) -> PIL.Image.Image:
    return PIL.Image.fromarray(np.clip(rgb, 0, 255).astype(np.uint8))


def _landscape(width: int, height: int, random: np.random.Generator) -> PIL.Image.Image:
    down = np.linspace(0, 1, height, dtype=np.float32)[:, None]
    across = np.linspace(0, 1, width)
    rgb = np.array([96, 155, 222], np.float32) + down[..., None] * np.array([170, 110, 30], np.float32)
    rgb = rgb + np.clip(_noise(width, height, 4, random), 0, 1)[..., None] * (250 - rgb)
    grain = 1 + 0.2 * _noise(width, height, 14, random)[..., None]
    for level, colour in ((0.5, (112, 134, 160)), (0.64, (78, 124, 96)), (0.8, (104, 146, 62))):
        ridge = level + sum(0.05 / k * np.sin(across * 7 * k + random.uniform(0, 6.3)) for k in (1, 2, 5, 9))
        cover = np.clip((down - ridge) * height, 0, 1).astype(np.float32)[..., None]
        rgb += cover * (grain * np.array(colour, np.float32) - rgb)
    return _picture(rgb)


def _balloon(random: np.random.Generator) -> PIL.Image.Image:
    """An RGBA sprite that fills its 3:4 box."""
    width, height = 192, 256
    y, x = np.mgrid[0 : 1 : height * 1j, -1 : 1 : width * 1j]
    crown = np.sqrt(np.clip(1 - ((y - 0.35) / 0.35) ** 2, 1e-6, 1))
    radius = np.where(y < 0.35, crown, np.cos(np.clip(y - 0.35, 0, 0.47) * 2.85))
    around = np.arcsin(np.clip(x / radius, -1, 1))
    gores = (np.floor(around * 3 + 0.5) + 2 * np.floor(y * 4.4)).astype(int)
    light = (0.72 + 0.32 * np.cos(around + 0.5)) * (1 + 0.05 * _noise(width, height, 6, random))
    sprite = _picture(_GORES[gores % len(_GORES)] * light[..., None])
    sprite.putalpha(_picture(255.0 * ((np.abs(x) < radius) & (y < 0.8))))
    draw = PIL.ImageDraw.Draw(sprite)
    for rope in ((72, 202, 80, 230), (120, 202, 112, 230)):
        draw.line(rope, (50, 40, 30, 255), 4)
    draw.rounded_rectangle((76, 226, 116, 255), 5, (128, 84, 44, 255), (70, 44, 22, 255), 3)
    return sprite


def _mast(width: int, height: int, random: np.random.Generator) -> PIL.Image.Image:
    light = 0.6 + 0.4 * np.sin(np.linspace(0.6, 3, width)) + 0.12 * _noise(width, height, 20, random)
    return _picture(light[..., None] * np.array([150, 140, 128]))
