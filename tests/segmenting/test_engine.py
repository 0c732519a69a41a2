"""The engine's mechanisms, with a segmenter that takes whatever is white and an arbiter that is told."""

import pickle

import numpy as np
import pytest
from blobs import disc, ground

import keepsight
from keepsight.adaptive import building
from keepsight.box import Box, overlap
from keepsight.core.crop import crop
from keepsight.core.frames import as_frame
from keepsight.core.policies import FixedPolicy
from keepsight.segmenting.arbiter import SOURCES, Verdict
from keepsight.segmenting.engine import AccurateEngine, Action
from keepsight.segmenting.outline import Outline
from keepsight.segmenting.rules import Bounded
from keepsight.segmenting.segmenter import Reading, View
from keepsight.segmenting.settings import AccurateSettings
from keepsight.segmenting.signals import INDEX, NAMES

START = Box(100, 60, 40, 40)


class White:
    side = 224

    def view(self, frame, window):
        logits = (crop(frame, window.centre, window[2:], (56, 56), 0.0)[0] - 220) / 4
        return View(window, logits, None, logits[None, None, ::4, ::4])

    def recall(self, view, _):
        return [Reading(Outline(view.window, view.fine), 0.9, 5.0, np.ones(4, np.float32))] * 4

    prompt = recall

    def memorise(self, view, mask):
        return np.zeros((196, 64), np.float32)


class Told:
    tracker, segmenter, source = 0.9, 0.95, "fitted"

    def __call__(self, case):
        weights = 30 * np.float32([[name == self.source] * 4 for name in SOURCES])
        return Verdict(self.tracker, self.segmenter, 0.9, weights)


def picture(*place):
    return as_frame(np.where(disc(*place)[..., None], np.uint8(255), ground(0)))


def started(box=START, **settings):
    engine = AccurateEngine(
        AccurateSettings(**settings), building.build("always", 1), White(), White(), Told(), {}
    )
    engine.start(picture(100, 60, 40), box)
    return engine


def step(engine, place=(100, 60, 40), action=Action.CONSULT):
    return engine.apply(engine.observe(picture(*place)), action)


def test_the_box_stays_to_the_mask_as_the_user_drew_it():
    engine = started(Box(90, 60, 60, 50))
    assert overlap(step(engine, (96, 56, 52)).box, Box(83, 56, 78, 65)) > 0.88


def test_the_segmenter_runs_only_when_asked_or_for_masks():
    engine, masking = started(), started(masks=True)
    assert step(engine, action=Action.FOLLOW).mask is None and engine.follower.runs == 0
    assert (step(masking, action=Action.FOLLOW).mask == disc(100, 60, 40)).mean() > 0.998


def test_a_small_correction_fades_and_a_large_one_restarts_the_tracker():
    engine = started(Box(97, 57, 46, 46))
    engine.arbiter.source = "core"
    sides = [step(engine).box.side, *(step(engine, action=Action.FOLLOW).box.side for _ in range(8))]
    assert sides[0] < sides[1] < sides[-1] - 2

    engine = started(Box(90, 50, 60, 60))
    engine.arbiter.source = "core"
    step(engine)
    assert overlap(engine.observe(picture(100, 60, 40)).tracker.peak.box, START) > 0.85


def test_the_segmenter_finds_a_target_that_the_tracker_has_left():
    engine = started()
    engine._tracker.redirect(picture(100, 60, 40), Box(250, 130, 40, 40))
    assert overlap(step(engine, (105, 60, 40)).box, Box(105, 60, 40, 40)) > 0.8
    assert overlap(step(engine, (105, 60, 40), Action.FOLLOW).box, Box(105, 60, 40, 40)) > 0.7


def test_a_refuted_track_is_lost_until_the_segmenter_agrees_again():
    engine = started()
    engine.arbiter.tracker = engine.arbiter.segmenter = 0.05
    for action in (Action.CONSULT, Action.FOLLOW):
        estimate = step(engine, (104, 60, 40), action)
        assert estimate.lost and estimate.box == START and estimate.confidence < 0.1
    engine.arbiter.segmenter = 0.4
    assert step(engine).lost
    engine.arbiter.segmenter = 0.9
    assert not step(engine).lost


def test_a_find_is_put_to_the_segmenter_unasked():
    engine = started()
    for _ in range(6):
        step(engine, action=Action.FOLLOW)
        engine._tracker._history.misses = 9
        engine.concede(picture(100, 60, 40))
    assert engine.follower.runs > 0


def test_a_conceded_object_is_not_learnt():
    kept, conceded = started(), started()
    for engine in (kept, conceded):
        step(engine, (108, 60, 40))
    conceded.concede(picture(108, 60, 40))
    for engine in (kept, conceded):
        step(engine, (108, 60, 40), Action.FOLLOW)
    assert kept.follower.latest.box.x > 105 > conceded.follower.latest.box.x


def test_its_state_does_not_grow():
    engine, sizes = started(masks=True), []
    for _ in range(2):
        for _ in range(12):
            step(engine)
        sizes.append(len(pickle.dumps(engine)))
    assert sizes[1] == pytest.approx(sizes[0], abs=200)


@pytest.mark.parametrize(
    ("wish", "age", "load", "action"), [(0, 4, 0, 0), (0, 5, 9, 1), (1, 1, 0.4, 1), (1, 1, 0.6, 0)]
)
def test_the_bounds_on_a_policy(wish, age, load, action):
    state = np.zeros(len(NAMES), np.float32)
    state[[INDEX["age"], INDEX["load"]]] = np.log(age), load
    assert Bounded(FixedPolicy(wish), 5, 0.5)(state) == action


def test_a_folder_without_the_model_says_what_to_save_there(tmp_path):
    with pytest.raises(keepsight.KeepsightError, match=r"Save https://huggingface.co/facebook/sam2.1"):
        keepsight.create("accurate", segmenter=tmp_path)
