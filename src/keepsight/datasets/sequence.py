"""One annotated target in one stretch of footage."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import NDArray

from keepsight.core.errors import KeepsightError
from keepsight.core.masks import BoolArray
from keepsight.formats.label_maps import read_labels
from keepsight.formats.masks import mask_files
from keepsight.video import open_source
from keepsight.video.folder import list_images
from keepsight.video.images import read_image
from keepsight.video.source import Image, Recording


@dataclass(frozen=True, eq=False)
class Sequence:
    name: str
    #: (N, 4), 0-based, a row a frame; NaN where the target is absent or the frame has no annotation.
    truth: NDArray[np.float64] = field(repr=False)
    #: The video or the folder of images. Scoring does not need it to exist.
    source: Path
    #: The layout that it was read from, whose rules apply in scoring.
    benchmark: str = "folder"
    #: The coordinate of the first pixel in the data set's own files, and so in its results.
    origin: int = 0
    #: Where row 0 is in a longer footage. None if the footage must have exactly one frame a row.
    offset: int | None = None
    attributes: frozenset[str] = frozenset()
    #: Which NaN rows say nothing, as opposed to saying that the target is absent.
    unannotated: NDArray[np.bool_] | None = field(default=None, repr=False)
    #: Width and height, where the annotations give them.
    size: tuple[int, int] | None = None
    #: Frames that TRE must not start from.
    unfit_starts: tuple[int, ...] = field(default=(), repr=False)
    #: Leading rows of the annotation file that the benchmark drops, and that some toolkits' results keep.
    dropped_rows: int = 0
    #: Whether its images may differ in size. Each box is in the pixels of its own frame.
    any_size: bool = False
    #: A folder with an indexed PNG for some or all frames, and the target's value in them.
    masks: Path | None = None
    mask_id: int = 1

    @cached_property
    def visible(self) -> NDArray[np.bool_]:
        """The frames that have a true box."""
        return ~np.isnan(self.truth[:, 0])

    @cached_property
    def absent(self) -> NDArray[np.bool_]:
        """The frames known not to show the target."""
        return ~self.visible if self.unannotated is None else ~(self.visible | self.unannotated)

    @cached_property
    def mask_files(self) -> dict[int, Path]:
        """By row."""
        names = (
            [path.name for path in list_images(self.source)] if self.masks and self.source.is_dir() else []
        )
        return mask_files(self.masks, names) if self.masks else {}

    def true_mask(self, row: int) -> BoolArray:
        return read_labels(self.mask_files[row]) == self.mask_id

    def frames(self, start: int = 0) -> Iterator[Image]:
        """uint8 BGR pictures, one for each row of `truth` from `start`."""
        return self.pictures(range(start, len(self.truth)))

    def pictures(self, wanted: range) -> Iterator[Image]:
        """The pictures of consecutive rows, forward or backward."""
        footage = open_footage(self.source, self.name)
        count, first, rows = footage.count(), self.offset or 0, len(self.truth)
        if count < first + rows or (self.offset is None and count > rows):
            since = f" from frame {first}" if first else ""
            raise KeepsightError(
                f"{self.name} has {rows} boxes{since}, but {self.source} has {count} frames."
            )
        if self.any_size and self.source.is_dir():
            paths = list_images(self.source)
            return (read_image(paths[first + row]) for row in wanted)
        if wanted.step > 0:
            pictures = footage.frames(first + wanted.start, first + wanted.stop)
        else:
            pictures = footage.frames_backward(first + wanted.stop + 1, first + wanted.start + 1)
        return (picture.image for picture in pictures)


def open_footage(source: Path, name: str) -> Recording:
    if not source.exists():
        raise KeepsightError(f"{name} has no frames: there is no video beside its boxes, and no {source}.")
    return cast(Recording, open_source(source))


def name_key(name: str) -> str:
    """Equal for the spellings of one sequence that toolkits use: Human4-2, Human4_2, human4.2."""
    key = re.sub(r"[-_.](\d+)$", r".\1", name.strip().casefold())
    # OTB's Human4 has only its second target, which got10k names without the number.
    return "human4.2" if key == "human4" else key
