"""The evidence on which the policy acts and the verifier judges."""

import copy
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from keepsight.adaptive.motion import Motion, clearance, distance
from keepsight.adaptive.parameters import CLUTTER_RATES, LEAST_USUAL, REASSURANCE, USUAL_RATE
from keepsight.adaptive.quick import Peak
from keepsight.adaptive.response import Candidate
from keepsight.box import Box, overlap
from keepsight.core.errors import unknown
from keepsight.core.frames import FloatArray, Frame


class _Names(tuple[str, ...]):
    def index(self, name: Any, *bounds: Any) -> int:
        if name not in self:
            error = unknown("signal", name, self)
            raise type(error)(f"{error} The changelog gives the present name of each signal of 0.3.0.")
        return super().index(name, *bounds)


#: The policy's input. Lengths are in box sides.
NAMES = _Names(
    (
        "peak",  # the quick filter's, where 1 is an unchanged picture
        "relative_peak",  # over its usual level
        "peak_drop",  # since the matcher last found the target
        "innovation",  # from the expected box to the quick filter's
        "usual_innovation",
        "clearance",  # from the frame's border, up to 1
        "age",  # log(1 + frames since the matcher was consulted)
        "view_age",  # log(1 + frames since the recent view was stored)
        "posterior",  # the last candidate's logit, motion prior included
        "logit",  # the same on appearance alone
        "relative_logit",  # less its usual level
        "quality",  # the overlap that the matcher expected of its box
        "agreement",  # the overlap of that box and the quick filter's
        "usual_disagreement",
        "doubts",  # log(1 + frames in a row that the target has been in doubt or lost)
        "lost",
        "price",  # log of the price of a consultation
    )
)
#: The verifier's input.
EVIDENCE = (
    *NAMES[:-1],
    "jump",  # log(1 + the distance from the expected box to the candidate)
    "growth",  # log of the candidate's side over the usual one
    "deformation",  # how far its log aspect ratio is from the usual one
    "colour",
    "relative_colour",
    "runner_up",  # the logit of the best other object in the window
    "presence",  # the logit of the last frame's chance of being on the target
    "steadiness",  # log(1 + frames since the last miss)
    "anchor",  # the first view's logit at the last audit
    "relative_anchor",  # less its usual level
    "resemblance",  # of the box's colours to the target's
    "relative_resemblance",
    "lead",  # the logit, less what other things in the scene have reached
)
INDEX = {name: i for i, name in enumerate(NAMES)}
LOGIT_RANGE = 12.0


@dataclass(slots=True)
class Match:
    """What a consultation showed."""

    posterior: float
    logit: float
    quality: float
    colour: float
    runner_up: float
    agreement: float
    jump: float
    resemblance: float

    @classmethod
    def of(cls, candidate: Candidate, peak: Peak | None, expected: Box, resemblance: float) -> Match:
        posterior, logit = (max(value, -LOGIT_RANGE) for value in (candidate.posterior, candidate.logit))
        agreement = overlap(candidate.box, peak.box) if peak else 0.0
        jump = math.log1p(distance(expected, candidate.box))
        return cls(
            posterior,
            logit,
            candidate.quality,
            candidate.colour,
            candidate.runner_up,
            agreement,
            jump,
            resemblance,
        )


