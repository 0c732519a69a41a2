"""One pass over a source, forward or backward, for every stretch that needs it."""

from array import array
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from keepsight.box import Box
from keepsight.pipeline.merge import WIDTH, Track
from keepsight.pipeline.multi import MultiTracker
from keepsight.video.source import Picture, Pictures


@dataclass(eq=False)
class Leg:
    """A tracker's way from `box` in frame `begin` to frame `end`, included, or to the source's end."""

    begin: int
    end: int | None
    box: Box
    #: If not, its rows are lost, and only their times come from the pictures.
    tracked: bool = True
    values: array[float] = field(default_factory=lambda: array("d"))

    def take(self) -> Track:
        """The rows since the last call, in the order tracked."""
        values, self.values = self.values, array("d")
        return np.frombuffer(values).reshape(-1, WIDTH)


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


def sweep(
    pictures: Pictures, legs: list[Leg], group: MultiTracker, direction: int
) -> Iterator[tuple[Picture, list[Leg]]]:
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
                    leg.values.extend((picture.time, *estimate.box, estimate.confidence, estimate.lost))
                    if leg.end == picture.index:
                        group.remove(id)
                        del under_way[id]
                while waiting and waiting[-1].begin == picture.index:
                    leg = waiting.pop()
                    if not leg.tracked:
                        idle.append(leg)
                        continue
                    leg.values.extend((picture.time, *leg.box, 1.0, False))
                    advanced.append(leg)
                    if leg.end != leg.begin:
                        under_way[group.add(picture.frame, leg.box)] = leg
                for leg in idle:
                    leg.values.extend((picture.time, *leg.box, 0.0, True))
                advanced += idle
                idle = [leg for leg in idle if leg.end != picture.index]
                yield picture, advanced
    finally:
        for id in under_way:
            group.remove(id)
