"""Unlabelled videos as training material: each object in a few poses, with model-labelled masks."""

import functools
import hashlib
from collections.abc import Iterator, Sequence
from itertools import batched, chain, islice, starmap
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from keepsight.core.atomic import atomic_path
from keepsight.core.errors import KeepsightError
from keepsight.core.folders import cache_folder
from keepsight.datasets.files import VIDEO_SUFFIXES
from keepsight.training.progress import progress_bar
from keepsight.training.still_labels import outlined
from keepsight.training.stills import Still, on_disk, whole_and_head
from keepsight.training.teachers import Teachers
from keepsight.video import open_source

SHOT, POSES = 40, 4  # frames in a row, and how many of them are labelled
LONGEST_SIDE = 640
SPECK = 0.03  # of a mask's largest part


def load_footage(folders: Sequence[Path]) -> list[list[Still]]:
    """For each object, and each head, its two or more poses."""
    videos, counts = find_videos(folders), []

    def poses() -> Iterator[Still]:
        for video in videos:
            for stills in chain.from_iterable(starmap(_objects, labelled_shots(video))):
                counts.append(len(stills))
                yield from stills
            advance(1)

    with progress_bar("Labelling", len(videos)) as advance:
        stored = iter(on_disk(poses()))
    return [list(islice(stored, count)) for count in counts]


def find_videos(folders: Sequence[Path]) -> list[Path]:
    videos = []
    for folder in folders:
        found = sorted(path for path in folder.rglob("*") if path.suffix.lower() in VIDEO_SUFFIXES)
        if not found:
            raise KeepsightError(f"{folder} holds no video ({', '.join(sorted(VIDEO_SUFFIXES))}).")
        videos += found
    return videos


def labelled_shots(video: Path) -> Iterator[tuple[list[Image.Image], NDArray[np.bool_]]]:
    """Each shot's chosen pictures, and the teachers' masks of them. Those are kept in `KEEPSIGHT_CACHE`."""
    for shot in batched((picture.image for picture in open_source(video)), SHOT, strict=False):
        if len(shot) < 3 * POSES:
            continue
        chosen = np.linspace(0, len(shot) - 1, POSES).astype(int)
        pictures = [Image.fromarray(shot[index][:, :, ::-1]) for index in chosen]
        for picture in pictures:
            picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        frames = np.stack([np.asarray(picture) for picture in pictures])
        cache = cache_folder() / f"masks-{hashlib.sha256(frames.data).hexdigest()[:24]}.npz"
        if not cache.exists():
            masks = _teachers()(frames)
            with atomic_path(cache) as draft, draft.open("wb") as file:
                np.savez_compressed(file, masks=masks)
        with np.load(cache) as stored:
            yield pictures, stored["masks"]


def _objects(pictures: list[Image.Image], masks: NDArray[np.bool_]) -> Iterator[list[Still]]:
    for track in masks:
        pairs = [
            whole_and_head(picture, instance)
            for picture, mask in zip(pictures, track, strict=True)
            for instance in outlined(_main_parts(mask))
        ]
        for stills in zip(*pairs, strict=True):
            if len(poses := list(filter(None, stills))) >= 2:
                yield poses


def _main_parts(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Specks far from an object would stretch its box."""
    numbers = ndimage.label(mask)[0]
    areas = np.bincount(numbers.ravel(), mask.ravel())
    return (areas > SPECK * areas.max())[numbers]


_teachers = functools.cache(Teachers)
