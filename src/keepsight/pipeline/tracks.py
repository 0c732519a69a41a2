"""Whole tracks as arrays from frame 0, and the rows that they stand for."""

import heapq
import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from keepsight.core.masks import PackedMask
from keepsight.core.tracking import Estimate
from keepsight.formats.rows import Row
from keepsight.pipeline.merge import BOX, LOST, TIME, WIDTH, Track
from keepsight.pipeline.plan import Gap, Stretch
from keepsight.pipeline.sweep import Leg, Masks

#: By object id.
type Tracks = dict[int, Track]
type Flags = NDArray[np.bool_]
type MaskOf = Callable[[int], PackedMask | None]


def blank_track(count: int) -> Track:
    """A frame that has no row has no time, and counts as lost."""
    # By columns, since most work on a whole track reads one of them.
    track = np.zeros((count, WIDTH), order="F")
    track[:, TIME], track[:, LOST] = np.nan, 1
    return track


def has_row(track: Track) -> Flags:
    return ~np.isnan(track[:, TIME])


def tracks_of(rows: Iterable[Row], masks: Masks) -> Tracks:
    """All of one length. The rows' masks are added to `masks`."""
    legs: dict[int, Leg] = {}
    frames: defaultdict[int, array[int]] = defaultdict(lambda: array("q"))
    for row in rows:
        leg = legs.get(row.id) or legs.setdefault(row.id, Leg(row.frame, None, row.box))
        leg.add(row.time, Estimate(row.box, row.confidence, row.lost, row.packed_mask), masks)
        frames[row.id].append(row.frame)
    count = max((own[-1] + 1 for own in frames.values()), default=0)
    tracks = {id: blank_track(count) for id in legs}
    for id, track in tracks.items():
        track[frames[id]] = legs[id].take()
    return tracks


def hold_through_absences(tracks: Tracks, stretches: Iterable[Stretch]) -> None:
    """An absent row shows the box of the row before it."""
    for gap in stretches:
        if isinstance(gap, Gap) and gap.absent and gap.id in tracks:
            track = tracks[gap.id]
            if 0 < gap.start < len(track) and not math.isnan(track[gap.start - 1, TIME]):
                track[gap.start : gap.stop, BOX] = track[gap.start - 1, BOX]


def as_rows(stretch: Stretch, start: int, track: Track, label: str, mask_of: MaskOf) -> Iterator[Row]:
    """The rows of a part of `stretch` that begins in frame `start`."""
    absent = isinstance(stretch, Gap) and stretch.absent
    for frame, (time, x, y, w, h, confidence, lost, mask) in enumerate(map(np.ndarray.tolist, track), start):
        if not math.isnan(time):
            row = Row(frame, time, stretch.id, x, y, w, h, confidence, bool(lost), label, absent)
            yield row.with_mask(mask_of(int(mask))) if mask else row


def rows_of(
    tracks: Tracks,
    stretches: Iterable[Stretch],
    labels: Mapping[int, str],
    mask_of: MaskOf,
    frames: range | None = None,
) -> Iterator[Row]:
    """By frame, and then id. `stretches` are in the plan's order."""

    def own_rows(id: int, own: list[Stretch]) -> Iterator[Row]:
        track = tracks[id][: frames.stop if frames else None]
        for stretch in own:
            start = max(stretch.start, frames.start if frames else 0)
            yield from as_rows(stretch, start, track[start : stretch.stop], labels[id], mask_of)

    objects = groupby(stretches, attrgetter("id"))
    return heapq.merge(*(own_rows(id, list(own)) for id, own in objects if id in tracks))
