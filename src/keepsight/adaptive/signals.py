"""The evidence on which the policy acts, and from which confidence is judged."""

import math
from dataclasses import dataclass

import numpy as np

from keepsight.adaptive.match import Match
from keepsight.adaptive.motion import distance
from keepsight.adaptive.quick import Glance
from keepsight.core.frames import FloatArray

NAMES = (
    "peak",  # the quick filter's, where 1 is an unchanged picture
    "strength",  # the peak over its recent average
    "fall",  # of the peak since the matcher last found the target
    "jolt",  # from the expected box to the quick filter's, in box sides
    "pace",  # the usual jolt
    "clearance",  # from the frame's border, in box sides, up to 1
    "age",  # log(1 + frames since the matcher was consulted)
    "view_age",  # log(1 + frames since the recent view was stored)
    "chance",  # the last match's log-odds, motion prior included
    "odds",  # the same on appearance alone
    "surprise",  # those odds less their usual level
    "quality",  # the overlap that the matcher expected of its box
    "agreement",  # the overlap of that box and the quick filter's
    "discord",  # the usual shortfall of that overlap
    "doubts",  # log(1 + frames in a row that the target has been in doubt)
    "lost",
    "price",  # log of the price of a consultation
)
INDEX = {name: i for i, name in enumerate(NAMES)}

# Log-odds against the target, summed over doubts in a row, at which it is lost. One doubt counts for at
# least an eighth of this and at most a half, so that it takes from two to eight frames.
ENOUGH = 7.0
LEAST_USUAL = 4.5  # log-odds; without a floor, following the wrong thing would come to seem usual


@dataclass(slots=True)
class History:
    """What the last frames and consultations showed."""

    usual_odds: float
    found_peak: float = 1.0
    usual_peak: float = 0.8
    age: int = 0
    view_age: int = 0
    chance: float = 0.999
    odds: float = 7.0
    quality: float = 0.85
    agreement: float = 0.8
    discord: float = 0.2
    doubts: int = 0
    against: float = 0.0

    @property
    def lost(self) -> bool:
        return self.against >= ENOUGH

    @property
    def bar(self) -> float:
        """The log-odds under which a match is in doubt: higher for a target that is usually plain to see."""
        return min(max(self.usual_odds - 4.5, 0.0), 1.5)

    def strength(self, glance: Glance) -> float:
        return max(glance.peak / self.usual_peak, 0.0)

    def note_frame(self) -> None:
        self.age += 1
        self.view_age += 1

    def note_match(self, match: Match, agreement: float) -> None:
        self.chance, self.odds, self.quality = match.chance, match.odds, match.quality
        self.agreement, self.age = agreement, 0

    def note_doubt(self) -> None:
        self.doubts += 1
        self.against += min(max(self.bar - self.odds, ENOUGH / 8), ENOUGH / 2)

    def note_success(self, glance: Glance, consulted: bool) -> None:
        """Usual levels follow only the frames on which the target was found."""
        self.doubts, self.against = 0, 0.0
        self.usual_peak += 0.05 * (max(glance.peak, 0.05) - self.usual_peak)
        if consulted:
            self.found_peak = glance.peak
            self.usual_odds += 0.05 * (max(self.odds, LEAST_USUAL) - self.usual_odds)
            self.discord += 0.2 * (1 - self.agreement - self.discord)

    def signals(self, glance: Glance | None, pace: float, clearance: float, price: float) -> FloatArray:
        """In the order of `NAMES`. There is no glance while the target is lost."""
        quick = (0.0, 0.0, 0.0, 0.0)
        if glance:
            jolt = distance(glance.around, glance.box)
            quick = glance.peak, self.strength(glance), self.found_peak - glance.peak, jolt
        chance = min(max(self.chance, 1e-4), 1 - 1e-4)
        values = (
            *quick,
            pace,
            min(max(clearance, -1), 1),
            math.log1p(min(self.age, 30)),
            math.log1p(min(self.view_age, 100)),
            math.log(chance / (1 - chance)),
            self.odds,
            self.odds - self.usual_odds,
            self.quality,
            self.agreement,
            self.discord,
            math.log1p(min(self.doubts, 30)),
            self.lost,
            math.log(price + 1e-3),
        )
        return np.array(values, np.float32)
