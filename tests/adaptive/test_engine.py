"""The engine's mechanisms, one at a time, under a verifier that says what it is told to."""

import numpy as np
import pytest

import keepsight
from keepsight.adaptive.engine import Action
from keepsight.adaptive.fusion import fuse
from keepsight.adaptive.motion import Motion
from keepsight.adaptive.parameters import LONG_DOUBT, PATIENCE
from keepsight.adaptive.quick import Peak
from keepsight.adaptive.signals import EVIDENCE, INDEX, History, Match
from keepsight.adaptive.transitions import State, Verdict, is_miss
from keepsight.box import Box, overlap
from keepsight.core.frames import as_frame
from keepsight.demo import Scene

SCENE = Scene(320, 180, 40, mast=0)
FIRST = Box(*SCENE.truth[0])
SURE, UNSURE, ABSENT = (Verdict(chance, chance, 0, 0) for chance in (0.99, 0.35, 0.01))


def started(action=Action.REFRESH, **settings):
    tracker = keepsight.create(policy=lambda state: action, **settings)
    tracker.init(SCENE.frame(0), FIRST)
    return tracker


def told(tracker, verdict, frame=None):
    tracker.engine.verifier = lambda evidence: verdict
    return tracker.update(SCENE.frame(0) if frame is None else frame)


def test_the_states_follow_the_verifier():
    tracker, states = started(), []
    for verdict in [SURE, UNSURE, SURE, *[ABSENT] * PATIENCE, UNSURE, SURE, SURE]:
        lost = told(tracker, verdict).lost
        states.append(tracker.engine.state.name[0])
        assert lost == (tracker.engine.state is State.LOST)
    assert "".join(states) == "TDT" + "D" * (PATIENCE - 1) + "LLDT"


def test_a_long_doubt_ends_in_a_loss_at_its_first_miss():
    tracker = started()
    lost = [told(tracker, UNSURE).lost for _ in range(LONG_DOUBT + 5)]
    assert lost.index(True) == 10 and all(lost[10:])


@pytest.mark.parametrize(("sure_frames", "found"), [(2, False), (25, True)])
def test_only_steady_tracking_makes_up_for_a_long_absence(sure_frames, found):
    tracker = started(search_windows=1)
    for verdict in [ABSENT] * 45 + [SURE] * sure_frames + [ABSENT] * PATIENCE:
        told(tracker, verdict)
    assert told(tracker, Verdict(0.5, 0.5, 0, 0)).lost != found


def test_a_clear_return_is_found_after_any_absence():
    assert is_miss(State.LOST, 0.85, 10**6) and not is_miss(State.LOST, 0.92, 10**6)


def test_conceded_frames_count_as_misses_do():
    def after(verdict, conceding):
        tracker = started()
        for _ in range(PATIENCE):
            told(tracker, verdict)
            if conceding:
                tracker.engine.concede(as_frame(SCENE.frame(0)))
        signals = tracker.engine.observe(as_frame(SCENE.frame(0))).state
        return tracker.engine.state, signals[INDEX["doubts"]]

    assert after(SURE, conceding=True) == after(ABSENT, conceding=False)


def test_a_weak_match_never_becomes_usual():
    frame, peak = as_frame(SCENE.frame(0)), Peak(FIRST, np.zeros(1), FIRST, 0.5)
    weak = Match(-1, -1, 0.4, 0, -6, 0.7, 0.1, 0.7)
    history = History(FIRST, weak)
    for _ in range(300):
        history.accustom(FIRST, peak, 1)
    evidence = dict(zip(EVIDENCE, history.evidence(frame, Motion(FIRST), peak, FIRST, weak), strict=True))
    assert max(evidence["relative_logit"], evidence["relative_anchor"]) < -5


def test_doubt_consults_whatever_the_action():
    tracker = started(Action.TRUST)
    runs = tracker.engine.matcher.runs
    told(tracker, UNSURE)
    assert tracker.engine.matcher.runs == runs
    told(tracker, SURE)
    assert tracker.engine.matcher.runs == runs + 1


@pytest.mark.parametrize(
    ("action", "verdict", "learns"),
    [(Action.REFRESH, SURE, True), (Action.CONSULT, SURE, False), (Action.REFRESH, UNSURE, False)],
)
def test_the_matcher_learns_only_when_asked_and_sure(action, verdict, learns):
    tracker = started(action)
    before = tracker.engine.matcher.histograms(first_only=False).copy()
    told(tracker, verdict, SCENE.frame(1) // 2)
    assert (tracker.engine.matcher.histograms(first_only=False) != before).any() == learns


def test_a_likelier_quick_box_overrules_the_matcher():
    estimate = told(started(), Verdict(0.01, 0.01, 0.9, 0.8), SCENE.frame(3))
    assert (estimate.box[2:], estimate.confidence) == (pytest.approx(FIRST[2:]), 0.8)


@pytest.mark.parametrize(("every", "returns"), [(2, True), (1000, False)])
def test_an_audit_leaves_the_wrong_object_for_the_target(every, returns):
    """The verifier is fooled throughout, so only the first view can tell."""
    tracker, moved = started(audit_every=every), SCENE.frame(0).copy()
    x, y, w, h = map(round, FIRST)
    moved[y : y + h, x + 140 : x + 140 + w] = moved[y : y + h, x : x + w]
    moved[y - 2 : y + h + 2, x - 2 : x + w + 2] = np.random.default_rng(0).integers(0, 256, (h + 4, w + 4, 1))
    estimates = [told(tracker, SURE, moved) for _ in range(14)]
    assert (overlap(estimates[-1].box, FIRST._replace(x=FIRST.x + 140)) > 0.6) == returns


def test_fusion_keeps_a_still_box_and_follows_a_changing_one():
    quick, match = Box(0, 0, 40, 40), Box(2, 1, 50, 36)
    still, changed = (fuse(Peak(quick, None, quick, height), match, 0.9, 1) for height in (1.0, 0.5))
    assert still == pytest.approx(quick)
    assert overlap(changed, match) > 0.93
    assert fuse(Peak(quick, None, quick, 0.5), match, 0.3, 1)[2:] == pytest.approx(quick[2:])
