"""Draw each object's box, mask, id, label and trail."""

from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont

from keepsight.core.masks import PackedMask
from keepsight.formats.rows import Row
from keepsight.video.canvas import Canvas
from keepsight.video.source import Picture, Source

#: Objects' colours, by id. None is the red of a lost box.
COLOURS = ("#2ee6a6", "#ffd23f", "#4dc3ff", "#ff9de2", "#b9a2ff", "#c6f25b", "#ffffff")
LOST_COLOUR = "#ff4d5e"

_TRAIL_SECONDS = 1.0


def _bgr(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:])[::-1])


def _font(size: int) -> PIL.ImageFont.FreeTypeFont | PIL.ImageFont.ImageFont:
    # Pillow's own font has little beyond ASCII.
    for name in ("DejaVuSans.ttf", "Arial.ttf", "arial.ttf"):
        with suppress(OSError):
            return PIL.ImageFont.truetype(name, size)
    return PIL.ImageFont.load_default(size)


class Boxes:
    """A lost object is red and shows only its corners. An absent one is not drawn."""

    def __init__(self, source: Source) -> None:
        self.size, self.pixel_shape = (source.width, source.height), source.pixel_shape
        # Even, as the colour planes' pixels are two wide.
        self._line = 2 * max(1, round(min(self.size) / 600))
        self._font = _font(6 * self._line)
        length = max(2, min(round(source.fps * _TRAIL_SECONDS), 120))
        self._trails: defaultdict[int, deque[tuple[float, float]]] = defaultdict(lambda: deque(maxlen=length))
        self._tags: dict[tuple[str, str], Canvas] = {}

    def __call__(self, picture: Picture, rows: Sequence[Row]) -> Canvas:
        for row in rows:
            trail = self._trails[row.id]
            if row.lost:
                trail.clear()
            else:
                trail.append(row.box.centre)
            if not row.absent:
                colour = LOST_COLOUR if row.lost else COLOURS[(row.id - 1) % len(COLOURS)]
                if row.packed_mask:
                    self._tint(picture.canvas, row.packed_mask, colour)
                self._draw_trail(picture.canvas, trail, colour)
                self._draw_box(picture.canvas, row, colour)
        return picture.canvas

    def _tint(self, canvas: Canvas, mask: PackedMask, colour: str) -> None:
        x, y, w, h = mask.bounds
        inside = np.pad(mask.patch(), ((y % 2, (y + h) % 2), (x % 2, (x + w) % 2)))
        planes, tints = canvas.window(x, y, x + w, y + h), self._tag("", colour, canvas).planes
        for plane, tint, step in zip(planes, tints, (1, 2, 2), strict=True):
            np.copyto(plane, plane // 2 + tint[0, 0] // 2, where=inside[::step, ::step])

    def _draw_box(self, canvas: Canvas, row: Row, colour: str) -> None:
        line = self._line
        left, top, right, bottom = (
            2 * round(edge / 2) for edge in (row.x, row.y, row.x + row.w, row.y + row.h)
        )
        left, top, right, bottom = left - line, top - line, right + line, bottom + line
        arm = min(row.w, row.h) / 3 + line
        for x in (left, right - line):
            for start, stop in [(top, top + arm), (bottom - arm, bottom)] if row.lost else [(top, bottom)]:
                canvas.fill(x, start, x + line, stop, _bgr(colour))
        for y in (top, bottom - line):
            for start, stop in [(left, left + arm), (right - arm, right)] if row.lost else [(left, right)]:
                canvas.fill(start, y, stop, y + line, _bgr(colour))
        tag = self._tag(" ".join(filter(None, (str(row.id), row.label, "lost" * row.lost))), colour, canvas)
        x, y = max(min(left, (canvas.width - tag.width) // 2 * 2), 0), max(top - tag.height, 0)
        for ours, theirs in zip(canvas.window(x, y, x + tag.width, y + tag.height), tag.planes, strict=True):
            ours[:] = theirs[: ours.shape[0], : ours.shape[1]]

    def _draw_trail(self, canvas: Canvas, trail: Sequence[tuple[float, float]], colour: str) -> None:
        if len(trail) < 2:
            return
        points = np.array(trail)
        low, high = (
            np.floor(bound / 2) * 2 for bound in (points.min(0) - self._line, points.max(0) + self._line)
        )
        low, high = np.maximum(low, 0), np.minimum(high + 2, self.size)
        if (high <= low).any():
            return
        # Drawn as a stencil at half size, which the colour planes take as it is.
        y, u, v = canvas.window(*low, *high)
        stencil = PIL.Image.new("L", u.shape[::-1])
        PIL.ImageDraw.Draw(stencil).line(((points - low) / 2).ravel().tolist(), 1, self._line // 2)
        rows, columns = np.divmod(np.flatnonzero(np.asarray(stencil).view(bool)), u.shape[1])
        levels = [plane[0, 0] for plane in self._tag("", colour, canvas).planes]
        u[rows, columns], v[rows, columns] = levels[1:]
        y[2 * rows + [[0], [0], [1], [1]], 2 * columns + [[0], [1], [0], [1]]] = levels[0]

    def _tag(self, text: str, colour: str, like: Canvas) -> Canvas:
        if (text, colour) not in self._tags:
            size = (2 * round(self._font.getlength(text) / 2) + 3 * self._line, 8 * self._line)
            tag = PIL.Image.new("RGB", size, _bgr(colour))
            PIL.ImageDraw.Draw(tag).text((size[0] / 2, size[1] / 2), text, "black", self._font, "mm")
            self._tags[text, colour] = Canvas.from_bgr(np.array(tag), like.colours)
        return self._tags[text, colour]
