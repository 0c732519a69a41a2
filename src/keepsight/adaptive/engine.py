"""The default tracker's engine."""

import copy
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

from keepsight.adaptive import parameters, signals
from keepsight.adaptive.audit import Auditor
from keepsight.adaptive.distractors import APART
from keepsight.adaptive.folder import Folder
from keepsight.adaptive.fusion import fuse
from keepsight.adaptive.matcher import Matcher
from keepsight.adaptive.motion import Motion, bounded, distance
from keepsight.adaptive.quick import Peak, QuickFilter
from keepsight.adaptive.response import Bump, Candidate, Taken, best_candidate
from keepsight.adaptive.search import Search
from keepsight.adaptive.settings import AdaptiveSettings
from keepsight.adaptive.signals import History, Match
from keepsight.adaptive.transitions import State, Verdict, Verifier, is_miss, next_state
from keepsight.box import Box, overlap, overlaps
from keepsight.core.frames import FloatArray, Frame
from keepsight.core.steps import Steps, finish
from keepsight.core.tracking import Engine, Estimate
from keepsight.models.network import Providers


class Action(IntEnum):
    TRUST = 0  # take the quick filter's answer
    CONSULT = 1  # ask the matcher too
    REFRESH = 2  # ask it, and have it learn this view
    RECALL = 3  # ask it with the first view alone, and have it learn this view


@dataclass(slots=True)
class Seen:
    frame: Frame
    peak: Peak | None  # None while the target is lost
    state: FloatArray


class Proposal(NamedTuple):
    """A box for this frame, with the verifier's word on it."""

    box: Box
    evidence: FloatArray
    verdict: Verdict
    match: Match | None  # None if the box is the quick filter's
    candidate: Candidate | None = None


