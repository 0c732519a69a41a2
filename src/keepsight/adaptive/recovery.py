"""Finding the target again: when it is lost, and when the tracker has settled on something else.

Thresholds are log-odds, as in `Match.odds`.
"""

import math

from keepsight.adaptive.border import Border
from keepsight.adaptive.match import Match, best_match, expect
from keepsight.adaptive.matcher import Matcher
from keepsight.adaptive.motion import bounded, clearance, distance
from keepsight.adaptive.rivals import Rivals
from keepsight.adaptive.search import Search
from keepsight.adaptive.window import Window
from keepsight.box import Box, overlap
from keepsight.core.frames import Frame

FAR = 1.0  # in box sides
WIDE = 4.1  # the context of a look around the last place
PROMISING = 2.0  # the most that a first look may fall short, for a second one to be worth its cost
# To be found again, near its place or far from it: the least odds, and the most that they may be below usual.
NEAR_BAR, FAR_BAR = (1.0, 4.5), (3.0, 2.3)
OFF_COLOUR = 0.8  # added to the bar for a candidate whose colours do not suit
VOUCHED = 3.5  # the first view agrees that this is the target
# To make an audit leave the track: the least odds, and the least lead over the track's own.
UNBROKEN_BAR, BROKEN_BAR = (5.5, 2.5), (5.0, 2.0)
SUSPECT = 2  # audits in a row that do not vouch, from which one may leave the track
SHAKEN = 10  # audits after a loss, during which the track counts as broken
PROBATION = (6, 25)  # consultations, after a find near the last place and far from it
EAGER = 40  # frames of searching, after which it looks in half as many windows
SNAPSHOT_EVERY = 3  # audits that vouch


