"""Telling the target from its look-alikes: what stood elsewhere while the target was in view is not it."""

import math
from collections import deque
from functools import cached_property

import numpy as np

from keepsight.adaptive.match import Match, best_match, expect
from keepsight.adaptive.matcher import Matcher
from keepsight.adaptive.motion import distance
from keepsight.adaptive.window import FILL, SIZE
from keepsight.box import Box
from keepsight.core.crop import crop
from keepsight.core.frames import Frame, as_frame

SNAPSHOT_PIXELS = 300_000
KNOWN = 8  # look-alikes that are followed while the target is lost
REACH = 1.5  # how far, in its own sides, one may move between sightings
MARGIN = 2.0  # the log-odds by which the target, near one, must beat it


class Rivals:
    """A small copy of a frame in which the target was sure, with the target painted out."""

    def __init__(self, frame: Frame, box: Box) -> None:
        self._zoom = min(1, SIZE / 5 / box.side, math.sqrt(SNAPSHOT_PIXELS / (frame.width * frame.height)))
        width, height = max(round(frame.width * self._zoom), 1), max(round(frame.height * self._zoom), 1)
        extent = width / self._zoom, height / self._zoom
        self._planes = crop(frame, (extent[0] / 2, extent[1] / 2), extent, (width, height)).astype(np.uint8)
        x, y, w, h = self._shrunk(box)
        rows, columns = (
            slice(max(int(low), 0), max(math.ceil(low + side), 0)) for low, side in ((y, h), (x, w))
        )
        self._planes[:, rows, columns] = FILL
        self._known: deque[tuple[Box, float]] = deque(maxlen=KNOWN)

    def claims(self, match: Match, matcher: Matcher) -> bool:
        """Whether `match` is a look-alike: one stood near its place, and it is not clearly better."""
        for i, (box, odds) in enumerate(self._known):
            if distance(box, match.box) < REACH and match.odds < odds + MARGIN:
                self._known[i] = match.box, odds
                return True
        place = self._shrunk(match.box)
        look = matcher.look(self._snapshot, matcher.window(place), match.look.first_only)
        rival = best_match(look, [expect(place, 1.0)])
        if rival.chance < 0.5 or match.odds >= rival.odds + MARGIN:
            return False
        self._known.append((match.box, max(rival.odds, match.odds)))
        return True

    @cached_property
    def _snapshot(self) -> Frame:
        """Interleaving the colours costs a look, and most snapshots are never needed."""
        return as_frame(self._planes.transpose(1, 2, 0))

    def _shrunk(self, box: Box) -> Box:
        return Box(*(number * self._zoom for number in box))
