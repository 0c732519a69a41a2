"""What a render does to each picture: draw boxes, blur the objects, or crop to follow them."""

import math
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont

from keepsight.box import Box
from keepsight.formats.rows import Row
from keepsight.video.source import Image, Picture, Source

#: Objects' colours, by id. None is the red of a lost box.
COLOURS = ("#2ee6a6", "#ffd23f", "#4dc3ff", "#ff9de2", "#b9a2ff", "#c6f25b", "#ffffff")
LOST_COLOUR = "#ff4d5e"

_TRAIL_SECONDS = 1.0
# Boxes are a little off at times, and a blur must cover the object even then.
_BLUR_MARGIN = 0.15
_BLUR_CELLS = 5
_CROP_ZOOM = 2.5
_CROP_LEAST_HEIGHT = 240
_PAN_SECONDS, _ZOOM_SECONDS = 0.25, 1.0


class Effect(Protocol):
    #: Width and height of the result.
    size: tuple[int, int]

    def __call__(self, picture: Picture, rows: Sequence[Row]) -> Image:
        """Pictures come in order, each with its own rows. Their pixels may be changed in place."""


def _window(image: Image, left: float, top: float, right: float, bottom: float) -> tuple[Image, int, int]:
    """A view of the part that lies in the image, and where it starts."""
    x, y = max(math.floor(left), 0), max(math.floor(top), 0)
    return image[y : max(math.ceil(bottom), y), x : max(math.ceil(right), x)], x, y


def _bgr(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:])[::-1])


def _font(size: int) -> PIL.ImageFont.FreeTypeFont | PIL.ImageFont.ImageFont:
    # Pillow's own font has little beyond ASCII.
    for name in ("DejaVuSans.ttf", "Arial.ttf", "arial.ttf"):
        with suppress(OSError):
            return PIL.ImageFont.truetype(name, size)
    return PIL.ImageFont.load_default(size)


class Boxes:
    """Each object's box, id, label and trail. A lost one is red and shows only its corners."""

    def __init__(self, source: Source) -> None:
        self.size = source.width, source.height
        self._line = max(2, round(min(self.size) / 300))
        self._font = _font(6 * self._line)
        length = max(2, min(round(source.fps * _TRAIL_SECONDS), 120))
        self._trails: defaultdict[int, deque[tuple[float, float]]] = defaultdict(lambda: deque(maxlen=length))
        self._tags: dict[tuple[str, str], PIL.Image.Image] = {}

    def __call__(self, picture: Picture, rows: Sequence[Row]) -> Image:
        for row in rows:
            self._draw(picture.image, row)
        return picture.image

    def _draw(self, image: Image, row: Row) -> None:
        trail, line = self._trails[row.id], self._line
        if row.lost:
            trail.clear()
        else:
            trail.append(row.box.centre)
        colour = LOST_COLOUR if row.lost else COLOURS[(row.id - 1) % len(COLOURS)]
        tag = self._tag(" ".join(filter(None, (str(row.id), row.label, "lost" * row.lost))), colour)
        tag_x = max(min(row.x - line, self.size[0] - tag.width), 0)
        tag_y = max(row.y - tag.height - line + 1, 0)

        # Only the part that is drawn on goes through Pillow: a whole frame would cost more than encoding.
        corners = [(row.x, row.y), (row.x + row.w, row.y + row.h), (tag_x, tag_y)]
        points = np.array([*corners, (tag_x + tag.width, tag_y + tag.height), *trail])
        view, x, y = _window(image, *(points.min(0) - line - 1), *(points.max(0) + line + 1))
        if not view.size:
            return
        canvas = PIL.Image.fromarray(view)
        draw = PIL.ImageDraw.Draw(canvas)
        left, top = round(row.x - x) - line, round(row.y - y) - line
        right, bottom = round(row.x + row.w - x) + line - 1, round(row.y + row.h - y) + line - 1
        if row.lost:
            arm = min(row.w, row.h) / 3 + line
            for cx, dx in ((left, arm), (right, -arm)):
                for cy, dy in ((top, arm), (bottom, -arm)):
                    draw.line([(cx + dx, cy), (cx, cy), (cx, cy + dy)], _bgr(colour), line)
        else:
            draw.line([(px - x, py - y) for px, py in trail], _bgr(colour), line)
            draw.rectangle((left, top, right, bottom), outline=_bgr(colour), width=line)
        canvas.paste(tag, (round(tag_x - x), round(tag_y - y)))
        view[:] = np.asarray(canvas)

    def _tag(self, text: str, colour: str) -> PIL.Image.Image:
        if (text, colour) not in self._tags:
            size = (round(self._font.getlength(text)) + 3 * self._line, 8 * self._line)
            tag = self._tags[text, colour] = PIL.Image.new("RGB", size, _bgr(colour))
            PIL.ImageDraw.Draw(tag).text((size[0] / 2, size[1] / 2), text, "black", self._font, "mm")
        return self._tags[text, colour]


