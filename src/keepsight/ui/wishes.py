"""What an export is to hold."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from keepsight.core.errors import KeepsightError
from keepsight.formats.rows import Row
from keepsight.pipeline.tracks import MaskOf, rows_of
from keepsight.rendering.checks import MAX_MARGIN, frames_between
from keepsight.ui.trackers import OFFERED, WITH_MASKS
from keepsight.ui.view import View
from keepsight.video.source import Recording


class Wish(BaseModel, frozen=True, extra="forbid"):
    """The options of `track` and `render`. Each applies only to the kinds that take it there."""

    kind: Literal[
        "csv", "jsonl", "otb", "mot", "cvat", "mlt", "coco", "yolo", "keyframes", "masks",
        "box", "blur", "fill", "crop", "cutout",
    ]  # fmt: skip
    #: Empty for all.
    ids: tuple[int, ...] = ()
    start: int | None = Field(None, ge=0)
    end: int | None = Field(None, ge=0)
    every: int = Field(1, ge=1)
    pictures: bool = False
    margin: float | None = Field(None, ge=0, le=MAX_MARGIN)
    aspect: float | None = Field(None, ge=0.1, le=10)
    size: tuple[int, int] | None = None
    container: Literal["mov", "webm", "mp4", "png"] = "mov"
    background: str = Field("#00b140", pattern="^#[0-9a-fA-F]{6}$")

    @property
    def hides(self) -> bool:
        return self.kind in ("blur", "fill")

    @property
    def is_video(self) -> bool:
        return self.kind in ("box", "blur", "fill", "crop", "cutout")


class Snapshot(NamedTuple):
    """A wish, with the tracks as they were when it was made. Later edits do not reach into an export."""

    source: Recording
    view: View
    mask_of: MaskOf
    wish: Wish
    #: Whether the source's path is only that of a temporary copy.
    copied: bool

    @property
    def labels(self) -> dict[int, str]:
        return {id: self.view.work.label(id) for id in self.view.tracks if id in (self.wish.ids or [id])}

    @property
    def frames(self) -> range:
        return frames_between(range(self.view.count), self.source, self.wish.start, self.wish.end)

    def check_masks(self) -> None:
        if self.wish.kind in ("masks", "cutout") and not self.view.tracker.gives_masks:
            raise KeepsightError(
                f"This needs masks. Choose the tracker “{OFFERED[WITH_MASKS][0]}”, and track."
            )

    def zipped(self, folder: Path) -> Path:
        """In place of `folder`."""
        path = shutil.make_archive(str(folder.with_name(self.name(f".{self.wish.kind}"))), "zip", folder)
        shutil.rmtree(folder)
        return Path(path)

    def name(self, ending: str) -> str:
        return self.source.path.resolve().stem[:100] + ending

    def rows(self, frames: range | None = None) -> Iterator[Row]:
        labels = self.labels
        tracks = {id: self.view.tracks[id] for id in labels}
        return rows_of(tracks, self.view.stretches, labels, self.mask_of, frames)
