"""Checking the track against the first view alone. The other memories have learnt whatever was followed."""

from keepsight.adaptive import parameters
from keepsight.adaptive.distractors import Distractors
from keepsight.adaptive.matcher import Matcher
from keepsight.adaptive.motion import bounded
from keepsight.adaptive.response import Taken
from keepsight.adaptive.search import Search
from keepsight.box import Box, overlap
from keepsight.core.frames import Frame
from keepsight.core.steps import Steps


class Auditor:
    """Also keeps the distractors, which may be noted only while the first view vouches for the track."""

    def __init__(self, frame: Frame, box: Box, logit: float, matcher: Matcher, every: int) -> None:
        self.logit = logit  # the first view's, for the tracked box at the last audit
        self.distractors = Distractors(frame, box)
        self._matcher, self._every, self._size = matcher, every, (box.w, box.h)
        self._waited, self._passed = 0.0, 0
        self._search: Search | None = None

    def check(
        self, frame: Frame, box: Box, frames: int, confidence: float, taken: Taken
    ) -> Steps[Box | None]:
        """Gives a box that is clearly the target, if `box` is not. The last call was `frames` ago."""
        self._waited += frames * (1 + parameters.AUDIT_URGENCY * (1 - confidence))
        if self._waited < self._every:
            return None
        self._waited = 0
        yield from self.vouch(frame, box)
        if self.logit < parameters.VOUCHED:
            self._passed = 0
            return (yield from self._better(frame, box, taken))
        self._passed, self._size, self._search = self._passed + 1, (box.w, box.h), None
        # After a wrong find, a snapshot would brand the real target a distractor.
        if self._passed % parameters.SNAPSHOT_EVERY == 0:
            self.distractors = Distractors(frame, box)
        return None

    def vouch(self, frame: Frame, box: Box) -> Steps[float]:
        """The first view's logit for `box`."""
        own = yield from self._matcher.centred(frame, box, first_only=True)
        self.logit = own.logit if overlap(own.box, box) > 0.5 else min(own.logit, 0.0)
        return self.logit

    def _better(self, frame: Frame, box: Box, taken: Taken) -> Steps[Box | None]:
        """Search at the size that was last vouched for: a box that drifts often swells or shrinks too."""
        home = Box.from_centre(*box.centre, *self._size)
        self._search = self._search or Search(frame, home)
        self._search.home = home
        best = yield from self._search.best(frame, self._matcher, 1, taken, first_only=True)
        needed = max(self.logit + parameters.AUDIT_LEAD, parameters.CONVINCING)
        if (
            best.logit < needed
            or overlap(best.box, box) > 0.5
            or (yield from self.distractors.explain(best, box, self._matcher))
        ):
            return None
        self.logit = best.logit
        return bounded(best.box, frame)
