"""Follow whoever else comes out of a doubt.

Where an object crosses its look-alike, a tracker can leave with the wrong one, and a witness can make the
same exchange on its way back. Nothing then says which is which, so both are covered.
"""

import copy
from collections.abc import Iterator

import numpy as np

from keepsight.box import Box, overlap
from keepsight.core.tracking import SAME_TARGET, Tracker
from keepsight.hiding.passes import BACKWARD, FORWARD
from keepsight.hiding.tracks import Flags, Track, runs
from keepsight.hiding.witnesses import REJOINED, RESTART, Witness, trackable
from keepsight.video.source import Picture

PATIENCE = 20  # frames without another object, after which there was none


class Rival:
    """A tracker that runs along `way`, and from the index `parting` on must keep off the track's object."""

    def __init__(self, track: Track, way: range, parting: int, blank: Tracker) -> None:
        self.start, self.wanted = track.start, np.zeros(len(track), bool)
        self.wanted[way] = True
        self.direction, self.witness = way.step, Witness(parting, way.step)
        self._track, self._way, self._blank = track, way, blank
        self._tracker: Tracker | None = None
        self._lost = 0

    def see(self, picture: Picture) -> None:
        index = picture.index - self.start
        box = Box(*self._track.boxes[index].tolist())
        if index == self._way[0]:
            self._tracker = copy.copy(self._blank)
            self._tracker.init(picture.frame, trackable(box, picture.frame))
        elif self._tracker and (index - self.witness.first) * self.direction < 0:
            self._tracker.update(picture.frame)
        elif self._tracker:
            engine = self._tracker.engine
            engine.neighbours = np.array([box] * int(self._track.found[index])).reshape(-1, 4)
            estimate = self._tracker.update(picture.frame)
            if shared := not estimate.lost and overlap(estimate.box, box) > SAME_TARGET:
                engine.concede(picture.frame)
            self._lost = self._lost + 1 if shared or estimate.lost else 0
            self.witness.note(None if self._lost else estimate.box)
            if self._lost >= PATIENCE or index == self._way[-1]:
                self._tracker = None


def rivals(track: Track, confirmed: Flags, lead: int, blank: Tracker) -> Iterator[Rival]:
    """One for each doubt that only witnesses vouch for. It starts `lead` frames early, and parts as early.

    A keyframe on the far side settles who came out, so only doubts beyond the outermost ones count.
    """
    keyframes, likely = np.flatnonzero(track.keyframes), track.likely
    if not len(keyframes):
        return
    for outward in (range(keyframes[-1], len(track), FORWARD), range(keyframes[0], -1, BACKWARD)):
        believed = np.flatnonzero(confirmed[outward])[-1]
        for doubt in runs(~likely[outward]):
            if len(doubt) >= RESTART and doubt.stop + REJOINED <= believed:
                early = max(doubt.start - lead, 0)
                seed = early + int(likely[outward[early : doubt.start]].argmax())
                parting = max(doubt.stop - lead, doubt.start)
                yield Rival(track, outward[seed : believed + 1], outward[parting], blank)
