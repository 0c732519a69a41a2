"""From a checked track to the rectangles that must hold its object."""

from collections.abc import Iterator
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_erosion, maximum_filter1d

from keepsight.hiding.borders import LEAVING_SECONDS, exit_strips, touches
from keepsight.hiding.edges import edges_of, grown, hull, intersection, sides, sizes
from keepsight.hiding.outlines import trusted
from keepsight.hiding.tracks import Flags, Floats, Track, runs
from keepsight.hiding.witnesses import REJOINED, Witness, confirm

#: The room on every side of a box, in its sides: the default, and what is added where a tracker placed it.
MARGIN, TRACKED_MARGIN = 0.15, 0.15
#: What utter doubt adds, as a share of the geometric mean of the box's side and the picture's.
DOUBT_MARGIN = 0.25
#: A tracker slips for a while before it knows, so doubt reaches this far each way.
DOUBT_SECONDS = 0.3
#: The same for a mask that does not fit its box.
OUTLINE_SECONDS = 0.1
#: An unseen object's top speed: this many times its latest, plus this many of its sides a second.
SPEED_FACTOR, LEAST_SPEED = 1.5, 1.0
#: It can also gather speed, enough to cross the whole picture in this time.
CROSSING_SECONDS = 2.0
#: Speeds are measured over the first time, within the second.
_STEP_SECONDS, _LATELY_SECONDS = 0.1, 1.0


class Kind(StrEnum):
    BOX = "box"  # around the place where it surely is
    GUESS = "guess"  # around a place where a tracker, unconfirmed, saw it
    RIVAL = "rival"  # around a look-alike that may have been exchanged for it
    STRIP = "strip"  # along the border that it crossed
    REACH = "reach"  # all that it can have reached since it was surely seen
    MOVING = "moving"  # before a still camera, all that moves: a jump cut there does not show as a cut


class Layer(NamedTuple):
    kind: Kind
    indices: NDArray[np.int64]  # into the track
    edges: Floats


class _End(NamedTuple):
    """What is known at one end of a gap."""

    place: int  # an index into the track
    edges: Floats
    speed: float  # in pixels a second
    strips: list[Floats]


def around(kind: Kind, edges: Floats, room: Floats) -> Layer:
    """`edges` has an entry for each frame, and `room` is in pixels."""
    indices = np.flatnonzero(~np.isnan(edges[:, 0]))
    return Layer(kind, indices, grown(edges, room)[indices])


