"""Check a track by tracking it again, towards its keyframe.

A tracker that has slipped onto something else can be as confident as before. A second one, started on a later
box and run back, stays with that something, and so does not arrive at the keyframe. See Kalal, Mikolajczyk
and Matas, "Forward-Backward Error: Automatic Detection of Tracking Failures".
"""

import copy
import math
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation

from keepsight.box import Box, overlap, overlaps
from keepsight.core.errors import KeepsightError
from keepsight.core.frames import Frame
from keepsight.core.tracking import Tracker
from keepsight.hiding.tracks import Flags, Floats, Track, runs
from keepsight.video.source import Picture

#: The IoU from which two boxes are on the same object.
AGREEMENT = 0.2
#: Frames of agreement in a row that are no chance crossing.
REJOINED = 10
#: Frames of disagreement with likely boxes, after which another witness starts, and after which one retires.
RESTART, PATIENCE = 3, 45
_LEAST_SIDE = 4
# A track is another video's if it moves in this many frames and this share of all, and witnesses are close to
# it (by IoU) in under this share of those. Hard tracks are seldom repeated either, but are seldom likely.
_LEAST_MOVED, _MOSTLY, _CLOSE, _LEAST_REPEATED = 50, 2 / 3, 0.5, 0.25


@dataclass
class Witness:
    """One tracker's run from the track's box at index `first`."""

    first: int
    direction: int
    _values: array[float] = field(default_factory=lambda: array("f"))

    def note(self, box: Iterable[float] | None) -> None:
        self._values.extend([np.nan] * 4 if box is None else box)

    @property
    def boxes(self) -> Floats:
        """(frames, 4), in the order tracked; NaN while it was lost."""
        return np.array(self._values, np.float64).reshape(-1, 4)

    @property
    def indices(self) -> NDArray[np.int64]:
        return self.first + self.direction * np.arange(len(self._values) // 4)

    def agrees(self, track: Track) -> Flags:
        return overlaps(self.boxes, track.boxes[self.indices]) > AGREEMENT


@dataclass
class _Running:
    tracker: Tracker
    witness: Witness
    stand_in: bool  # started on an unlikely box, for want of a better one
    agreed: int = 0  # frames in a row
    missed: int = 0  # likely boxes since it last agreed


class CrossCheck:
    """Runs witnesses over the frames that are not `sure`, in `direction`, where a keyframe lies ahead.

    At most two run at once: the oldest, which may yet rejoin the track, and the newest.
    """

    def __init__(self, track: Track, sure: Flags, blank: Tracker, direction: int) -> None:
        ahead = np.maximum.accumulate(track.keyframes[::-direction])[::-direction]
        self.start, self.wanted = track.start, np.zeros(len(track), bool)
        for run in runs(ahead & ~sure):
            # One sure frame to start from, and enough beyond the stretch to rejoin in.
            before, after = (1, REJOINED)[::direction]
            self.wanted[max(run.start - before, 0) : run.stop + after] = True
        self.witnesses: list[Witness] = []
        self._track, self._blank, self._direction = track, blank, direction
        self._likely = track.likely
        self._running: list[_Running] = []
        self._last = ~np.append(self.wanted[::direction][1:], False)[::direction]
        self._needed = binary_dilation(ahead & ~sure)

    def see(self, picture: Picture) -> None:
        index, track = picture.index - self.start, self._track
        box, likely = Box(*track.boxes[index].tolist()), self._likely[index]
        for one in self._running:
            estimate = one.tracker.update(picture.frame)
            one.witness.note(None if estimate.lost else estimate.box)
            agrees = not estimate.lost and overlap(estimate.box, box) > AGREEMENT
            one.agreed, one.missed = (one.agreed + 1, 0) if agrees else (0, one.missed + likely)
        running = [one for one in self._running if one.missed < PATIENCE]
        if all(one.agreed >= REJOINED for one in running):
            del running[1:]
        if track.keyframes[index] or self._last[index]:
            running.clear()
        if self._needed[index] and not self._last[index]:
            if likely and all(one.stand_in or one.missed >= RESTART for one in running):
                kept = [one for one in running[:1] if not one.stand_in]
                running = [*kept, self._begin(picture, box, stand_in=False), *running][:2]
            elif not running and not math.isnan(box.x):
                running = [self._begin(picture, box, stand_in=True)]
        self._running = running

    def _begin(self, picture: Picture, box: Box, stand_in: bool) -> _Running:
        tracker, witness = copy.copy(self._blank), Witness(picture.index - self.start, self._direction)
        tracker.init(picture.frame, trackable(box, picture.frame))
        witness.note(box)
        self.witnesses.append(witness)
        return _Running(tracker, witness, stand_in)


def confirm(track: Track, witnesses: list[Witness], seeds: Flags) -> Flags:
    """The frames that surely show the object of `seeds`: a witness went from them to a sure frame."""
    # A steady track has not slipped this soon after a keyframe, so a witness need not reach the very frame.
    steady = track.likely & (overlaps(track.boxes, np.roll(track.boxes, 1, 0)) > AGREEMENT)
    anchors = track.keyframes & seeds
    anchors = binary_dilation(anchors, [False, True, True], REJOINED, mask=steady)
    sure = seeds.copy()
    # In the order of their passes, and nearest the keyframe first, so that one vouches for the next.
    for witness in sorted(witnesses, key=lambda one: (one.direction, -one.direction * one.first)):
        indices, agrees = witness.indices, witness.agrees(track)
        arrivals = [run.stop for run in runs(agrees & sure[indices]) if len(run) >= REJOINED]
        arrivals += (np.flatnonzero(agrees & anchors[indices]) + 1).tolist()
        arrival = max(arrivals, default=0)
        sure[indices[:arrival]] |= agrees[:arrival]
    return sure


def repeated_moves(track: Track, witnesses: list[Witness]) -> tuple[int, int]:
    """How many likely boxes lie away from where a running witness began, and how many of those it is on."""
    moved, repeated = np.zeros((2, len(track)), bool)
    stated = track.likely & ~track.untracked
    for witness in witnesses:
        indices = witness.indices
        # Over still ground, any box that stays put is repeated.
        away = stated[indices] & (overlaps(track.boxes[indices], track.boxes[witness.first]) < _CLOSE)
        moved[indices] |= away
        repeated[indices] |= away & (overlaps(witness.boxes, track.boxes[indices]) >= _CLOSE)
    return int(moved.sum()), int(repeated.sum())


def check_followed(name: str, checked: Sequence[tuple[Track, list[Witness]]]) -> None:
    """Refuse a track whose moves the witnesses do not repeat, as if from a copy of another size."""
    # Masks state their picture's size, and come from a tracker that follows what the witnesses cannot.
    checked = [pair for pair in checked if not pair[0].masks]
    moved, repeated = np.sum([(0, 0), *(repeated_moves(*pair) for pair in checked)], 0)
    rows = sum(np.count_nonzero(~track.untracked) for track, _ in checked)
    if moved >= max(_LEAST_MOVED, _MOSTLY * rows) and repeated < _LEAST_REPEATED * moved:
        raise KeepsightError(
            f"The track's boxes do not move as anything in {name} does. "
            "Was it made on another video, or on a copy of another size or length? "
            "If not, add keyframes, or check it with --tracker accurate."
        )


def trackable(box: Iterable[float], frame: Frame) -> Box:
    """The part of a box that shows, made large enough to start a tracker on."""
    x, y, w, h = box
    left, right = np.clip([x, x + w], 0, frame.width)
    top, bottom = np.clip([y, y + h], 0, frame.height)
    size = max(right - left, _LEAST_SIDE), max(bottom - top, _LEAST_SIDE)
    return Box.from_centre((left + right) / 2, (top + bottom) / 2, *size)
