"""One object's rows as arrays, with an entry for every frame."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from keepsight.core.masks import PackedMask
from keepsight.core.tracking import Estimate
from keepsight.formats.rows import Row

type Flags = NDArray[np.bool_]
type Floats = NDArray[np.float64]

#: The confidence from which a box is more likely right than wrong. A row that states none gets just this.
LIKELY = 0.5


@dataclass
class Track:
    """The frames from `start` on. Nobody marked the object absent in any of them."""

    id: int
    label: str
    start: int
    boxes: Floats  # (frames, 4): x, y, w, h; NaN where it is lost or has no row
    confidence: Floats  # 0 where there is no box
    keyframes: Flags  # boxes that a person gave
    untracked: Flags  # frames with no row
    masks: dict[int, PackedMask] = field(default_factory=dict)  # by index

    def __len__(self) -> int:
        return len(self.boxes)

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + len(self))

    @property
    def found(self) -> Flags:
        return ~np.isnan(self.boxes[:, 0])

    @property
    def likely(self) -> Flags:
        return (self.confidence >= LIKELY) | self.keyframes

    def fill(self, index: int, estimate: Estimate) -> None:
        if not estimate.lost:
            self.boxes[index], self.confidence[index] = estimate.box, estimate.confidence


def runs(flags: Flags) -> list[range]:
    """The unbroken stretches in which `flags` holds."""
    changes = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [range(start, stop) for start, stop in changes.reshape(-1, 2).tolist()]


def split_tracks(rows: Iterable[Row], frames: range) -> Iterator[Track]:
    """A track for each object, cut where it is marked absent. `frames` must hold all the rows."""
    for id, group in groupby(sorted(rows, key=attrgetter("id", "frame")), attrgetter("id")):
        own = list(group)
        label = next((row.label for row in own if row.label), "")
        boxes, confidence = np.full((len(frames), 4), np.nan), np.zeros(len(frames))
        untracked, absent = np.ones(len(frames), bool), np.zeros(len(frames), bool)
        masks = {row.frame: row.packed_mask for row in own if row.packed_mask and not row.lost}
        for row, following in zip(own, [*own[1:], None], strict=True):
            index = row.frame - frames.start
            untracked[index] = False
            if row.absent:
                absent[index : following and following.frame - frames.start] = True
            elif not row.lost:
                boxes[index], confidence[index] = row.box, row.confidence if row.has_confidence else LIKELY
        for run in runs(~absent):
            part = slice(run.start, run.stop)
            keyframes = confidence[part] >= 1
            track = Track(
                id, label, frames[run.start], boxes[part], confidence[part], keyframes, untracked[part]
            )
            if masks:
                track.masks = {i: masks[track.start + i] for i in range(len(run)) if track.start + i in masks}
            if not keyframes.any():
                # The first box is what says which object this is.
                keyframes[np.flatnonzero(track.found)[:1]] = True
            yield track
