"""Telling the target from its look-alikes: what stood elsewhere while the target was in view is not it."""

import math
from collections import deque
from functools import cached_property

import numpy as np

from keepsight.adaptive.geometry import FILL
from keepsight.adaptive.matcher import Matcher
from keepsight.adaptive.motion import distance
from keepsight.adaptive.parameters import DISTRACTOR_MARGIN
from keepsight.adaptive.response import Bump, Candidate, best_candidate
from keepsight.box import Box
from keepsight.core.crop import crop
from keepsight.core.frames import Frame, as_frame
from keepsight.core.steps import Steps

SNAPSHOT_PIXELS, SNAPSHOT_SIDE = 300_000, 36  # the most of the whole picture, and of the target's side
KNOWN = 8  # distractors that are followed while the target is lost
APART = 1.0  # sides from the expected box, within which nothing counts as one
REACH = 1.5  # how far, in its own sides, one may move between sightings


class Distractors:
    """A small copy of a frame in which the target was sure, with the target painted out."""

    def __init__(self, frame: Frame, box: Box) -> None:
        self._zoom = min(
            1, SNAPSHOT_SIDE / box.side, math.sqrt(SNAPSHOT_PIXELS / (frame.width * frame.height))
        )
        width, height = max(round(frame.width * self._zoom), 1), max(round(frame.height * self._zoom), 1)
        extent = width / self._zoom, height / self._zoom
        self._planes = crop(frame, (extent[0] / 2, extent[1] / 2), extent, (width, height)).astype(np.uint8)
        x, y, w, h = self._shrunk(box)
        rows, columns = (
            slice(max(int(low), 0), max(math.ceil(low + side), 0)) for low, side in ((y, h), (x, w))
        )
        self._planes[:, rows, columns] = FILL
        self._known: deque[tuple[Box, float]] = deque(maxlen=KNOWN)

    def explain(self, candidate: Candidate, expected: Box, matcher: Matcher) -> Steps[bool]:
        """Whether `candidate` is a distractor: it is far from `expected`, where one stood, and no better."""
        if distance(expected, candidate.box) < APART:
            return False
        for i, (box, logit) in enumerate(self._known):
            if distance(box, candidate.box) < REACH and candidate.logit < logit + DISTRACTOR_MARGIN:
                self._known[i] = candidate.box, logit
                return True
        place = self._shrunk(candidate.box)
        response = yield from matcher.respond(
            self._snapshot, matcher.window(place), candidate.response.first_only
        )
        earlier = best_candidate(response, [Bump(place, 1.0)])
        if earlier.posterior < 0 or candidate.logit >= earlier.logit + DISTRACTOR_MARGIN:
            return False
        self._known.append((candidate.box, max(earlier.logit, candidate.logit)))
        return True

    @cached_property
    def _snapshot(self) -> Frame:
        """Interleaving the colours costs as much as a run of the matcher, and most are never needed."""
        return as_frame(self._planes.transpose(1, 2, 0))

    def _shrunk(self, box: Box) -> Box:
        return Box(*(number * self._zoom for number in box))
