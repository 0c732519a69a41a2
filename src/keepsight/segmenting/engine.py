"""The `accurate` engine: the default tracker on every frame, and the segmenter as its long memory."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

from keepsight.adaptive import engine as adaptive
from keepsight.adaptive.parameters import LOST_CONFIDENCE
from keepsight.adaptive.transitions import State
from keepsight.box import Box, overlap
from keepsight.core.frames import FloatArray, Frame
from keepsight.core.masks import PackedMask
from keepsight.core.prompts import Prompt
from keepsight.core.steps import Steps, finish
from keepsight.core.tracking import Engine, Estimate, Policy
from keepsight.segmenting import signals
from keepsight.segmenting.arbiter import APART, Arbiter, Case, Verdict, decide
from keepsight.segmenting.following import CONTEXT, Follower, Sighting
from keepsight.segmenting.picking import in_box, pick, sketch
from keepsight.segmenting.segmenter import Segmenter
from keepsight.segmenting.settings import AccurateSettings
from keepsight.segmenting.signals import History
from keepsight.segmenting.windows import around, hull, mapped, visible, within

# By the arbiter's chance of being on the target
SURE = 0.6  # from here up the segmenter learns its mask, and looks no further
FOUND = 0.5  # from here up a lost target is found
REFUTED = 0.3  # under this the target is lost
REDIRECTED = 0.7  # the overlap with the chosen box under which the tracker starts again from it
PERSISTENCE = 0.75  # the share of a correction to the tracker's box that is left after each frame
SEARCH_CONTEXTS = (3.0, 5.0)  # of the windows, taken in turn, in which the segmenter seeks the target itself


class Action(IntEnum):
    FOLLOW = 0  # take the tracker's answer
    CONSULT = 1  # ask the segmenter too


@dataclass(slots=True)
class Seen:
    tracker: adaptive.Seen
    state: FloatArray


class Proposal(NamedTuple):
    """One look of the segmenter's, judged."""

    sighting: Sighting
    case: Case
    verdict: Verdict


