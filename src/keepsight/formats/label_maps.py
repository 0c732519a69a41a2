"""One PNG of objects' ids, as data sets have it and as picture editors save it."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from keepsight.core.errors import KeepsightError

MAX_ID = 255
_WHITE = 250  # or more; making a palette averages the lightest greys
#: PASCAL VOC's, which DAVIS took over: an id's bits are dealt to red, green and blue, highest place first.
PALETTE = bytes(
    sum((id >> (3 * place + channel) & 1) << (7 - place) for place in range(3))
    for id in range(MAX_ID + 1)
    for channel in range(3)
)

type Labels = NDArray[np.uint8]


def read_labels(path: Path) -> Labels:
    """(H, W) ids. A picture in black and white, or on a clear ground, has one object, whose id is 1."""
    try:
        with Image.open(path) as picture:
            if picture.mode.startswith("I"):
                return _by_level(np.asarray(picture), path)
            if picture.mode == "P" and _is_numbered(picture):
                return np.asarray(picture)
            pixels = np.asarray(picture.convert("RGBA"))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise KeepsightError(f"Cannot read the mask {path}: {error}") from None
    opaque = pixels[..., 3] >= 128
    colours = pixels[..., :3] * opaque[..., None]
    is_grey = (colours == colours[..., :1]).all()
    labels = _by_level(colours[..., 0], path) if is_grey else _by_palette(colours)
    if not opaque.all() and (labels is None or not labels.any()):
        return opaque.view(np.uint8)
    if labels is None:
        raise KeepsightError(
            f"The mask {path} is in colour. Save it as an indexed PNG, or in black and white."
        )
    return labels


def _is_numbered(picture: Image.Image) -> bool:
    """Whether the indices are ids. An editor or an optimiser that makes a palette numbers it as it likes."""
    used = np.flatnonzero(picture.histogram())
    entries = picture.crop((0, 0, len(used), 1))
    entries.putdata(used.tolist())
    colours = np.asarray(entries.convert("RGBA"))[0]
    if len(np.unique(colours, axis=0)) < len(used):
        return True
    ground = (colours[:, 3] == 0) | ~colours[:, :3].any(1)
    shaded = (colours[:, :3] == colours[:, :1]).all() and len(used) > 2 and colours[:, 0].max() >= _WHITE
    return not shaded and (not ground.any() or bool(ground[0] and used[0] == 0))


def _by_level(levels: NDArray[np.integer], path: Path) -> Labels:
    if (top := int(levels.max())) >= _WHITE:
        between = ((levels > 0) & (levels < top))[:-1, :-1]
        flat = (levels[:-1, :-1] == levels[1:, :-1]) & (levels[:-1, :-1] == levels[:-1, 1:])
        # Ids fill areas, and the greys of a soft edge change from pixel to pixel.
        if 2 * (flat & between).sum() <= between.sum():
            return (levels > top // 2).view(np.uint8)
    if top > MAX_ID:
        raise KeepsightError(f"The mask {path} has the value {top}, and ids go up to {MAX_ID}.")
    return levels.astype(np.uint8)


def _by_palette(colours: NDArray[np.uint8]) -> Labels | None:
    """An editor may save an indexed picture in full colour."""
    palette = Image.new("P", (1, 1))
    palette.putpalette(PALETTE)
    indexed = Image.fromarray(colours).quantize(palette=palette, dither=Image.Dither.NONE)
    return np.asarray(indexed) if np.array_equal(np.asarray(indexed.convert("RGB")), colours) else None
