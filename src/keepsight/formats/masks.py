"""Masks as DAVIS has them: an indexed PNG a frame, in which 0 is background and a value is an object's id."""

import io
import re
from collections.abc import Generator, Iterable, Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import Path, PurePath

import numpy as np
from PIL import Image
from scipy import ndimage

from keepsight.box import Box, overlap
from keepsight.core.atomic import write_atomic
from keepsight.core.errors import KeepsightError
from keepsight.core.masks import PackedMask
from keepsight.formats.label_maps import MAX_ID, PALETTE, Labels, read_labels
from keepsight.formats.rows import Footage, Row, Video, picture_names

_INSIDE = 0.7  # about the share of its box that a part has in the whole's


def check_ids(ids: Iterable[int]) -> None:
    listed = list(ids)
    if len(listed) > MAX_ID:
        raise KeepsightError(
            f"There are {len(listed)} objects, and an indexed PNG holds {MAX_ID}. "
            "Track them in groups, or use --format coco."
        )
    if wrong := [id for id in listed if not 1 <= id <= MAX_ID]:
        raise KeepsightError(
            f"An indexed PNG holds ids from 1 to {MAX_ID}, not {wrong[0]}. Renumber it, or use --format coco."
        )


def frame_name(frame: int, names: Sequence[str]) -> str:
    """A PNG is named after its picture, as the toolkits expect, or else by its frame."""
    return f"{PurePath(names[frame]).stem}.png" if names else f"{frame:05d}.png"


def saving_masks(rows: Iterable[Row], folder: Path, footage: Footage) -> Generator[Row]:
    """Pass `rows` on, and write each frame's masks once it is whole."""
    group: list[Row] = []
    try:
        for row in rows:
            if group and row.frame != group[0].frame:
                whole, group = group, []
                _write(whole, folder, footage)
            group.append(row)
            yield row
    finally:
        if group:
            _write(group, folder, footage)


def _write(rows: list[Row], folder: Path, footage: Footage) -> None:
    masks = [(row.id, row.packed_mask) for row in rows if row.packed_mask]
    check_ids(id for id, _ in masks)
    labels = np.zeros((footage.height, footage.width), np.uint8)
    # A pixel has one id. The smaller object gets it, so that a face shows on its body.
    for id, mask in sorted(masks, key=lambda pair: -pair[1].box.side):
        labels[mask.slices][mask.patch()] = id
    picture, content = Image.fromarray(labels), io.BytesIO()
    picture.putpalette(PALETTE)
    picture.save(content, "PNG", compress_level=3)
    write_atomic(folder / frame_name(rows[0].frame, footage.names), content.getbuffer())


def split_labels(labels: Labels) -> dict[int, PackedMask]:
    """Each object's mask, by id."""
    masks = {}
    for id, place in enumerate(ndimage.find_objects(labels), 1):
        corner = place and (place[1].start, place[0].start)
        if place and (mask := PackedMask.of(labels[place] == id, corner, (labels.shape[1], len(labels)))):
            masks[id] = mask
    return masks


def mask_files(folder: Path, names: Sequence[str] = ()) -> dict[int, Path]:
    """By frame: the PNGs that are named after the pictures in `names`, or else by their numbers."""
    if not folder.is_dir():
        raise KeepsightError(f"There is no folder of masks at {folder}.")
    paths = [path for path in folder.iterdir() if path.suffix.lower() == ".png" and path.name[0] != "."]
    if not paths:
        raise KeepsightError(f"{folder} holds no PNG masks.")
    frames = {PurePath(name).stem: frame for frame, name in enumerate(names)}
    if all(path.stem in frames for path in paths):
        return {frames[path.stem]: path for path in paths}
    files: dict[int, Path] = {}
    for path in sorted(paths):
        if not (number := re.fullmatch(r"\D*([0-9]{1,9})", path.stem)):
            raise KeepsightError(f"{path} is not named by its frame, as in 00000.png.")
        if (other := files.setdefault(int(number[1]), path)) != path:
            raise KeepsightError(f"Both {other} and {path.name} are masks for frame {int(number[1])}.")
    return files


def with_masks(rows: Iterable[Row], folder: Path, video: Video) -> list[Row]:
    """`rows`, in frame order, each with its mask from `folder` if it has one there and is not lost."""
    files = mask_files(folder, picture_names(video))
    if (count := video.count()) is not None and max(files) >= count:
        raise KeepsightError(
            f"{files[max(files)]} is for frame {max(files)}, but the video has frames 0 to {count - 1}. "
            "Are these its masks, counted from 0?"
        )
    masked: list[Row] = []
    for frame, group in groupby(sorted(rows, key=attrgetter("frame")), attrgetter("frame")):
        masks = read_masks(files[frame], video) if frame in files else {}
        shown = [*group]
        unlisted = [masks[id] for id in masks.keys() - {row.id for row in shown}]
        masked += [
            row.with_mask(None if row.lost else _whole(masks.get(row.id), row.box, unlisted)) for row in shown
        ]
    if not any(row.packed_mask for row in masked):
        raise KeepsightError(f"{folder} has no mask for any of these objects. Is it this track's folder?")
    return masked


def _whole(mask: PackedMask | None, box: Box, others: list[PackedMask]) -> PackedMask | None:
    """With the smaller objects that lie in its box. A face takes its pixels from the body that it is on."""
    parts = [
        other for other in others if overlap(other.box, box) > _INSIDE * (other.box.side / box.side) ** 2
    ]
    if not (mask and parts):
        return mask
    pixels = mask.array()
    for part in parts:
        pixels[part.slices] |= part.patch()
    return PackedMask.of(pixels)


def read_masks(path: Path, video: Video) -> dict[int, PackedMask]:
    """One frame's, by id."""
    labels = read_labels(path)
    if labels.shape != (video.height, video.width):
        raise KeepsightError(
            f"The mask {path} is {labels.shape[1]}x{len(labels)}, "
            f"and the video is {video.width}x{video.height}."
        )
    return split_labels(labels)
