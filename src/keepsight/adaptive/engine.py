"""The default tracker's engine."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

from keepsight.adaptive import fusion, signals
from keepsight.adaptive.match import Match, best_match, expect
from keepsight.adaptive.matcher import Matcher
from keepsight.adaptive.motion import Motion, bounded, clearance
from keepsight.adaptive.quick import Glance, QuickFilter
from keepsight.adaptive.recovery import Recovery
from keepsight.adaptive.settings import AdaptiveSettings
from keepsight.box import Box, overlap
from keepsight.core.frames import FloatArray, Frame
from keepsight.core.tracking import Engine, Estimate

LOST_BELOW = 0.1  # the confidence that divides lost from tracked
SURE_QUALITY, SURE_DIP = 0.68, 1.5  # to learn from a match: its least quality, and most log-odds below usual
# To make do with a narrow look: the most log-odds below usual, and the least overlap with the quick box.
NARROW_DIP, NARROW_OVERLAP = 3.5, 0.3
SECONDING = 0.75  # the quick filter's strength from which it clearly sees the target


Judge = Callable[[FloatArray], float]  # from signals to the chance that the box's IoU exceeds 0.5


class Action(IntEnum):
    TRUST = 0  # take the quick filter's answer
    CONSULT = 1  # ask the matcher too
    REFRESH = 2  # ask it, and keep this view as the recent one
    RECALL = 3  # ask it with the first view alone, and keep this view


@dataclass(slots=True)
class Seen:
    frame: Frame
    glance: Glance | None  # None while the target is lost
    state: FloatArray


class AdaptiveEngine(Engine[Seen]):
    """In doubt it consults, and when lost it searches, whatever the action."""

    settings: AdaptiveSettings
    action_count = len(Action)
    state_shape = (len(signals.NAMES),)

    def __init__(
        self, settings: AdaptiveSettings, folder: Path, judge: Judge, threads: int | None = None
    ) -> None:
        self.settings, self.judge = settings, judge
        self.matcher = Matcher(folder, settings, threads)
        self._quick = QuickFilter(folder, threads)

    def start(self, frame: Frame, box: Box) -> None:
        match = self.matcher.start(frame, box)
        self._recovery = Recovery(frame, box, match.tint, self.matcher)
        self._follow(frame, box, match.odds - 1)

    def observe(self, frame: Frame) -> Seen:
        glance = None if self._history.lost else self._quick.glance(frame, self._motion.expected())
        return Seen(frame, glance, self._signals(frame, glance))

    def apply(self, seen: Seen, action: int) -> Estimate:
        frame, glance = seen.frame, seen.glance
        self._history.note_frame()
        if glance is None:
            self._seek(frame)
        elif action == Action.TRUST and not self._history.doubts:
            self._accept(frame, glance, glance.box, consulted=False)
        else:
            self._consult(frame, glance, action)
        confidence = self.judge(self._signals(frame, glance))
        if self._history.lost:
            return Estimate(self._known, min(confidence, 0.9 * LOST_BELOW), True)
        return Estimate(self._motion.box, max(confidence, LOST_BELOW), False)

    def signature(self) -> dict[str, Any]:
        return super().signature() | {"features": self._quick.digest, "matcher": self.matcher.digest}

    def _follow(self, frame: Frame, box: Box, usual_odds: float) -> None:
        """Begin a stretch of tracking."""
        self._motion, self._known, self._history = Motion(box), box, signals.History(usual_odds)
        self._unaudited = self._probation = 0
        self._quick.start(frame, box)

    def _resume(self, frame: Frame, match: Match) -> None:
        usual_odds = self._history.usual_odds
        self._follow(frame, bounded(match.box, frame), usual_odds)
        self._history.note_match(match, 0.0)
        self._probation = self._recovery.note_find(match)

    def _signals(self, frame: Frame, glance: Glance | None) -> FloatArray:
        motion = self._motion
        return self._history.signals(glance, motion.pace, clearance(motion.box, frame), self.settings.price)

    def _accept(self, frame: Frame, glance: Glance, box: Box, consulted: bool) -> None:
        self._motion.move(box, frame)
        self._known = self._motion.box
        self._history.note_success(glance, consulted and not self._probation)

    def _consult(self, frame: Frame, glance: Glance, action: int) -> None:
        history = self._history
        frames, strength = history.age, min(history.strength(glance), 1)
        match = self._match(frame, glance, strength, first_only=action == Action.RECALL)
        history.note_match(match, overlap(match.box, glance.box))
        # A weak match will do when the quick filter clearly sees the same thing.
        seconded = strength > SECONDING and history.agreement > 0.5 and not self._probation
        if match.chance < 0.5 or (match.odds < history.bar and not seconded):
            history.note_doubt()
            self._motion.move(fusion.coast(glance, match, strength), frame)
            return
        sure = match.quality >= SURE_QUALITY and match.odds > history.usual_odds - SURE_DIP
        self._probation = 0 if match.odds > history.usual_odds - 0.75 else max(self._probation - 1, 0)
        self._accept(frame, glance, fusion.fuse(glance, match, history.usual_odds, frames), consulted=True)
        # Only from boxes that the matcher has checked: its own would teach the quick filter its drift.
        self._quick.learn(frame, glance, self._known)
        if self._probation:
            # Found again, but not convincingly: keep searching for a while, in case the real one turns up.
            windows = self.settings.search_windows
            if better := self._recovery.challenge(frame, match, history.usual_odds, windows):
                self._resume(frame, better)
            return
        self._recovery.note(frame, self._known, match, sure, frames)
        if sure:
            keep_view = action in (Action.REFRESH, Action.RECALL)
            self.matcher.learn(match, frames, keep_view)
            history.view_age = 0 if keep_view else history.view_age
        self._unaudited += frames
        if self._unaudited >= self.settings.audit_every:
            self._unaudited = 0
            if better := self._recovery.audit(frame, self._known):
                self.matcher.forget()
                self._resume(frame, better)

    def _match(self, frame: Frame, glance: Glance, strength: float, first_only: bool) -> Match:
        """Ask the matcher. The prior is where the target was heading and, by `strength`, the quick box."""
        trust = strength**2
        (x, y, w, h), seen, history = glance.around, glance.box, self._history
        window = self.matcher.window(Box(x + trust * (seen.x - x), y + trust * (seen.y - y), w, h))
        spread = 0.35 + self._motion.pace + 0.1 * history.doubts
        bumps = expect(glance.around, spread, 3.0), expect(seen, 0.2, 3.0 * trust)
        # The window's middle costs under half as much, and answers alike for a target that is plainly there.
        # In a crowd it does not: it cuts neighbours in two, and the box would grow over them.
        plain = strength > SECONDING and not history.doubts and not self._probation
        for part in dict.fromkeys([self.matcher.narrowed(window), window]) if plain else [window]:
            match = best_match(self.matcher.look(frame, part, first_only), bumps, floor=0.02, heed=0.4)
            if match.odds > history.usual_odds - NARROW_DIP and overlap(match.box, seen) > NARROW_OVERLAP:
                break
        if match.chance > 0.1 and self._recovery.refuses(frame, match, glance.around):
            return _disowned(match)
        return match

    def _seek(self, frame: Frame) -> None:
        match, found = self._recovery.seek(frame, self._history.usual_odds, self.settings.search_windows)
        if found:
            self._resume(frame, match)
        else:
            self._history.note_match(_disowned(match), 0.0)
            self._history.note_doubt()


def _disowned(match: Match) -> Match:
    """A match that is refused, however it looks."""
    return match._replace(chance=0.0, odds=min(match.odds, -5.0))
