"""One pass over a source, forward or backward, for every stretch that needs it."""

from array import array
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from keepsight.box import Box
from keepsight.core.masks import PackedMask
from keepsight.core.prompts import Prompt
from keepsight.core.tracking import Estimate
from keepsight.pipeline.merge import WIDTH, Track
from keepsight.pipeline.multi import MultiTracker
from keepsight.pipeline.plan import Gap, Stretch
from keepsight.video.ahead import read_ahead
from keepsight.video.source import Picture, Pictures, Recording, Source

#: By the numbers in tracks' MASK column.
type Masks = dict[int, PackedMask]

_MASK_NUMBERS = count(1)


@dataclass(eq=False)
class Leg:
    """A tracker's way from `box` in frame `begin` to frame `end`, included, or to the source's end."""

    begin: int
    end: int | None
    box: Box
    #: If not, its rows are lost, and only their times come from the pictures.
    tracked: bool = True
    #: Its id in the group, once it is under way.
    id: int = 0
    values: array[float] = field(default_factory=lambda: array("d"))

    def add(self, time: float, estimate: Estimate, masks: Masks) -> None:
        number = 0
        if estimate.packed_mask and not estimate.lost:
            masks[number := next(_MASK_NUMBERS)] = estimate.packed_mask
        self.values.extend((time, *estimate.box, estimate.confidence, estimate.lost, number))

    def take(self) -> Track:
        """The rows since the last call, in the order tracked."""
        values, self.values = self.values, array("d")
        return np.frombuffer(values).reshape(-1, WIDTH)


def legs_of(stretch: Stretch) -> tuple[Leg | None, Leg | None]:
    """Its forward and its backward leg. Where it has both, each runs on to the other's keyframe."""
    last_row = None if stretch.stop is None else stretch.stop - 1
    if isinstance(stretch, Gap):
        return Leg(stretch.start, last_row, stretch.held, tracked=False), None
    backward = None
    # Between keyframes on neighbouring frames there is nothing to track.
    if stretch.last and stretch.stop and not (stretch.first and stretch.start == last_row):
        backward = Leg(stretch.stop, stretch.start, stretch.last)
    end = stretch.stop if backward else last_row
    return Leg(stretch.start, end, stretch.first) if stretch.first else None, backward


def spans(legs: list[Leg]) -> list[tuple[int, int | None]]:
    """The ranges of frames, as start and stop, that the legs cover."""
    ends = [(leg.begin, np.inf if leg.end is None else leg.end) for leg in legs]
    joined: list[list[float]] = []
    for low, high in sorted(map(sorted, ends)):
        # Seeking over a short hole costs more than decoding it.
        if joined and low <= joined[-1][1] + 60:
            joined[-1][1] = max(joined[-1][1], high)
        else:
            joined.append([low, high])
    return [(int(low), None if high == np.inf else int(high) + 1) for low, high in joined]


def pictures_for(source: Source, legs: list[Leg], direction: int, threads: int) -> Pictures:
    def pictures() -> Pictures:
        for start, stop in spans(legs)[::direction]:
            if direction > 0:
                yield from source.frames(start, stop)
            else:
                assert isinstance(source, Recording) and stop is not None
                yield from source.frames_backward(start, stop)

    # A live source has a thread of its own, and a queue would only add delay.
    return read_ahead(pictures()) if legs and threads > 1 and not source.live else pictures()


def sweep(
    pictures: Pictures, legs: list[Leg], group: MultiTracker, direction: int, masks: Masks
) -> Generator[tuple[Picture, list[Leg]]]:
    """Add a row to each leg under way, picture by picture, and yield the picture with those legs."""
    waiting = sorted(legs, key=lambda leg: -direction * leg.begin)
    under_way: dict[int, Leg] = {}
    idle: list[Leg] = []
    try:
        with closing(pictures):
            for picture in pictures:
                advanced = list(under_way.values())
                for id, estimate in group.update(picture.frame).items():
                    leg = under_way[id]
                    leg.add(picture.time, estimate, masks)
                    if leg.end == picture.index:
                        group.remove(id)
                        del under_way[id]
                while waiting and waiting[-1].begin == picture.index:
                    leg = waiting.pop()
                    if not leg.tracked:
                        idle.append(leg)
                        continue
                    advanced.append(leg)
                    # A dense table has a leg of one frame for each row, and a plain box needs no tracker.
                    if leg.end == leg.begin and not (isinstance(leg.box, Prompt) or group.gives_masks):
                        leg.add(picture.time, Estimate(leg.box, 1.0, False), masks)
                        continue
                    leg.id = id = group.add(picture.frame, leg.box)
                    under_way[id] = leg
                    leg.add(picture.time, group.status[id], masks)
                    if leg.end == leg.begin:
                        group.remove(id)
                        del under_way[id]
                for leg in idle:
                    leg.add(picture.time, Estimate(leg.box, 0.0, True), masks)
                advanced += idle
                idle = [leg for leg in idle if leg.end != picture.index]
                yield picture, advanced
    finally:
        for id in under_way:
            group.remove(id)
