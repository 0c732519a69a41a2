"""The tracks that the work and its takes give: what every tab shows, and every export writes."""

from collections.abc import Iterator
from copy import replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from keepsight.box import Box
from keepsight.formats.rows import Keyframe, Row
from keepsight.hiding.tracks import LIKELY
from keepsight.pipeline.corrections import REJOIN, correct, is_enough
from keepsight.pipeline.merge import BOX, CONFIDENCE, LOST, MASK, TIME, Track, merge
from keepsight.pipeline.plan import Gap, Stretch, plan
from keepsight.pipeline.settling import settle
from keepsight.pipeline.sweep import Leg, legs_of
from keepsight.pipeline.tracks import Flags, MaskOf, Tracks, blank_track, has_row, rows_of
from keepsight.ui.casting import Casting
from keepsight.ui.document import Work
from keepsight.ui.edits import prompt_of
from keepsight.ui.takes import Course, Take, Takes
from keepsight.ui.trackers import Choice
from keepsight.video.source import Recording


class State(IntEnum):
    """An object in a frame. `static/lanes.js` has the same numbers."""

    OUTSIDE = 0  # before its first keyframe
    UNTRACKED = 1
    TRACKED = 2
    DOUBTFUL = 3
    LOST = 4
    ABSENT = 5


#: Added to a state: the row is not yet the one that the present keyframes and settings give.
STALE = 8


class Need(NamedTuple):
    """A correction's leg that is still to be tracked, until it rejoins `reference`."""

    box: Box
    reference: Track


def keyframes_of(work: Work, source: Recording, clicks: bool) -> list[Keyframe]:
    return [
        Keyframe(
            frame,
            None if not key["box"] else prompt_of(key, source) if clicks else Box(*key["box"]),
            id,
            work.label(id),
            key.get("correction", False),
        )
        for id, keys in work.objects.items()
        for frame, key in keys.items()
    ]


