import shutil

import numpy as np
import pytest

import keepsight
from keepsight import KeepsightError
from keepsight.adaptive.folder import MATCHER, QUANTISED, SHIPPED, Folder
from keepsight.adaptive.geometry import CLOSE, NARROW, WIDE
from keepsight.adaptive.matcher import Matcher
from keepsight.adaptive.settings import AdaptiveSettings
from keepsight.adaptive.signals import NAMES
from keepsight.box import Box, overlap, overlaps
from keepsight.core.frames import as_frame
from keepsight.core.steps import finish
from keepsight.demo import Scene
from keepsight.models.network import Network

SCENE = Scene(320, 180, 40, mast=0)
FRAMES = [SCENE.frame(index) for index in range(12)]
FIRST = Box(*SCENE.truth[0])


def boxes(**settings):
    tracker = keepsight.create(policy="always", **settings)
    tracker.init(FRAMES[0], FIRST)
    return np.array([tracker.update(frame).box for frame in FRAMES[1:]])


@pytest.fixture
def matcher():
    matcher = Matcher(Folder.at(SHIPPED, integers=False), AdaptiveSettings())
    matcher.start(as_frame(FRAMES[0]), FIRST)
    return matcher


@pytest.fixture
def sizes(monkeypatch):
    """Of the crops that the matcher runs on."""
    seen, respond = [], Matcher.respond

    def noted(self, frame, window, first_only=False):
        seen.append(window.size)
        return respond(self, frame, window, first_only)

    monkeypatch.setattr(Matcher, "respond", noted)
    return seen


@pytest.mark.parametrize("narrow", [False, True])
def test_the_quantised_matcher_gives_nearly_the_float_ones_boxes(narrow):
    assert 0.9 < overlaps(boxes(narrow=narrow), boxes(integers=False, narrow=narrow)).min() < 1


def test_a_plain_target_takes_narrow_crops_and_a_jump_a_wide_one(sizes):
    tracker = keepsight.create(policy="always")
    tracker.init(FRAMES[0], FIRST)
    sizes.clear()
    tracker.update(FRAMES[0])
    assert sizes == [NARROW]
    estimate = tracker.update(np.roll(FRAMES[0], jump := round(1.8 * FIRST.w), 1))
    assert sizes[2] == WIDE
    assert overlap(estimate.box, FIRST._replace(x=FIRST.x + jump)) > 0.7


def test_a_target_that_would_fill_the_middle_takes_wide_crops(sizes):
    keepsight.create(context=2.9).init(np.tile(FRAMES[0], (2, 1, 1)), (100, 50, 25, 200))
    assert set(sizes) == {WIDE}


def test_a_learnt_view_is_recognised_until_it_is_forgotten(matcher):
    changed = as_frame(255 - FRAMES[0])

    def centred(**options):
        return finish(matcher.centred(changed, FIRST, **options))

    before = centred()
    matcher.learn(before.response, FIRST, 5)
    assert centred().logit > before.logit + 1
    assert centred(first_only=True).logit == before.logit
    matcher.forget()
    assert centred().logit == before.logit


@pytest.mark.parametrize("name", [MATCHER, QUANTISED])
def test_a_batch_gives_each_crops_own_answer(matcher, name):
    network = Network(SHIPPED / name)
    rows = [matcher.inputs(as_frame(frame), matcher.window(FIRST)) for frame in FRAMES[::4]]
    for row in rows if name == QUANTISED else []:
        row[0] = row[0][:, [0, 1, 2, 0]].transpose(0, 2, 3, 1).round().astype(np.uint8)
    together = network(*map(np.concatenate, zip(*rows, strict=True)))[0]
    np.testing.assert_allclose(together[:, 0], [network(*row)[0][0, 0] for row in rows], atol=0.05)


def test_providers_reach_onnxruntime():
    np.testing.assert_array_equal(boxes(providers=["CPUExecutionProvider"]), boxes())
    with pytest.raises(KeepsightError, match="has no 'AbacusExecutionProvider'"):
        keepsight.create("fast", providers="AbacusExecutionProvider")


def test_a_folder_names_the_files_that_it_lacks(tmp_path):
    folder = shutil.copytree(SHIPPED, tmp_path / "mine", ignore=shutil.ignore_patterns("verifier.*"))
    with pytest.raises(KeepsightError, match=r"lacks verifier\.onnx"):
        keepsight.create(weights=folder)


def test_a_renamed_signal_gives_the_upgrade_step():
    assert NAMES.index("peak") == 0
    with pytest.raises(KeepsightError, match=r"'odds'.*logit.*changelog"):
        NAMES.index("odds")


@pytest.mark.parametrize(("context", "size"), [(3.5, NARROW), (4.4, CLOSE)])
def test_the_first_crop_is_the_smallest_that_leaves_room_around_the_target(context, size):
    matcher = Matcher(Folder.at(SHIPPED, integers=True), AdaptiveSettings(context=context))
    assert matcher.window(Box(0, 0, 80, 80), narrow=True).size == size
