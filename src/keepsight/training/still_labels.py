"""The labelled objects in a folder of pictures: masks in PNG files, COCO's JSON, or YOLO's text files."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage

from keepsight.box import Box
from keepsight.core.errors import KeepsightError
from keepsight.formats.label_maps import read_labels

PICTURES = (".jpg", ".jpeg", ".png", ".bmp", ".webp")
MASK_FOLDER = re.compile("mask|annotation", re.IGNORECASE)
FRAGMENT = 0.15  # of a mask's largest part, under which a part is no object of its own


class Instance(NamedTuple):
    box: Box
    mask: NDArray[np.bool_] | None  # of the whole picture


type Size = tuple[int, int]
type Outline = Box | list[NDArray[np.float64]]  # or polygons
type Reader = Callable[[Size], Iterator[Instance]]


def labelled_pictures(folder: Path) -> dict[Path, Reader]:
    """Each labelled picture under `folder`, by name, with a function from its size to its objects."""
    files = sorted(path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("."))
    pictures: list[Path] = []
    readers: dict[str, dict[Path, Reader]] = defaultdict(dict)
    for path in files:
        suffix = path.suffix.lower()
        if suffix == ".png" and MASK_FOLDER.search(str(path.parent.relative_to(folder))):
            readers[path.stem][path] = partial(_from_mask, path)
        elif suffix in PICTURES:
            pictures.append(path)
        elif suffix == ".txt":
            readers[path.stem][path] = partial(_from_yolo, path)
        elif suffix == ".json":
            for name, annotations in _coco_annotations(path).items():
                readers[name.stem][path.parent / name] = partial(_from_coco, annotations)
    found = {
        picture: labels[max(labels, key=lambda label: len({*label.parts} & {*picture.parts}))]
        for picture in pictures
        if (labels := readers.get(picture.stem))
    }
    if not found:
        raise KeepsightError(
            f"{folder} has no labelled picture. Each needs a PNG of its name in a folder of masks, "
            "a YOLO text file of its name, or an entry in a COCO JSON file."
        )
    return found


def _from_mask(path: Path, size: Size) -> Iterator[Instance]:
    """An indexed or low-valued PNG numbers its objects. In another, each large bright part is one."""
    with Image.open(path) as image:
        indexed = image.mode == "P"
        clear = image.has_transparency_data and image.convert("RGBA").getchannel("A").histogram()[0]
        picture = Image.fromarray(read_labels(path)) if indexed or clear else image.convert("L")
        levels = np.asarray(picture.resize(size, Image.Resampling.NEAREST))
    if indexed or levels.max() < 128:
        # Pascal VOC and DAVIS mark unlabelled pixels with 255, unless that is all that they mark.
        numbers = np.where((levels == 255) & ((levels % 255).any()), 0, levels)
    else:
        numbers = ndimage.label(levels >= 128, np.ones((3, 3)))[0]
    areas = np.bincount(numbers.ravel(), minlength=2)[1:]
    for number in np.flatnonzero(areas > (0 if indexed else FRAGMENT * areas.max())):
        yield from outlined(numbers == number + 1)


def _from_yolo(path: Path, size: Size) -> Iterator[Instance]:
    for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
        if not (fields := line.replace(",", " ").split()):
            continue
        try:
            points = _points(fields[1:]) * size
        except ValueError:
            points = np.empty((0, 2))
        if len(points) < 2:
            raise KeepsightError(f"{path}, line {number}: expected a class, then a box or a polygon.")
        yield from (
            [Instance(Box.from_centre(*points.flat), None)] if len(points) == 2 else _drawn([points], size)
        )


def _coco_annotations(path: Path) -> dict[Path, list[Outline]]:
    try:
        content = json.loads(path.read_bytes())
        if not isinstance(content, dict) or "annotations" not in content:
            return {}
        names = {image["id"]: Path(image["file_name"]) for image in content["images"]}
        by_picture = defaultdict(list)
        for annotation in content["annotations"]:
            if "bbox" in annotation and not int(annotation.get("iscrowd") or 0):
                by_picture[names[annotation["image_id"]]].append(_coco_outline(annotation))
    except (ValueError, KeyError, TypeError) as error:
        raise KeepsightError(f"{path} is not a COCO file: {error!r}.") from error
    return by_picture


def _coco_outline(annotation: dict[str, Any]) -> Outline:
    if isinstance(polygons := annotation.get("segmentation"), list) and polygons:
        return list(map(_points, polygons))
    return Box(*_points(annotation["bbox"]).ravel().tolist())


def _from_coco(outlines: list[Outline], size: Size) -> Iterator[Instance]:
    for outline in outlines:
        yield from [Instance(outline, None)] if isinstance(outline, Box) else _drawn(outline, size)


def _points(numbers: Sequence[Any]) -> NDArray[np.float64]:
    return np.asarray_chkfinite(numbers, np.float64).reshape(-1, 2)


def _drawn(polygons: Sequence[NDArray[np.float64]], size: Size) -> Iterator[Instance]:
    mask = Image.new("1", size)
    for points in polygons:
        ImageDraw.Draw(mask).polygon(points.ravel().tolist(), fill=1)
    return outlined(np.asarray(mask))


def outlined(mask: NDArray[np.bool_]) -> Iterator[Instance]:
    if corners := Image.fromarray(mask).getbbox():
        x0, y0, x1, y1 = map(float, corners)
        yield Instance(Box(x0, y0, x1 - x0, y1 - y0), mask)
