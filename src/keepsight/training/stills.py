"""Objects in still pictures, each with the scene around it."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress
from operator import not_
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from keepsight.box import Box
from keepsight.core.errors import KeepsightError
from keepsight.core.folders import cache_folder
from keepsight.training.clips import TARGET_SIDE
from keepsight.training.heads import find_head
from keepsight.training.progress import progress_bar
from keepsight.training.still_labels import Instance, Reader, labelled_pictures

LEAST_SIDE = 20  # pixels; a smaller object's outline is mostly the labeller's guess
RUN = 50  # stills that are held out together
SURROUNDINGS = 2.5  # box sides that are kept beyond each edge


class Still(NamedTuple):
    pixels: NDArray[np.uint8]  # (H, W, 3), BGR
    box: Box
    mask: NDArray[np.uint8] | None = None  # spans `box`, from 0 to 255
    body: tuple[Box, NDArray[np.uint8]] | None = None  # the box and mask of what it is a part of


def load_stills(folders: Sequence[Path]) -> list[Still]:
    """Every usable object, in the order of the files' names, and then their heads."""
    pictures = {path: read for folder in folders for path, read in labelled_pictures(folder).items()}
    if not pictures:
        return []
    with progress_bar("Stills", len(pictures)) as advance:
        stills = on_disk(still for path, read in pictures.items() for still in _objects(path, read, advance))
    if not stills:
        raise KeepsightError(f"No object in the stills is in view and {LEAST_SIDE} pixels a side or more.")
    return sorted(stills, key=lambda still: still.body is not None)


def on_disk(stills: Iterable[Still]) -> list[Still]:
    """The same, with their pixels in a file that is mapped into memory."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=cache_folder()) as file:
        places = []
        for still in stills:
            places.append((file.tell(), still.pixels.shape, still[1:]))
            file.write(still.pixels.tobytes())
        if not places:
            return []
        file.flush()
        stored = np.memmap(file, np.uint8, "r")
    return [Still(np.ndarray(shape, np.uint8, stored, start), *rest) for start, shape, rest in places]


def split_stills(stills: Sequence[Still]) -> tuple[list[Still], list[Still]]:
    """Most of them, and a twentieth held out, in runs that keep one picture's objects together."""
    if len(stills) < 20 * RUN:
        return list(stills), list(stills)
    held = [i // RUN % 20 == 0 for i in range(len(stills))]
    return list(compress(stills, map(not_, held))), list(compress(stills, held))


def whole_and_head(picture: Image.Image, instance: Instance) -> tuple[Still | None, Still | None]:
    """Each if it is usable."""
    head = find_head(instance)
    return (
        _shrunk(picture, instance) if _usable(instance.box, *picture.size) else None,
        _shrunk(picture, head, instance) if head and head.box.y > 1 else None,
    )


def _objects(path: Path, read: Reader, advance: Callable[[int], None]) -> Iterator[Still]:
    try:
        with Image.open(path) as image:
            picture = ImageOps.exif_transpose(image).convert("RGB")
        instances = list(read(picture.size))
    except OSError as error:
        raise KeepsightError(f"{path} or its labels cannot be read: {error}") from error
    advance(1)
    return (still for instance in instances for still in whole_and_head(picture, instance) if still)


def _usable(box: Box, width: int, height: int) -> bool:
    """An object that three borders cut has little outline to learn from."""
    gaps = box.x, box.y, width - box.x - box.w, height - box.y - box.h
    inside = 0 < box.centre[0] < width and 0 < box.centre[1] < height
    return inside and min(box.w, box.h) >= 6 and box.side >= LEAST_SIDE and sum(gap < 2 for gap in gaps) < 3


def _shrunk(picture: Image.Image, instance: Instance, body: Instance | None = None) -> Still:
    box = instance.box
    margin, zoom = SURROUNDINGS * box.side, min(TARGET_SIDE / box.side, 1)
    left, top = max(int(box.x - margin), 0), max(int(box.y - margin), 0)
    right, bottom = (
        min(int(box.x + box.w + margin), picture.width),
        min(int(box.y + box.h + margin), picture.height),
    )
    size = round((right - left) * zoom), round((bottom - top) * zoom)
    pixels = np.asarray(picture.resize(size, Image.Resampling.BOX, (left, top, right, bottom)))[:, :, ::-1]
    scale = np.tile(np.divide(size, (right - left, bottom - top)), 2)
    placed = Box(*(scale * (box.x - left, box.y - top, box.w, box.h)).tolist())
    if instance.mask is None:
        return Still(pixels, placed)
    corners = box.x, box.y, box.x + box.w, box.y + box.h
    mask = _levels(instance.mask, (int(placed.w) + 1, int(placed.h) + 1), corners)
    if body is None or body.mask is None:
        return Still(pixels, placed, np.array(mask))
    whole = _levels(body.mask, size, (left, top, right, bottom))
    x0, y0, x1, y1 = map(float, whole.getbbox() or (0, 0, *size))
    return Still(
        pixels,
        placed,
        np.array(mask),
        (Box(x0, y0, x1 - x0, y1 - y0), np.array(whole.crop((x0, y0, x1, y1)))),
    )


def _levels(
    mask: NDArray[np.bool_], size: tuple[int, int], corners: tuple[float, float, float, float]
) -> Image.Image:
    return Image.fromarray(mask).convert("L").resize(size, Image.Resampling.BOX, corners)