class History:
    """What the last frames showed, and what is usual for this target while it is tracked."""

    def __init__(self, box: Box, match: Match) -> None:
        self.match, self.presence = copy.replace(match, agreement=0.9), 0.99
        self.age = self.view_age = self.doubts = self.misses = 0
        self.suspicion = 0.0  # doubtful and lost frames that no sure ones have made up for
        self.steady, self.anchor = 30, match.logit
        self.usual_size = box.w, box.h
        # The first frame matches itself better than any later one will.
        self._usual_logit, self._usual_peak, self._usual_colour = match.logit - 1, 0.8, match.colour
        self._usual_anchor, self._usual_resemblance, self._clutter = match.logit - 2, 0.92, match.runner_up
        self._usual_disagreement, self._matched_peak = 0.2, 1.0

    def begin_frame(self) -> int:
        """Gives the number of frames since the matcher was consulted."""
        self.age, self.view_age = self.age + 1, self.view_age + 1
        return self.age

    def end_frame(self, match: Match | None, presence: float, missed: bool, doubted: bool) -> None:
        self.presence, self.doubts = presence, self.doubts + 1 if doubted else 0
        self.misses, self.steady = (self.misses + 1, 0) if missed else (0, self.steady + 1)
        self.suspicion = self.suspicion + 1 if doubted else self.suspicion * REASSURANCE
        if match:
            self.match, self.age = match, 0
            other = max(match.runner_up, match.logit if missed else -LOGIT_RANGE, -LOGIT_RANGE / 2)
            self._clutter += CLUTTER_RATES[other > self._clutter] * (other - self._clutter)

    def relative(self, peak: Peak) -> float:
        return max(peak.height / self._usual_peak, 0.0)

    def accustom(self, box: Box, peak: Peak, frames: int) -> None:
        """The matcher is sure of `box`, `frames` frames after it was last asked."""
        match, rate, (w, h) = self.match, 1 - (1 - USUAL_RATE) ** frames, self.usual_size
        self._matched_peak, self.usual_size = peak.height, (w + rate * (box.w - w), h + rate * (box.h - h))
        self._usual_peak += rate * (max(peak.height, 0.05) - self._usual_peak)
        self._usual_logit += rate * (max(match.logit, LEAST_USUAL) - self._usual_logit)
        self._usual_colour += rate * (match.colour - self._usual_colour)
        self._usual_anchor += rate / 4 * (max(self.anchor, LEAST_USUAL) - self._usual_anchor)
        self._usual_resemblance += rate * (match.resemblance - self._usual_resemblance)
        self._usual_disagreement += rate * (1 - match.agreement - self._usual_disagreement)

    def signals(self, frame: Frame, motion: Motion, peak: Peak | None, price: float) -> FloatArray:
        """In the order of `NAMES`. There is no peak while the target is lost."""
        shared = self._shared(frame, motion, peak, motion.box, self.match, self.age)
        return np.array((*shared, math.log(price + 1e-3)), np.float32)

    def evidence(
        self, frame: Frame, motion: Motion, peak: Peak | None, box: Box, fresh: Match | None
    ) -> FloatArray:
        """In the order of `EVIDENCE`, about `box`: a `fresh` match's, or else the quick filter's."""
        match, (w, h), presence = fresh or self.match, self.usual_size, min(max(self.presence, 0.01), 0.99)
        values = (
            *self._shared(frame, motion, peak, box, match, 0 if fresh else self.age),
            match.jump,
            math.log(box.w * box.h / (w * h)) / 2,
            abs(math.log(box.w * h / (box.h * w))),
            match.colour,
            match.colour - self._usual_colour,
            match.runner_up,
            math.log(presence / (1 - presence)),
            math.log1p(min(self.steady, 30)),
            self.anchor,
            self.anchor - self._usual_anchor,
            match.resemblance,
            match.resemblance - self._usual_resemblance,
            match.logit - self._clutter,
        )
        return np.array(values, np.float32)

    def _shared(
        self, frame: Frame, motion: Motion, peak: Peak | None, box: Box, match: Match, age: int
    ) -> tuple[float, ...]:
        quick = (0.0, 0.0, 0.0, 0.0)
        if peak:
            drop, innovation = self._matched_peak - peak.height, distance(peak.expected, peak.box)
            quick = peak.height, self.relative(peak), drop, innovation
        return (
            *quick,
            motion.usual_innovation,
            min(max(clearance(box, frame), -1), 1),
            math.log1p(min(age, 30)),
            math.log1p(min(self.view_age, 100)),
            match.posterior,
            match.logit,
            match.logit - self._usual_logit,
            match.quality,
            match.agreement,
            self._usual_disagreement,
            math.log1p(min(self.doubts, 30)),
            peak is None,
        )
