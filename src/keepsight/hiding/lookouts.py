"""Check that an object has really left.

Something that passes in front can carry a tracker out of the picture, and a witness comes back with it just
the same. So a tracker is started before the exit and is shown only what follows it.
"""

import copy

import numpy as np

from keepsight.box import Box
from keepsight.core.tracking import Tracker
from keepsight.hiding.passes import FORWARD
from keepsight.hiding.tracks import Track
from keepsight.hiding.witnesses import PATIENCE, Witness, trackable
from keepsight.video.source import Picture


class Lookout:
    """Looks in `gap` for the object of the box at index `seed`, until it has long been lost."""

    def __init__(self, track: Track, seed: int, gap: range, blank: Tracker) -> None:
        self.start, self.wanted = track.start + seed, np.zeros(gap.stop - seed, bool)
        self.wanted[0] = self.wanted[gap.start - seed :] = True
        self.gap, self.witness = gap, Witness(gap.start, FORWARD)
        self._box, self._blank = Box(*track.boxes[seed]), blank
        self._tracker: Tracker | None = None
        self._lost = 0

    def see(self, picture: Picture) -> None:
        if picture.index == self.start:
            self._tracker = copy.copy(self._blank)
            self._tracker.init(picture.frame, trackable(self._box, picture.frame))
        elif self._tracker:
            estimate = self._tracker.update(picture.frame)
            self.witness.note(None if estimate.lost else estimate.box)
            self._lost = self._lost + 1 if estimate.lost else 0
            if self._lost >= PATIENCE or picture.index == self.start + len(self.wanted) - 1:
                self._tracker = None
