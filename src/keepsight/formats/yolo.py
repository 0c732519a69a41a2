"""YOLO's detection layout: `data.yaml`, and a text file for each picture."""

import math
import os
from collections.abc import Iterable
from pathlib import Path, PurePath

import yaml

from keepsight.core.atomic import write_atomic
from keepsight.core.errors import KeepsightError
from keepsight.formats.boxes import read_boxes
from keepsight.formats.rows import UNNAMED, Footage, Row, Video, check_keyframe_count, picture_names
from keepsight.formats.sampling import Sampler
from keepsight.formats.table import Table, read_text
from keepsight.formats.track_table import REQUIRED, TrackTable

INDEX = "data.yaml"


def picture_folder(folder: Path, wanted: Path) -> Path:
    """Where loaders look for the pictures of the labels in `folder`: `wanted`, if they would look there.

    They find a picture's labels by changing the last `images` in its path to `labels`.
    """
    head, found, tail = f"{wanted.resolve().as_posix()}/".rpartition("/images/")
    return wanted if found and Path(f"{head}/labels/{tail}") == folder.resolve() else folder / "images"


def write_yolo(folder: Path, rows: Iterable[Row], footage: Footage, sampler: Sampler) -> None:
    names, classes = footage.classes()
    pictures = sampler.pictures or folder / "images"
    labels = folder / "labels" if pictures == folder / "images" else folder
    relative = Path(os.path.relpath(pictures.resolve(), folder.resolve())).as_posix()
    index = [f"train: {_quoted(relative)}", "# Loaders need this. For a fair score, name other footage."]
    index += [f"val: {_quoted(relative)}", f"nc: {len(names)}", "names:"]
    index += [f"  {number}: {_quoted(name)}" for number, name in enumerate(names)]
    for sample in sampler.samples(rows, footage):
        if not (folder / INDEX).exists():
            write_atomic(folder / INDEX, "".join(f"{line}\n" for line in index).encode())
        if not sample.complete:
            continue
        lines = (
            f"{classes[row.id]} {box.centre[0] / footage.width:.6f} {box.centre[1] / footage.height:.6f} "
            f"{box.w / footage.width:.6f} {box.h / footage.height:.6f}\n"
            for row, box in sample.objects
        )
        # The labels go first, since a picture that has none counts as showing nothing.
        write_atomic(labels / f"{PurePath(sample.name).stem}.txt", "".join(lines).encode())
        if sampler.save_picture:
            sampler.save_picture(sample.frame, sample.name)


def read_yolo(path: Path, video: Video | None, most: int | None) -> TrackTable:
    """`path` is the folder or its `data.yaml`."""
    index = path / INDEX if path.is_dir() else path
    if not index.is_file():
        raise KeepsightError(f"{path} is a folder with no {INDEX}. Name a track file, or a YOLO folder.")
    if video is None:
        raise KeepsightError(f"The boxes in {path} are fractions, so reading them needs the video.")
    names = _class_names(index)
    frames = {PurePath(name).stem: frame for frame, name in enumerate(picture_names(video))}
    labels = index.parent / "labels" if (index.parent / "labels").is_dir() else index.parent
    records = []
    # Labelling tools add classes.txt, and macOS hidden files.
    for file in sorted(set(labels.glob("[!.]*.txt")) - {labels / "classes.txt"}):
        if not (file.stem in frames if frames else file.stem.isdecimal()):
            raise KeepsightError(f"{file} is not named after a frame of this video.")
        for number, cx, cy, w, h in read_boxes(file, (5,)).tolist():
            if number not in names:
                raise KeepsightError(f"{file}: {index} has no class {number:g}.")
            if not (0 <= cx <= 1 and 0 <= cy <= 1 and 0 < w <= 1 and 0 < h <= 1):
                raise KeepsightError(
                    f"{file}: a box must be fractions of the picture, not {cx} {cy} {w} {h}."
                )
            box = (cx - w / 2) * video.width, (cy - h / 2) * video.height, w * video.width, h * video.height
            records.append((frames[file.stem] if frames else file.stem, *box, names[number]))
        if most:
            check_keyframe_count(len(records), path)
    return TrackTable(Table.of(path, (*REQUIRED, "label"), records, "box"), sparse=True, linked=True)


def _quoted(text: str) -> str:
    """Unquoted, YAML would take `no` for a flag and `1e3` for a number."""
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=math.inf).strip()


def _class_names(index: Path) -> dict[float, str]:
    try:
        # This loader leaves every value as text.
        names = yaml.load(read_text(index), yaml.BaseLoader)["names"]
        pairs = enumerate(names) if isinstance(names, list) else names.items()
        return {int(number): name * (name != UNNAMED) for number, name in pairs}
    except yaml.YAMLError, AttributeError, KeyError, RecursionError, TypeError, ValueError:
        raise KeepsightError(f"{index} does not list YOLO's classes under `names`.") from None