class Regions:
    """`times` has an entry for each frame of the track, and `picture` is the picture's edges."""

    def __init__(self, track: Track, witnesses: list[Witness], times: Floats, picture: Floats) -> None:
        self._track, self._witnesses, self._times, self._picture = track, witnesses, times, picture
        self._period = float(np.ptp(times) / (len(times) - 1)) if np.ptp(times) else 1.0
        self._likely = track.likely
        self.confirmed = confirm(track, witnesses, track.keyframes)
        #: Those, and the frames in which a witness's box stands in for the track's.
        self.sure = self.confirmed.copy()
        #: Where the object is seen: the track's boxes, and a witness's where it crossed a gap unbroken.
        self.edges = edges_of(track.boxes)
        self._bridged = np.zeros(len(track), bool)
        for witness in witnesses:
            self._bridge(witness)

    def layers(self, margin: float, cuts: Flags, outlined: Flags) -> Iterator[Layer]:
        """`cuts` marks the frames that begin a new shot, and `outlined` those whose box a mask replaces."""
        yield from self._boxes(margin, outlined)
        for gap in runs(~self.sure):
            yield from self._gap(gap, self.sure, margin, cuts)
        # Whoever came in through a strip may be the object. If it is then lost, the strip will not do.
        possible = confirm(self._track, self._witnesses, self.sure | self._entries()) | self.sure
        for gap in runs(~possible):
            if (possible & ~self.sure)[max(gap.start - 1, 0) : gap.stop + 1].any():
                yield from self._gap(gap, possible, margin, cuts)

    def outlined(self) -> Flags:
        """The frames in which the track's mask is cover enough."""
        return trusted(self._track, self.confirmed, self._picture, self._frames(OUTLINE_SECONDS))

    def exits(self) -> Iterator[tuple[int, range]]:
        """For each time that the object left the picture: the index of an earlier box, and the gap."""
        for gap in runs(~self.sure):
            if (end := self._end(gap.start - 1, 1, self.sure, 0)) and end.strips:
                before = self._unbroken(gap.start - 1, -1, self.sure, LEAVING_SECONDS)
                if len(before := before[self._likely[before]]):
                    yield before[-1], gap

    def sightings(self, lookout: Witness, gap: range, margin: float, cuts: Flags) -> Iterator[Layer]:
        """What a lookout follows for a while may be the object, so its loss in view starts a reach."""
        yield self.guesses(lookout, margin)
        indices, edges = lookout.indices, edges_of(lookout.boxes)
        for run, following in pairwise([*runs(~np.isnan(edges[:, 0])), range(len(gap), len(gap))]):
            path, times = edges[run], self._times[indices[run]]
            unseen = gap[run.stop : following.start]
            if len(run) >= REJOINED and unseen and not exit_strips(path, times, self._picture):
                edges_then = grown(path[-1], self._room(path[-1], margin, 0))
                end = _End(
                    unseen.start - 1, edges_then, self._speed(path[-self._frames(_LATELY_SECONDS) :]), []
                )
                yield from self._shots(unseen, end, None, cuts)

    def look_alike(self, rival: Witness, margin: float) -> Layer:
        """Where `rival` followed something for a while."""
        brief = np.ones(len(rival.indices), bool)
        for run in runs(~np.isnan(rival.boxes[:, 0])):
            brief[run] = len(run) < REJOINED
        return self.guesses(rival, margin, brief)._replace(kind=Kind.RIVAL)

    def guesses(self, witness: Witness, margin: float, skipped: Flags | None = None) -> Layer:
        edges = edges_of(witness.boxes)
        if skipped is not None:
            edges[skipped] = np.nan
        layer = around(Kind.GUESS, edges, self._room(edges, margin, 1.0))
        return layer._replace(indices=witness.indices[layer.indices])

    def _frames(self, seconds: float) -> int:
        return max(round(seconds / self._period), 1)

    def _bridge(self, witness: Witness) -> None:
        """Believe a witness that was never lost between two sure frames, or between one and the border."""
        indices, edges = witness.indices, edges_of(witness.boxes)
        anchored = witness.agrees(self._track) & self.sure[indices]
        for run in runs(~np.isnan(edges[:, 0])):
            places = run.start + np.flatnonzero(anchored[run.start : run.stop])
            if not len(places):
                continue
            part = slice(places[0], run.stop)
            leaves = exit_strips(edges[part], self._times[indices[part]], self._picture)
            part = slice(places[0], run.stop if leaves and run.stop < len(edges) else places[-1])
            new = ~self.sure[indices[part]]
            chosen = indices[part][new]
            self.edges[chosen], self._bridged[chosen], self.sure[chosen] = edges[part][new], True, True

    def _entries(self) -> Flags:
        """Frames in which a witness is on the track, having come straight from a border."""
        entries = np.zeros(len(self._track), bool)
        for witness in self._witnesses:
            indices, edges, agrees = witness.indices, edges_of(witness.boxes), witness.agrees(self._track)
            for run in runs(~np.isnan(edges[:, 0])):
                part = slice(run.start, run.stop)
                if run.stop < len(edges) and exit_strips(
                    edges[part], self._times[indices[part]], self._picture
                ):
                    entries[indices[part]] |= agrees[part]
        return entries

    def _boxes(self, margin: float, outlined: Flags) -> Iterator[Layer]:
        track, own = self._track, edges_of(self._track.boxes)
        yield around(
            Kind.BOX,
            np.where((self.sure & ~self._bridged & ~outlined)[:, None], own, np.nan),
            margin * sides(own),
        )

        # A box lags a quick move, and motion smears the object towards where it was and will be.
        edges, steady = own.copy(), np.where((self.sure & ~self._bridged)[:, None], own, np.nan)
        edges[1:] = hull(edges[1:], steady[:-1])
        edges[:-1] = hull(edges[:-1], steady[1:])
        doubt = maximum_filter1d(1 - track.confidence * ~self._bridged, 2 * self._frames(DOUBT_SECONDS) + 1)
        edges = hull(grown(edges, self._room(own, margin, doubt)), self._whole(own, margin))
        for witness in self._witnesses:
            indices, theirs, agrees = witness.indices, edges_of(witness.boxes), witness.agrees(track)
            edges[indices[agrees]] = hull(edges[indices], grown(theirs, margin * sides(theirs)))[agrees]
            yield self.guesses(witness, margin, agrees | (self.sure & ~self._bridged)[indices])
        # Not for a lone keyframe, or the cover would flicker there.
        edges[binary_erosion(track.keyframes, border_value=1)] = np.nan
        edges[np.isnan(own[:, 0]) | outlined] = np.nan
        yield around(Kind.GUESS, edges, np.zeros(len(edges)))

    def _whole(self, edges: Floats, margin: float) -> Floats:
        """Boxes widened to the object's usual shape, since a tracker keeps to the unoccluded part."""
        if not len(usual := sizes(edges[self.sure & self._likely])):
            return edges
        shape = np.array([np.median(usual[:, 0] / usual[:, 1]), 1])
        missing = shape * (sizes(edges) / shape).max(1, keepdims=True) - sizes(edges)
        # The missing part may lie on either side.
        return grown(edges + np.hstack([-missing, missing]), self._room(edges, margin, 0))

    def _room(self, edges: Floats, margin: float, doubt: float | Floats) -> Floats:
        """In pixels, around a tracker's boxes. `doubt` is from 0 to 1."""
        # Small boxes are off by more of their own size than large ones, hence the geometric mean.
        doubtful = DOUBT_MARGIN * doubt * np.sqrt(sides(edges) * sides(self._picture))
        return (margin + TRACKED_MARGIN) * sides(edges) + doubtful

    def _gap(self, gap: range, known: Flags, margin: float, cuts: Flags) -> Iterator[Layer]:
        before, after = self._end(gap.start - 1, 1, known, margin), self._end(gap.stop, -1, known, margin)
        return self._shots(gap, before, after, cuts)

    def _shots(self, gap: range, before: _End | None, after: _End | None, cuts: Flags) -> Iterator[Layer]:
        """Nothing carries over a cut, so each shot has only the ends that lie in it."""
        bounds = [gap.start, *(gap.start + np.flatnonzero(cuts[gap.start : gap.stop + 1])), gap.stop]
        for shot, (start, stop) in enumerate(pairwise(bounds)):
            if start < stop:
                last = shot == len(bounds) - 2
                yield from self._between(
                    range(start, stop), None if shot else before, after if last else None
                )

    def _between(self, gap: range, before: _End | None, after: _End | None) -> Iterator[Layer]:
        ends = [end for end in (before, after) if end]
        indices = np.arange(gap.start, gap.stop)
        for end in ends:
            for strip in end.strips:
                yield Layer(Kind.STRIP, indices, np.tile(strip, (len(indices), 1)))
            if end.strips:
                # Its last sliver is still sliding out.
                soon = indices[np.abs(indices - end.place) <= self._frames(LEAVING_SECONDS)]
                yield Layer(Kind.GUESS, soon, np.tile(end.edges, (len(soon), 1)))
        in_view = [end for end in ends if not end.strips]
        if ends and not in_view:
            return
        yield Layer(Kind.MOVING, indices, np.tile(self._picture, (len(indices), 1)))
        indices = np.arange(
            before.place + 1 if before and not before.strips else gap.start,
            after.place if after and not after.strips else gap.stop,
        )
        needed = 0.0
        if len(in_view) == 2:
            seconds = max(self._times[in_view[1].place] - self._times[in_view[0].place], self._period)
            needed = np.abs(in_view[1].edges - in_view[0].edges).max() / seconds
        reach = np.tile(self._picture, (len(indices), 1))
        for end in in_view:
            seconds = np.abs(self._times[indices] - self._times[end.place])
            speed = SPEED_FACTOR * max(end.speed, needed) + LEAST_SPEED * sides(end.edges)
            gathered = self._picture.max() * (seconds / CROSSING_SECONDS) ** 2
            reach = intersection(reach, grown(end.edges, speed * seconds + gathered))
        yield Layer(Kind.REACH, indices, reach)

    def _end(self, last: int, step: int, known: Flags, margin: float) -> _End | None:
        """`last` is the known frame beside the gap, which lies in the direction of `step`."""
        if not 0 <= last < len(known):
            return None
        lately = self._unbroken(last, -step, known, _LATELY_SECONDS)[::-1]
        # A witness often cannot follow the last sliver, so the unconfirmed track may show the exit.
        onward = self._unbroken(last, step, ~np.isnan(self.edges[:, 0]), LEAVING_SECONDS)
        path = np.concatenate([lately, onward[1:]])
        for count in range(len(lately), len(path) + 1):
            # A tracker that is already in doubt as it reaches the border may be drifting out on the ground.
            believed = path[:count][known[path[:count]] | self._likely[path[:count]]][-1]
            if count > len(lately) and not touches(self.edges[believed], self._picture):
                continue
            if strips := exit_strips(self.edges[path[:count]], self._times[path[:count]], self._picture):
                edges = self.edges[path[count - 1]]
                return _End(last, grown(edges, self._room(edges, margin, 0)), 0.0, strips)
        doubtful = lately[::-1][: self._frames(DOUBT_SECONDS) + 1]
        origin = doubtful[np.argmax(np.append(self._track.keyframes[doubtful][:-1], True))]
        edges = self.edges[origin]
        return _End(origin, grown(edges, self._room(edges, margin, 0)), self._speed(self.edges[lately]), [])

    def _speed(self, path: Floats) -> float:
        """The highest of any edge along `path`, in pixels a second."""
        lag = min(self._frames(_STEP_SECONDS), max(len(path) - 1, 1))
        return np.abs(path[lag:] - path[:-lag]).max(initial=0) / (lag * self._period)

    def _unbroken(self, first: int, step: int, flags: Flags, seconds: float) -> NDArray[np.int64]:
        """The indices from `first` on, for as long as `flags` holds and at most `seconds`."""
        indices = first + step * np.arange(self._frames(seconds) + 1)
        indices = indices[(indices >= 0) & (indices < len(flags))]
        return indices[np.minimum.accumulate(flags[indices])]