class Recovery:
    """Keeps notes while the target is in view, and searches with them when it is not."""

    def __init__(self, frame: Frame, box: Box, tint: float, matcher: Matcher) -> None:
        self._matcher = matcher
        self._home = self._vouched = box
        self._usual_tint = tint
        self._border = Border(box, frame)
        self._rivals, self._audits = Rivals(frame, box), 0
        self._search: Search | None = None
        self._waited = self._suspicion = self._shaken = 0
        self._find_odds = 0.0

    def note(self, frame: Frame, box: Box, match: Match, sure: bool, frames: int) -> None:
        """The target is at `box`, `frames` frames after the last note."""
        w, h, rate = self._home.w, self._home.h, 1 - 0.88**frames
        self._border.note(box, frame, rate)
        # A target that is being covered, or is leaving, shrinks: that is not the size to look for.
        if sure and clearance(box, frame) > 0.05:
            w, h = w + rate * (box.w - w), h + rate * (box.h - h)
            self._usual_tint += rate * (match.tint - self._usual_tint)
        self._home, self._waited = Box.from_centre(*box.centre, w, h), 0

    def note_find(self, match: Match) -> int:
        """Gives the number of consultations for which to keep challenging it."""
        self._find_odds = match.odds
        return PROBATION[distance(self._home, match.box) > 2 * FAR]

    def refuses(self, frame: Frame, match: Match, expected: Box) -> bool:
        """Whether a match is mostly out of the picture, or is far from `expected` and a look-alike."""
        if self._border.hides(match.box, frame):
            return True
        return distance(expected, match.box) > FAR and self._rivals.claims(match, self._matcher)

    def seek(self, frame: Frame, usual_odds: float, windows: int) -> tuple[Match, bool]:
        """Look where the target was, and elsewhere. Gives the best match, and whether it will do."""
        home = self._home
        if self._search is None or not self._waited:
            self._search = Search(frame, home)
        self._waited += 1
        self._shaken = SHAKEN
        if self._waited > EAGER:
            windows = max(windows // 2, 1)
        elif self._search.soon_covered:
            windows -= windows // 3
        places = [Window.around(home, WIDE)] if windows > 1 or self._waited % 3 == 1 else []
        if windows > len(places):
            places += self._search.windows(
                frame, self._matcher.histograms(first_only=False), windows - len(places)
            )
        match = self._best_of(frame, places, first_only=False)
        if match.odds < self._bar(match, usual_odds) - PROMISING or self._border.hides(match.box, frame):
            return match, False
        match = self._second_look(frame, match)
        off_colour = match.tint < 0.5 * self._usual_tint - 0.05
        alike = match.odds > self._bar(match, usual_odds) + OFF_COLOUR * off_colour
        return match, alike and not self.refuses(frame, match, home)

    def challenge(self, frame: Frame, match: Match, usual_odds: float, windows: int) -> Match | None:
        """Search on after an unconvincing find. Gives something clearly better than `match`, if there is."""
        other, found = self.seek(frame, usual_odds, max(windows - 1, 1))
        # Against the find at its best: on a bad frame, any look-alike would beat it.
        self._find_odds = max(self._find_odds, match.odds)
        better = other.odds > self._find_odds + 0.75
        return other if found and better and overlap(other.box, match.box) < 0.3 else None

    def audit(self, frame: Frame, box: Box) -> Match | None:
        """Ask the first view alone whether something other than `box` is clearly the target.

        The other memories cannot tell: they have learnt whatever was being followed.
        """
        window = Window.around(box, WIDE)
        first = window if self._shaken or self._suspicion else self._matcher.narrowed(window)
        look = self._matcher.look(frame, first, first_only=True)
        own = best_match(look, [expect(box, 0.15)], heed=0.0)
        odds = own.odds if overlap(own.box, box) > 0.4 else min(own.odds, 0.0)
        self._suspicion = 0 if odds > VOUCHED else self._suspicion + 1
        self._shaken = max(self._shaken - 1, 0)
        if odds > VOUCHED:
            self._vouch(frame, box)
        if self._suspicion < SUSPECT and not self._shaken:
            # An unbroken track is better evidence than a neighbour's closer likeness to the first view.
            return None
        self._search = self._search or Search(frame, Box.from_centre(*box.centre, *self._vouched[2:]))
        elsewhere = self._search.windows(frame, self._matcher.histograms(first_only=True), 1)
        candidates = best_match(look, [], 1.0), self._best_of(frame, elsewhere, first_only=True)
        match = max(candidates, key=lambda one: one.odds)
        least, lead = BROKEN_BAR if self._shaken else UNBROKEN_BAR
        needed = max(least, odds + lead)
        if match.odds < needed - 1.5 or overlap(match.box, box) > 0.5:
            return None
        match = self._second_look(frame, match)
        better = match.odds > needed and overlap(match.box, box) < 0.5
        return match if better and not self.refuses(frame, match, box) else None

    def _bar(self, match: Match, usual_odds: float) -> float:
        """What a find needs. The longer the target has been gone, the more it may have changed."""
        least, slack = FAR_BAR if distance(self._home, match.box) > FAR else NEAR_BAR
        return max(least, usual_odds - slack - math.log1p(self._waited / 10))

    def _vouch(self, frame: Frame, box: Box) -> None:
        self._vouched, self._search = box, self._search if self._shaken else None
        self._audits += 1
        # If the last find was wrong, a snapshot of it would brand the real target a look-alike.
        if self._audits >= SNAPSHOT_EVERY and not self._shaken:
            self._rivals, self._audits = Rivals(frame, box), 0

    def _best_of(self, frame: Frame, windows: list[Window], first_only: bool) -> Match:
        looks = (self._matcher.look(frame, window, first_only) for window in windows)
        return max(
            (best_match(look, [expect(self._home, 0.7)], 0.3) for look in looks), key=lambda one: one.chance
        )

    def _second_look(self, frame: Frame, match: Match) -> Match:
        """Centred and at the right size, it is the more reliable one."""
        box = bounded(match.box, frame)
        look = self._matcher.look(frame, self._matcher.window(box), match.look.first_only)
        return best_match(look, [expect(box, 0.3)])