class AccurateEngine(Engine[Seen]):
    """Whatever the action, it consults on every frame for masks, and to confirm a find."""

    settings: AccurateSettings
    action_count = len(Action)
    state_shape = (len(signals.NAMES),)

    def __init__(
        self,
        settings: AccurateSettings,
        tracker: tuple[adaptive.AdaptiveEngine, Policy],
        segmenter: Segmenter,
        picker: Segmenter,
        arbiter: Arbiter,
        digests: dict[str, str],
    ) -> None:
        """`picker` makes the first mask. `digests` name the weights."""
        self.settings, self.gives_masks, self.arbiter = settings, settings.masks, arbiter
        self._tracker, self._tracker_policy = tracker
        self._segmenter, self._picker, self._digests = segmenter, picker, digests

    def segment(self, frame: Frame, prompt: Box) -> PackedMask:
        return pick(self._picker, frame, prompt)

    def expect_clicks(self, frame: Frame) -> None:
        self._picker.network("decoder")
        self._picker.overview(frame)

    def sketch(self, frame: Frame, point: tuple[float, float]) -> PackedMask | None:
        return sketch(self._picker, frame, point)

    def start(self, frame: Frame, box: Box) -> None:
        mask = (box.mask if isinstance(box, Prompt) else None) or self.segment(frame, box)
        self._tracked = self._known = box = Box(*box)
        self._tracker.start(frame, box)
        self._tracker_policy.reset()
        self.follower = Follower(self._segmenter, frame, mask)
        self._history = History(visible(box, frame), mask.box)
        self._unlearnt: Sighting | None = None
        self.lost, self._searches, self._confidence = False, 0, 1.0

    def observe(self, frame: Frame) -> Seen:
        seen = self._tracker.observe(frame)
        return Seen(seen, self._history.signals(seen.state, self._tracked, self.settings.price))

    def apply(self, seen: Seen, action: int) -> Estimate:
        return finish(self.applying(seen, action))

    def applying(self, seen: Seen, action: int) -> Steps[Estimate]:
        frame, history, runs = seen.tracker.frame, self._history, self.follower.runs
        self._learn()
        self._before, searching = self._known, self._tracker.state is State.LOST
        self._tracker.neighbours = self.neighbours
        tracked = yield from self._tracker.applying(seen.tracker, self._tracker_policy(seen.tracker.state))
        self._tracked = tracked.box
        history.age, history.staleness = history.age + 1, history.staleness + 1
        #: This frame's box without the segmenter, and its looks. The policy and the arbiter train on them.
        self.unaided, self.proposals = self._carried(tracked), list[Proposal]()

        find = searching and not tracked.lost
        if self.gives_masks or action == Action.CONSULT or (find and history.age > 1):
            estimate = self._consult(frame, tracked)
        else:
            if find:
                # The segmenter has only just looked, and a wrong find would recur on every frame.
                self._tracker.concede(frame)
            self.lost |= tracked.lost
            share = PERSISTENCE**history.age
            estimate = self._report(self.unaided, share * self._confidence + (1 - share) * tracked.confidence)
        history.end_frame(self.follower.runs - runs)
        return estimate

    def claim(self, frame: Frame, estimate: Estimate) -> float:
        return self._tracker.claim(frame, estimate)

    def concede(self, frame: Frame) -> None:
        self._tracker.concede(frame)
        self._known, self._unlearnt, self.lost = self._before, None, True

    def signature(self) -> dict[str, Any]:
        return super().signature() | {"tracker": self._tracker.signature()["matcher"], **self._digests}

    def _learn(self) -> None:
        """A frame late, since the object may yet have to be conceded to another tracker."""
        if self._unlearnt:
            self.follower.learn(self._unlearnt)
            self._unlearnt, self._history.staleness = None, 0

    def _carried(self, tracked: Estimate) -> Box:
        """The tracker's box with what is left of the last correction, since its errors last a few frames."""
        history, share = self._history, PERSISTENCE**self._history.age
        corrected = mapped(history.chosen, history.tracked, tracked.box)
        return Box(*(old + share * (new - old) for old, new in zip(tracked.box, corrected, strict=True)))

    def _consult(self, frame: Frame, tracked: Estimate) -> Estimate:
        history, best = self._history, self._propose(frame, tracked)
        box, chance, self._confidence = tracked.box, 0.0 if self.lost or tracked.lost else 0.5, 0.0
        if best:
            box, chance = decide(best.case, best.verdict, tracked.lost)
            self._confidence = best.verdict.good
        elif chance:
            self._confidence = tracked.confidence / 2
        self.lost = chance < (FOUND if self.lost or tracked.lost else REFUTED)
        history.note(tracked.box, tracked.box if self.lost else box, chance, best.case if best else None)
        if self.lost:
            if not tracked.lost:
                self._tracker.concede(frame)
            return self._report(box, self._confidence)

        if tracked.lost or overlap(box, tracked.box) < REDIRECTED:
            self._tracker.redirect(frame, box)
            self._tracked = history.tracked = box
        on_box = best and overlap(history.mask_box(box), best.sighting.box) >= APART
        if best and on_box and best.verdict.segmenter >= SURE:
            self._unlearnt = best.sighting
        mask = None
        if self.gives_masks:
            mask = best.sighting.reading.outline.mask(frame) if best and on_box else None
            mask = mask or in_box(self._segmenter, frame, history.mask_box(box))
        return self._report(box, self._confidence, mask)

    def _propose(self, frame: Frame, tracked: Estimate) -> Proposal | None:
        """Look at the tracker's box, and if the target is not surely there, around where it last was."""
        if not tracked.lost:
            expected = self._history.mask_box(self.unaided)
            if self._history.staleness == self._history.age:
                expected = hull(
                    expected, mapped(self.follower.latest.box, self._history.chosen, self.unaided)
                )
            self._look(frame, tracked, around(expected, CONTEXT))
        if not any(proposal.verdict.segmenter >= SURE for proposal in self.proposals):
            context = SEARCH_CONTEXTS[self._searches % len(SEARCH_CONTEXTS)]
            self._searches += 1
            self._look(frame, tracked, within(around(self.follower.latest.box, context), frame))
        return max(self.proposals, key=lambda proposal: proposal.verdict.segmenter, default=None)

    def _look(self, frame: Frame, tracked: Estimate, window: Box) -> None:
        if sighting := self.follower.look(frame, window):
            verified = self._tracker.proposals[-1].evidence
            case = self._history.case(frame, tracked, verified, sighting, self.follower)
            self.proposals.append(Proposal(sighting, case, self.arbiter(case)))

    def _report(self, box: Box, confidence: float, mask: PackedMask | None = None) -> Estimate:
        if self.lost:
            return Estimate(self._known, min(confidence, 0.9 * LOST_CONFIDENCE), True)
        self._known = box
        # 1 is the sign of a box that a person gave.
        return Estimate(box, min(max(confidence, LOST_CONFIDENCE), 0.999), False, mask)