class Blur:
    """Hides each object from its first row to its last. Its last box stays hidden while it is lost."""

    def __init__(self, source: Source, rows: list[Row]) -> None:
        self.size = source.width, source.height
        self._last_frames = {row.id: row.frame for row in rows}
        self._coming = deque(rows)
        self._held: dict[int, Box] = {}

    def __call__(self, picture: Picture, rows: Sequence[Row]) -> Image:
        # Read from the whole track, so that a frame with no row of its own is covered too.
        while self._coming and self._coming[0].frame <= picture.index:
            row = self._coming.popleft()
            self._held[row.id] = row.box
        for id, (x, y, w, h) in self._held.items():
            margin = _BLUR_MARGIN * math.sqrt(w * h)
            view, _, _ = _window(picture.image, x - margin, y - margin, x + w + margin, y + h + margin)
            if view.size and picture.index <= self._last_frames[id]:
                # Averaging into a few cells discards the detail, which a Gaussian blur only weakens.
                patch = PIL.Image.fromarray(view)
                cells = patch.resize((_BLUR_CELLS, _BLUR_CELLS), PIL.Image.Resampling.BOX)
                view[:] = np.asarray(cells.resize(patch.size, PIL.Image.Resampling.BICUBIC))
        return picture.image


class Crop:
    """A window of the source's shape that pans and zooms smoothly to keep all the objects in view."""

    def __init__(self, source: Source, rows: list[Row]) -> None:
        from scipy.ndimage import gaussian_filter1d

        self._first = rows[0].frame
        count = rows[-1].frame - self._first + 1
        places, boxes = (
            np.array([row.frame - self._first for row in rows]),
            np.array([row.box for row in rows]),
        )
        lows, highs = np.full((count, 2), np.inf), np.full((count, 2), -np.inf)
        np.minimum.at(lows, places, boxes[:, :2])
        np.maximum.at(highs, places, boxes[:, :2] + boxes[:, 2:])
        filled = np.unique(places)
        edges = np.hstack([lows, highs])[filled].T
        lows, highs = np.hsplit(np.column_stack([np.interp(range(count), filled, edge) for edge in edges]), 2)

        whole = np.array([source.width, source.height])
        shares = ((highs - lows) / whole).max(1) * _CROP_ZOOM
        shares = np.minimum(gaussian_filter1d(shares, _ZOOM_SECONDS * source.fps, mode="nearest"), 1)
        halves = shares[:, None] * whole / 2
        centres = gaussian_filter1d((lows + highs) / 2, _PAN_SECONDS * source.fps, 0, mode="nearest")
        # Smoothness gives way where it would let an object leave the window, or the window the picture.
        centres = np.clip(np.clip(centres, highs - halves, lows + halves), halves, whole - halves)
        self._windows = np.clip(np.hstack([centres - halves, centres + halves]), 0, [*whole, *whole])
        share = min(max(np.median(shares), _CROP_LEAST_HEIGHT / whole.min()), 1)
        self.size = max(2, 2 * round(source.width * share / 2)), max(2, 2 * round(source.height * share / 2))

    def __call__(self, picture: Picture, rows: Sequence[Row]) -> Image:
        left, top, right, bottom = self._windows[
            np.clip(picture.index - self._first, 0, len(self._windows) - 1)
        ]
        view, x, y = _window(picture.image, left - 4, top - 4, right + 4, bottom + 4)
        part = (left - x, top - y, right - x, bottom - y)
        return np.array(PIL.Image.fromarray(view).resize(self.size, PIL.Image.Resampling.BICUBIC, part))