class AdaptiveEngine(Engine[Seen]):
    """In doubt it consults, and when lost it searches, whatever the action."""

    settings: AdaptiveSettings
    _motion: Motion
    _known: Box  # the last box that was believed
    _search: Search | None
    action_count = len(Action)
    state_shape = (len(signals.NAMES),)

    def __init__(
        self,
        settings: AdaptiveSettings,
        folder: Folder,
        verifier: Verifier,
        threads: int | None = None,
        providers: Providers = None,
    ) -> None:
        self.settings, self.verifier, self._digest = settings, verifier, folder.digest()
        self.matcher = Matcher(folder, settings, threads, providers)
        self._quick = QuickFilter(folder.features, threads)

    def start(self, frame: Frame, box: Box) -> None:
        self.matcher.start(frame, box)
        match = Match.of(finish(self.matcher.centred(frame, box)), None, box, 1.0)
        self._history, self.state = History(box, match), State.TRACKING
        self._auditor = Auditor(frame, box, match.logit, self.matcher, self.settings.audit_every)
        self._restart(frame, box)

    def observe(self, frame: Frame) -> Seen:
        peak = None if self.state is State.LOST else self._quick.locate(frame, self._motion.expected())
        return Seen(frame, peak, self._history.signals(frame, self._motion, peak, self.settings.price))

    def apply(self, seen: Seen, action: int) -> Estimate:
        return finish(self.applying(seen, action))

    def applying(self, seen: Seen, action: int) -> Steps[Estimate]:
        frame, peak, history = seen.frame, seen.peak, self._history
        self.proposals: list[Proposal] = []  # this frame's, from which the verifier is trained
        frames = history.begin_frame()
        self._taken = Taken(self.neighbours, peak.expected if peak and not history.misses else None)
        self._before = self._motion.copy(), self._known, self._search, copy.copy(history)

        if peak is None:
            proposal = yield from self._seek(frame)
        elif self.state is State.TRACKING and action == Action.TRUST:
            proposal = self._verify(frame, peak, peak.box)
        else:
            proposal = yield from self._consult(frame, peak, first_only=action == Action.RECALL)
        box, presence, confidence = _believed(proposal, peak, frames)
        if self._crowded(box):
            # The verifier knows nothing of the neighbour, which may well be what it sees.
            presence /= presence + (1 - presence) * parameters.CROWD_ODDS

        missed = is_miss(self.state, presence, history.suspicion)
        self.state = next_state(self.state, presence, history.misses + 1 if missed else 0, history.doubts)
        history.end_frame(proposal.match, presence, missed, doubted=self.state is not State.TRACKING)

        if self.state is State.LOST:
            return Estimate(self._known, min(confidence, 0.9 * parameters.LOST_CONFIDENCE), True)
        if peak is None:
            self._restart(frame, box)
        elif missed:
            self._motion.move(self._motion.expected(), frame)
        else:
            self._motion.move(box, frame)
            self._known = self._motion.box
            if proposal.candidate:
                self._learn(frame, peak, proposal, frames, refresh=action >= Action.REFRESH)
                yield from self._audit(frame, frames, confidence)
        return Estimate(self._motion.box, max(confidence, parameters.LOST_CONFIDENCE), False)

    def claim(self, frame: Frame, estimate: Estimate) -> float:
        """By the first view, since the other memories may have learnt the contested target."""
        likeness = finish(self.matcher.centred(frame, estimate.box, first_only=True))
        own = self._taken.own
        return likeness.logit + parameters.CONTINUITY * (overlap(own, estimate.box) if own else 0)

    def concede(self, frame: Frame) -> None:
        """The frame was a miss after all."""
        self._motion, self._known, self._search, self._history = self._before
        self.state = next_state(State.DOUBTFUL, 0, self._history.misses + 1, self._history.doubts)
        self._history.end_frame(None, 0, missed=True, doubted=True)
        if self.state is not State.LOST:
            self._motion.move(self._motion.expected(), frame)

    def redirect(self, frame: Frame, box: Box) -> None:
        """Go on from `box`, which a stronger model gave for the frame that was just applied."""
        box, history = bounded(box, frame), self._history
        if not overlap(box, self._known):
            self.matcher.forget()
        self._restart(frame, box)
        self.matcher.learn(finish(self.matcher.centred(frame, box)).response, box, history.view_age)
        self.state, history.usual_size, history.view_age = State.TRACKING, (box.w, box.h), 0
        history.suspicion = 0
        history.end_frame(None, 1, missed=False, doubted=False)

    def signature(self) -> dict[str, Any]:
        return super().signature() | {"features": self._quick.digest, "matcher": self._digest}

    def _consult(self, frame: Frame, peak: Peak, first_only: bool) -> Steps[Proposal]:
        """Ask the matcher about the window's middle, which costs half as much; on a miss, about all."""
        history, expected = self._history, peak.expected
        trust = min(history.relative(peak), 1) ** 2
        spread = (
            parameters.MOTION_SPREAD
            + self._motion.usual_innovation
            + parameters.DOUBT_SPREAD * history.misses
        )
        bumps = (
            Bump(expected, spread, parameters.PRIOR_HEIGHT),
            Bump(peak.box, parameters.QUICK_SPREAD, parameters.PRIOR_HEIGHT * trust),
        )
        aim = Box(*(old + trust * (new - old) for old, new in zip(expected, peak.box, strict=True)))
        for window in dict.fromkeys(
            self.matcher.window(aim, narrow) for narrow in (not history.misses, False)
        ):
            response = yield from self.matcher.respond(frame, window, first_only)
            candidate = best_candidate(response, bumps, parameters.PRIOR_FLOOR, self._taken)
            proposal = yield from self._propose(frame, peak, candidate, expected)
            if proposal.verdict.on_target >= parameters.FOLLOWED[0]:
                break
        return proposal

    def _seek(self, frame: Frame) -> Steps[Proposal]:
        if self._search is None:
            w, h = self._history.usual_size
            self._search = Search(frame, Box.from_centre(*self._known.centre, w, h))
        candidate = yield from self._search.best(
            frame, self.matcher, self.settings.search_windows, self._taken
        )
        # The recent view may be of whatever hid the target, so the first must have its say on a find.
        self._history.anchor = candidate.logit
        if candidate.logit > parameters.PROMISING:
            self._history.anchor = yield from self._auditor.vouch(frame, bounded(candidate.box, frame))
        return (yield from self._propose(frame, None, candidate, self._search.home))

    def _propose(
        self, frame: Frame, peak: Peak | None, candidate: Candidate, expected: Box
    ) -> Steps[Proposal]:
        proposal = self._verify(
            frame,
            peak,
            bounded(candidate.box, frame),
            Match.of(candidate, peak, expected, self.matcher.resemblance(candidate)),
        )
        verdict, distractors = proposal.verdict, self._auditor.distractors
        if not is_miss(self.state, verdict.on_target, self._history.suspicion) and (
            yield from distractors.explain(candidate, expected, self.matcher)
        ):
            # The target may be there too, only less clear.
            nearer = best_candidate(
                candidate.response, [Bump(expected, parameters.QUICK_SPREAD)], 0, self._taken
            )
            if peak and distance(expected, nearer.box) < APART:
                return (yield from self._propose(frame, peak, nearer, expected))
            verdict = Verdict(0, 0, 0, 0)
        return proposal._replace(verdict=verdict, candidate=candidate)

    def _verify(self, frame: Frame, peak: Peak | None, box: Box, match: Match | None = None) -> Proposal:
        evidence = self._history.evidence(frame, self._motion, peak, box, match)
        self.proposals.append(Proposal(box, evidence, self.verifier(evidence), match))
        return self.proposals[-1]

    def _restart(self, frame: Frame, box: Box) -> None:
        """Begin a stretch of tracking."""
        self._motion, self._known = Motion(box), box
        self._search = None
        self._quick.start(frame, box)

    def _learn(self, frame: Frame, peak: Peak, proposal: Proposal, frames: int, refresh: bool) -> None:
        # Only from boxes that the matcher has checked: its own would teach the quick filter its drift.
        self._quick.learn(frame, peak, self._known)
        if self.state is State.TRACKING:
            self._history.accustom(self._known, peak, frames)
            good = proposal.verdict.good >= parameters.LEARNED
            if refresh and proposal.candidate and good and not self._crowded(self._known):
                self.matcher.learn(proposal.candidate.response, proposal.box, self._history.view_age)
                self._history.view_age = 0

    def _crowded(self, box: Box) -> bool:
        return bool(len(self.neighbours) and overlaps(self.neighbours, box).max() > parameters.CROWDED)

    def _audit(self, frame: Frame, frames: int, confidence: float) -> Steps[None]:
        if better := (yield from self._auditor.check(frame, self._known, frames, confidence, self._taken)):
            self.matcher.forget()
            self._restart(frame, better)
            self._history.usual_size = better.w, better.h
        self._history.anchor = self._auditor.logit


def _believed(proposal: Proposal, peak: Peak | None, frames: int) -> tuple[Box, float, float]:
    """The frame's box, its chance of being on the target, and that of being good."""
    verdict = proposal.verdict
    if peak is None or proposal.match is None:
        return proposal.box, verdict.on_target, verdict.good
    if verdict.quick_on_target > verdict.on_target + parameters.OVERRULING:
        return peak.box, verdict.quick_on_target, verdict.quick_good
    return fuse(peak, proposal.box, proposal.match.quality, frames), verdict.on_target, verdict.good
