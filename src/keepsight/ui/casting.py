"""Which takes stand for the plan's legs, and how far each is what one run of them all would give.

Objects affect each other only once they are near. So a take holds until it comes near one of another batch,
or until one that it knew of is no longer as it was. All the rest need not be tracked again.

A *place* is a frame times the direction, so that it rises as a leg goes on.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np

from keepsight.pipeline.identity import near
from keepsight.pipeline.merge import BOX, LOST
from keepsight.ui.takes import Course, Take

#: The number of rows that the plan needs of each course.
type Wanted = Mapping[Course, int]


class Cast(NamedTuple):
    takes: dict[Course, Take]
    #: The number of each one's rows that hold.
    valid: dict[Course, int]


class Casting:
    def __init__(self) -> None:
        # For each pair: the place up to which they were compared, and the first at which they are near.
        self._compared: dict[tuple[int, int], tuple[int, float]] = {}

    def best(self, wanted: Wanted, takes: Iterable[Take], independent: bool) -> tuple[Cast, Cast]:
        """The cast with the most valid rows that is quickly found, and the cast of the latest takes."""
        usable = [t for t in takes if t.course in wanted and (t.independent == independent or not t.batch)]
        latest = {take.course: take for take in sorted(usable, key=lambda take: (take.used, take.number))}
        # After an undo, the takes that were tracked together with what has come back are the ones to have.
        own = _valid_rows(usable, wanted, {})
        merit = {take: (own[take], bool(take.met), take.used) for take in usable}
        fullest = {take.course: take for take in sorted(usable, key=merit.__getitem__)}
        casts = [self._cast(one, wanted) for one in ([latest] if fullest == latest else [latest, fullest])]
        return max(casts, key=lambda cast: sum(cast.valid.values())), casts[0]

    def to_track(self, wanted: Wanted, cast: Cast, direction: int) -> list[Course]:
        """The courses that lack rows, with all that must be tracked beside them."""
        courses = {
            one for one in wanted if one.direction == direction and cast.valid.get(one, 0) < wanted[one]
        }
        others = {one: take for one, take in cast.takes.items() if one.direction == direction and take.batch}
        waiting = [others[course] for course in courses if course in others]
        while waiting:
            take = waiting.pop()
            for course, other in others.items():
                if course not in courses and (
                    other.number in take.met or self._meeting(take, other) < math.inf
                ):
                    courses.add(course)
                    waiting.append(other)
        return [course for course in wanted if course in courses]

    def _cast(self, takes: dict[Course, Take], wanted: Wanted) -> Cast:
        limits: defaultdict[Take, float] = defaultdict(lambda: math.inf)
        for a, b in combinations((take for take in takes.values() if take.batch), 2):
            if a.batch != b.batch and (place := self._meeting(a, b)) < min(_end(a, wanted), _end(b, wanted)):
                limits[a], limits[b] = min(limits[a], place), min(limits[b], place)
        valid = _valid_rows(list(takes.values()), wanted, limits)
        return Cast(takes, {take.course: count for take, count in valid.items()})

    def _meeting(self, a: Take, b: Take) -> float:
        """The first place at which the two are near."""
        if a.independent or a.course.direction != b.course.direction or a.course.id == b.course.id:
            return math.inf
        start, stop = max(_begin(a), _begin(b)), min(_begin(a) + len(a.rows), _begin(b) + len(b.rows))
        if start >= stop:
            return math.inf
        pair = min(a.number, b.number), max(a.number, b.number)
        start, place = self._compared.get(pair, (start, math.inf))
        if place == math.inf and start < stop:
            x, y = (take.rows[start - _begin(take) : stop - _begin(take)] for take in (a, b))
            places = np.flatnonzero(near(x[:, BOX], y[:, BOX]) & ((x[:, LOST] == 0) | (y[:, LOST] == 0)))
            place = start + int(places[0]) if len(places) else math.inf
            self._compared[pair] = stop, place
        return place


def _valid_rows(takes: list[Take], wanted: Wanted, limits: Mapping[Take, float]) -> dict[Take, int]:
    """`limits` has places from which takes are known not to hold. That spreads to those that knew of them."""
    recorded = {take: _begin(take) + len(take.rows) for take in takes}
    until = {take: min(recorded[take], _end(take, wanted), limits.get(take, math.inf)) for take in takes}
    by_number = {take.number: take for take in takes}

    def as_recorded(other: Take | None) -> float:
        """The place up to which it is there, and as it was."""
        if other is None:
            return -math.inf
        return math.inf if until[other] == recorded[other] == _end(other, wanted) else until[other]

    spreading = True
    while spreading:
        spreading = False
        for take in takes:
            for number, frames in take.met.items():
                first, last = (frame * take.course.direction for frame in frames)
                other = by_number.get(number)
                differs = as_recorded(other)
                # One that ended while the two knew of each other may now go on.
                if differs <= last + (other is not None) and (place := max(first, differs)) < until[take]:
                    until[take], spreading = place, True
    return {take: int(place - _begin(take)) for take, place in until.items()}


def _begin(take: Take) -> int:
    return take.course.begin * take.course.direction


def _end(take: Take, wanted: Wanted) -> int:
    return _begin(take) + wanted[take.course]