class View:
    """It never changes. Making it brings `takes.earlier` up to date."""

    def __init__(
        self, work: Work, source: Recording, tracker: Choice, takes: Takes, casting: Casting
    ) -> None:
        self.work, self.tracker, self._times = work, tracker, source.times()
        self.count, self.independent = len(self._times), work.settings["independent"]
        self.keyframes = keyframes_of(work, source, tracker.gives_masks)
        self.stretches = plan(self.keyframes, work.settings["backward"], self.count - 1)
        #: Those of the plain keyframes, in the order in which a run starts them.
        self.legs: dict[Course, Leg] = {}
        courses = [self._courses(stretch) for stretch in self.stretches]
        self.wanted = {course: abs((leg.end or 0) - leg.begin) + 1 for course, leg in self.legs.items()}
        self.cast, self.latest = casting.best(self.wanted, takes.all.values(), self.independent)
        #: The corrections' legs that lack rows, and those of them that can be tracked now.
        self.unfinished: set[Course] = set()
        self.needs: dict[Course, Need] = {}
        # Ids, first frames and rows of legs that wait for the one from the other end. They show as stale.
        self._unmerged: list[tuple[int, int, Track]] = []
        #: The takes that the tracks are made of.
        self.used: list[Take] = list(self.cast.takes.values())

        tracks = {id: blank_track(self.count) for id in work.objects}
        covered = [
            self._lay(tracks[one.id], one, *pair) for one, pair in zip(self.stretches, courses, strict=True)
        ]
        outdated = self._correct(tracks, [one for one in covered if one and one.corrections], takes)
        self.tracks, self.states = tracks, {id: np.zeros(self.count, np.uint8) for id in tracks}
        for stretch in self.stretches:
            absent = isinstance(stretch, Gap) and stretch.absent
            self.states[stretch.id][stretch.start : stretch.stop] = (
                State.ABSENT if absent else State.UNTRACKED
            )
        for id in tracks:
            self._complete(id, outdated[id], takes.earlier)

    @property
    def is_tracked(self) -> bool:
        return not self.needs and self.cast.valid == self.wanted

    def rows(self, mask_of: MaskOf) -> Iterator[Row]:
        labels = {id: self.work.label(id) for id in self.tracks}
        return rows_of(self.tracks, self.stretches, labels, mask_of)

    def lanes(self) -> bytes:
        """A byte for each object and frame: its state, and above that its confidence in 15ths."""
        levels = (np.rint(track[:, CONFIDENCE] * 15).astype(np.uint8) for track in self.tracks.values())
        return b"".join(
            (s | level << 4).tobytes() for s, level in zip(self.states.values(), levels, strict=True)
        )

    def block(self, frames: slice) -> bytes:
        """For each object and frame, as doubles: x, y, w, h, confidence, state and mask."""
        return b"".join(
            np.column_stack([track[frames, 1:LOST], self.states[id][frames], track[frames, MASK]]).tobytes()
            for id, track in self.tracks.items()
        )

    def _courses(self, stretch: Stretch) -> list[Course | None]:
        courses: list[Course | None] = []
        for leg, direction in zip(legs_of(stretch), (1, -1), strict=True):
            course = None
            if leg and leg.tracked:
                course = Course.of(self.tracker.lineage, stretch.id, leg.begin, direction, leg.box)
                self.legs[course] = leg
            courses.append(course)
        return courses

    def _valid(self, course: Course | None) -> Track:
        take = self.cast.takes.get(course) if course else None
        return take.rows[: self.cast.valid[take.course]] if take else blank_track(0)

    def _lay(
        self, track: Track, stretch: Stretch, forward: Course | None, backward: Course | None
    ) -> Stretch | None:
        """Write the rows of its plain keyframes. Returns as much of it as corrections can be laid over."""
        part = track[stretch.start : stretch.stop]
        if isinstance(stretch, Gap):
            part[:, TIME], part[:, BOX] = 0, stretch.held
            return None
        ahead, back = self._valid(forward), self._valid(backward)
        if not backward:
            part[: len(ahead)] = ahead
            return replace(stretch, stop=stretch.start + len(ahead)) if len(ahead) else None
        if not forward:
            part[len(part) + 1 - max(len(back), 1) :] = back[:0:-1]
        elif len(ahead) == len(back) == len(part) + 1:
            part[:] = merge(ahead, back[::-1])[:-1]
        else:
            start = stretch.start + len(part) + 1 - max(len(back), 1)
            self._unmerged += [
                (stretch.id, start, back[:0:-1]),
                (stretch.id, stretch.start, ahead[: len(part)]),
            ]
        return stretch

    def _correct(self, tracks: Tracks, stretches: list[Stretch], takes: Takes) -> dict[int, Flags]:
        """Returns the frames that corrections are likely to change once they are tracked."""
        outdated = {id: np.zeros(self.count, bool) for id in tracks}
        by_length = sorted(
            (take for take in takes.all.values() if take.course.correction), key=lambda t: len(t.rows)
        )
        longest = {take.course: take for take in by_length}
        whole = {(stretch.id, stretch.start, stretch.stop) for stretch in self.stretches}
        growing = {
            key for one in stretches if (one.id, one.start, one.stop) not in whole for key in one.corrections
        }

        def follow(key: Keyframe, direction: int, reference: Track) -> Track | None:
            assert key.box
            course = Course.of(self.tracker.lineage, key.id, key.frame, direction, key.box, correction=True)
            take = longest.get(course)
            rows = take.rows if take else blank_track(0)
            self.used += [take] if take else []
            if not (len(rows) and is_enough(rows, reference)):
                self.unfinished.add(course)
                # To keep up with a growing track, a leg would start again and again. It waits for the end.
                if key not in growing or not len(rows):
                    self.needs[course] = Need(key.box, reference.copy())
                earlier = takes.earlier.get(key.id, tracks[key.id])[key.frame :: direction][: len(reference)]
                reach = _likely_reach(reference, earlier, len(rows))
                outdated[key.id][key.frame :: direction][len(rows) : reach] = True
            return rows if len(rows) else None

        within = [
            replace(one, corrections=tuple(k for k in one.corrections if k.frame < (one.stop or 0)))
            for one in stretches
        ]
        settle(tracks, self.stretches, correct(tracks, within, follow), self.independent)
        return outdated

    def _complete(self, id: int, outdated: Flags, earlier: Tracks) -> None:
        """Fill what is not tracked with earlier rows, put keyframes on top, and find each frame's state."""
        track, states = self.tracks[id], self.states[id]
        present = states == State.UNTRACKED
        fresh, old = has_row(track) & ~outdated, earlier[id] if id in earlier else blank_track(self.count)
        for owner, start, rows in self._unmerged:
            if owner == id:
                track[start : start + len(rows)] = rows
        stale = np.flatnonzero(present & ~fresh & has_row(old))
        track[stale] = old[stale]
        earlier[id], elsewhere = track.copy("F"), np.flatnonzero(~present)
        earlier[id][elsewhere] = old[elsewhere]
        # Confidence 1 is the sign of a person's box, which a removed keyframe's no longer is.
        track[~fresh & (track[:, CONFIDENCE] == 1), CONFIDENCE] = 0.999
        for frame, key in self.work.objects[id].items():
            if key["box"] and not fresh[frame]:
                track[frame] = 0, *key["box"], 1, 0, key.get("mask", 0) * self.tracker.gives_masks
        shown = has_row(track)
        track[:, TIME] = np.where(shown, self._times, np.nan)
        seen = np.where(track[:, CONFIDENCE] < LIKELY, State.DOUBTFUL, State.TRACKED)
        np.copyto(
            states, np.where(track[:, LOST], State.LOST, seen) + STALE * ~fresh, "unsafe", present & shown
        )


def _likely_reach(reference: Track, earlier: Track, tracked: int) -> int:
    """Through the doubt beside a correction, and through what it changed before it was drawn again."""
    suspect: NDArray[np.bool_] = (reference[:, LOST] > 0) | (reference[:, CONFIDENCE] < LIKELY)
    suspect |= has_row(earlier) & (earlier[:, BOX] != reference[:, BOX]).any(1)
    return tracked + int(np.argmin(np.append(suspect[tracked:], False))) + REJOIN
