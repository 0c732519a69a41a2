"""Choose the frames of a detector's training set."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import NamedTuple

from keepsight.box import Box
from keepsight.formats.rows import Footage, Row


class Sample(NamedTuple):
    frame: int
    #: Its picture's file name.
    name: str
    #: The objects that show, each with its box clipped to the picture.
    objects: list[tuple[Row, Box]]
    #: Whether every object is tracked or absent. If not, one may be in view without a box, and a detector
    #: would learn that nothing is there.
    complete: bool


@dataclass
class Sampler:
    """Takes one frame in `every`, from the first, and counts what became of them."""

    every: int = 1
    #: Writes a frame's picture under a name, if pictures are wanted.
    save_picture: Callable[[int, str], None] | None = None
    #: Where a loader finds those pictures, if that is not the format's own place.
    pictures: Path | None = None
    kept: int = 0
    left_out: int = 0

    def samples(self, rows: Iterable[Row], footage: Footage) -> Iterator[Sample]:
        due = None
        for group in _by_frame(rows, len(footage.labels)):
            frame = group[0].frame
            due = frame if due is None else due
            if frame < due:
                continue
            # A live source may have dropped the frame that was due.
            due += ((frame - due) // self.every + 1) * self.every
            complete = sum(row.absent or not row.lost for row in group) == len(footage.labels)
            self.kept += complete
            self.left_out += not complete
            name = footage.names[frame] if footage.names else f"{frame:06d}.jpg"
            name = f"{PurePath(name).stem}.jpg" if self.save_picture else name
            objects = [(row, box) for row in group if (box := footage.clipped(row))]
            yield Sample(frame, name, objects, complete)


def _by_frame(rows: Iterable[Row], objects: int) -> Iterator[list[Row]]:
    """A full frame comes out with its last row, while its picture is still at hand."""
    group: list[Row] = []
    for row in rows:
        if group and row.frame != group[0].frame:
            yield group
            group = []
        group.append(row)
        if len(group) == objects:
            yield group
            group = []
    if group:
        yield group
