"""Track an object through the frames in which it has no row."""

import copy

import numpy as np

from keepsight.core.tracking import Tracker
from keepsight.hiding.passes import FORWARD
from keepsight.hiding.tracks import Track, runs
from keepsight.hiding.witnesses import trackable
from keepsight.video.source import Picture


class Filler:
    """Forward, it fills the frames that follow a box. Backward, those before the first."""

    def __init__(self, track: Track, blank: Tracker, direction: int) -> None:
        self.start, self.wanted = track.start, np.zeros(len(track), bool)
        self._track, self._blank = track, blank
        self._tracker: Tracker | None = None
        self._seeds = np.zeros(len(track), bool)
        likely = np.flatnonzero(track.likely)
        for hole in runs(track.untracked) if len(likely) else []:
            earlier = np.searchsorted(likely, hole.start)
            if direction == FORWARD and earlier:
                seed = likely[earlier - 1]
                self._seeds[seed] = self.wanted[seed : hole.stop] = True
            elif direction != FORWARD and not earlier:
                self._seeds[likely[0]] = self.wanted[hole.start : likely[0] + 1] = True

    def see(self, picture: Picture) -> None:
        index = picture.index - self.start
        if self._seeds[index]:
            self._tracker = self._tracker or copy.copy(self._blank)
            self._tracker.init(picture.frame, trackable(self._track.boxes[index], picture.frame))
        elif self._tracker:
            estimate = self._tracker.update(picture.frame)
            if self._track.untracked[index]:
                self._track.fill(index, estimate)
