"""Objects in still pictures, each with the scene around it."""

import tempfile
from collections.abc import Iterator, Sequence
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
from keepsight.training.progress import progress_bar
from keepsight.training.still_labels import Instance, Reader, labelled_pictures

LEAST_SIDE = 20  # pixels; a smaller object's outline is mostly the labeller's guess
RUN = 50  # stills that are held out together
SURROUNDINGS = 2.5  # box sides that are kept beyond each edge


class Still(NamedTuple):
    pixels: NDArray[np.uint8]  # (H, W, 3), BGR
    box: Box
    mask: NDArray[np.uint8] | None = None  # spans `box`, from 0 to 255


def load_stills(folders: Sequence[Path]) -> list[Still]:
    """Every usable object, in the order of the files' names. Pixels stay on disk, mapped into memory."""
    pictures = {path: read for folder in folders for path, read in labelled_pictures(folder).items()}
    if not pictures:
        return []
    cache_folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=cache_folder()) as file, progress_bar("Stills", len(pictures)) as advance:
        places = []
        for path, read in pictures.items():
            for pixels, box, mask in _objects(path, read):
                places.append((file.tell(), pixels.shape, box, mask))
                file.write(pixels.tobytes())
            advance(1)
        if not places:
            raise KeepsightError(
                f"No object in the stills is in view and {LEAST_SIDE} pixels a side or more."
            )
        file.flush()
        stored = np.memmap(file, np.uint8, "r")
    return [Still(np.ndarray(shape, np.uint8, stored, start), *rest) for start, shape, *rest in places]


def split_stills(stills: Sequence[Still]) -> tuple[list[Still], list[Still]]:
    """Most of them, and a twentieth held out, in runs that keep one picture's objects together."""
    if len(stills) < 20 * RUN:
        return list(stills), list(stills)
    held = [i // RUN % 20 == 0 for i in range(len(stills))]
    return list(compress(stills, map(not_, held))), list(compress(stills, held))


def _objects(path: Path, read: Reader) -> Iterator[Still]:
    try:
        with Image.open(path) as image:
            picture = ImageOps.exif_transpose(image).convert("RGB")
        instances = list(read(picture.size))
    except OSError as error:
        raise KeepsightError(f"{path} or its labels cannot be read: {error}") from error
    return (_shrunk(picture, instance) for instance in instances if _usable(instance.box, *picture.size))


def _usable(box: Box, width: int, height: int) -> bool:
    """An object that three borders cut has little outline to learn from."""
    gaps = box.x, box.y, width - box.x - box.w, height - box.y - box.h
    inside = 0 < box.centre[0] < width and 0 < box.centre[1] < height
    return inside and min(box.w, box.h) >= 6 and box.side >= LEAST_SIDE and sum(gap < 2 for gap in gaps) < 3


def _shrunk(picture: Image.Image, instance: Instance) -> Still:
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
    mask = Image.fromarray(instance.mask).convert("L")
    corners = box.x, box.y, box.x + box.w, box.y + box.h
    return Still(pixels, placed, np.array(mask.resize(_ceiling(placed), Image.Resampling.BOX, corners)))


def _ceiling(box: Box) -> tuple[int, int]:
    return int(box.w) + 1, int(box.h) + 1
