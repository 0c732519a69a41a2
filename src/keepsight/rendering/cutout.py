"""Keep the masked objects, and make the rest transparent or plain."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor

from keepsight.core.atomic import write_atomic
from keepsight.core.errors import KeepsightError
from keepsight.core.masks import BoolArray
from keepsight.formats.masks import frame_name
from keepsight.formats.rows import Row, picture_names
from keepsight.video.canvas import Canvas
from keepsight.video.source import Picture, Source

GREEN = "#00b140"  # as chroma keys expect


class Cutout:
    """With no `background`, its canvases have an alpha plane, and are black where that is clear."""

    def __init__(self, source: Source, background: str | None = None) -> None:
        self.size, self.pixel_shape = (source.width, source.height), source.pixel_shape
        self.transparent, self._names = background is None, picture_names(source)
        try:
            self._rgb = ImageColor.getrgb(background or "black")[:3]
        except ValueError:
            raise KeepsightError(
                f"A colour is a name or #rrggbb, as in white or {GREEN}, not {background!r}."
            ) from None

    def __call__(self, picture: Picture, rows: Sequence[Row]) -> Canvas:
        result = Canvas(*self.size, picture.canvas.colours)
        result.fill(0, 0, *self.size, self._rgb[::-1])
        kept = _union(rows, result.planes[0].shape)
        coloured = kept[::2, ::2] | kept[1::2, ::2] | kept[::2, 1::2] | kept[1::2, 1::2]
        for ours, theirs, where in zip(
            result.planes, picture.canvas.planes, (kept, coloured, coloured), strict=True
        ):
            np.copyto(ours, theirs, where=where)
        result.alpha = kept * np.uint8(255) if self.transparent else None
        return result

    def save(self, picture: Picture, rows: Sequence[Row], folder: Path) -> None:
        """As a PNG, whose colours have not been through 4:2:0."""
        kept = _union(rows, self.size[::-1])
        pixels, content = (
            np.full((*kept.shape, 4), (*self._rgb, 0 if self.transparent else 255), np.uint8),
            io.BytesIO(),
        )
        pixels[kept, :3], pixels[kept, 3] = picture.image[kept, ::-1], 255
        Image.fromarray(pixels).save(content, "PNG", compress_level=1)
        write_atomic(folder / frame_name(picture.index, self._names), content.getbuffer())


def _union(rows: Sequence[Row], shape: tuple[int, ...]) -> BoolArray:
    kept = np.zeros(shape, bool)
    for mask in filter(None, (row.packed_mask for row in rows)):
        kept[mask.slices] |= mask.patch()
    return kept
