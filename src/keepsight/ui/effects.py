"""Exports that are video, and a picture of what each will look like."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from keepsight.core.errors import KeepsightError
from keepsight.hiding import Cover, find_cover
from keepsight.pipeline.progress import Progress
from keepsight.rendering.boxes import Boxes
from keepsight.rendering.covering import PAINTS, Covering
from keepsight.rendering.crop import Crop
from keepsight.rendering.cutout import Cutout
from keepsight.rendering.render import Effect, render, write_video
from keepsight.ui.previews import picture_at, to_jpeg
from keepsight.ui.wishes import Snapshot, Wish
from keepsight.ui.worker import Setup

_PREVIEW_SIDE = 1280
# Stands for transparency in a preview.
_CLEAR = "#303642"


def cover_of(snapshot: Snapshot, setup: Setup, progress: Progress) -> Cover:
    wish = snapshot.wish
    return find_cover(
        snapshot.source,
        snapshot.rows(),
        margin=wish.margin,
        start=wish.start,
        end=wish.end,
        tracker=setup.make("default"),
        threads=setup.threads,
        progress=progress,
    )


def has_same_cover(a: Snapshot, b: Snapshot) -> bool:
    if (a.labels.keys(), a.frames, a.wish.margin) != (b.labels.keys(), b.frames, b.wish.margin):
        return False
    return a.view is b.view or all(
        np.array_equal(a.view.tracks[id], b.view.tracks[id], equal_nan=True)
        and np.array_equal(a.view.states[id], b.view.states[id])
        for id in a.labels
    )


def crop_of(snapshot: Snapshot) -> Crop:
    return Crop(snapshot.source, list(snapshot.rows()), **_options(snapshot.wish))


def write(snapshot: Snapshot, folder: Path, cover: Cover | None, threads: int, progress: Progress) -> Path:
    source, wish = snapshot.source, snapshot.wish
    container = wish.container if wish.kind == "cutout" else "mp4"
    path = folder / ("pictures" if container == "png" else snapshot.name(f".{wish.kind}.{container}"))
    if cover:
        write_video(
            source, Covering(source, cover.regions, PAINTS[wish.kind]), path, cover.frames, threads, progress
        )
    else:
        span = {"start": wish.start, "end": wish.end}
        render(
            source,
            snapshot.rows(),
            path,
            wish.kind,
            threads=threads,
            progress=progress,
            **span | _options(wish),
        )
    return snapshot.zipped(path) if path.is_dir() else path


def preview(snapshot: Snapshot, frame: int, cover: Cover | None, crop: Callable[[Snapshot], Crop]) -> bytes:
    """Until the `cover` has been found, a hiding effect shows only that of the rows' own boxes."""
    source, wish, rows = snapshot.source, snapshot.wish, list(snapshot.rows(range(frame, frame + 1)))
    effect: Effect
    if wish.hides:
        if not cover and any(not row.absent for row in rows):
            cover = find_cover(source, rows, margin=wish.margin, wide_cover=False)
        effect = Covering(source, cover.regions if cover else lambda _: [], PAINTS[wish.kind])
    elif wish.kind == "cutout":
        effect = Cutout(source, _options(wish).get("background", _CLEAR))
    else:
        effect = Boxes(source) if wish.kind == "box" else crop(snapshot)
    halvings = ((max(effect.size) - 1) // _PREVIEW_SIDE).bit_length()
    return to_jpeg(effect(picture_at(source, frame), rows), halvings)


def _options(wish: Wish) -> dict[str, Any]:
    if wish.kind == "cutout" and wish.container == "mp4":
        return {"background": wish.background}
    if wish.kind != "crop":
        return {}
    if wish.size and not all(side > 0 and side % 2 == 0 for side in wish.size):
        raise KeepsightError(
            f"The width and height must be even numbers, not {wish.size[0]} and {wish.size[1]}."
        )
    return {"margin": wish.margin, "aspect": wish.aspect, "size": wish.size}
