import shutil

import numpy as np
import pytest

import keepsight
from keepsight.adaptive.building import SHIPPED
from keepsight.adaptive.matcher import Matcher
from keepsight.adaptive.window import NARROW, SIZE
from keepsight.box import overlap, overlaps
from keepsight.demo import Scene

SCENE = Scene(320, 180, 40, mast=0)
FRAMES = [SCENE.frame(index) for index in range(12)]


def boxes(**settings):
    tracker = keepsight.create(policy="always", **settings)
    tracker.init(FRAMES[0], SCENE.truth[0])
    return np.array([tracker.update(frame).box for frame in FRAMES[1:]])


@pytest.fixture
def sizes(monkeypatch):
    """Of the crops that the matcher looks at."""
    seen, look = [], Matcher.look

    def noted(self, frame, window, first_only=False):
        seen.append(window.size)
        return look(self, frame, window, first_only)

    monkeypatch.setattr(Matcher, "look", noted)
    return seen


@pytest.mark.parametrize("narrow", [False, True])
def test_the_twins_give_nearly_the_float_matchers_boxes(narrow):
    assert 0.93 < overlaps(boxes(narrow=narrow), boxes(integers=False)).min() < 1


def test_a_plain_target_takes_narrow_looks_and_a_jump_a_wide_one(sizes):
    tracker = keepsight.create(policy="always")
    x, y, w, h = SCENE.truth[0]
    tracker.init(FRAMES[0], (x, y, w, h))
    sizes.clear()
    tracker.update(FRAMES[0])
    assert sizes == [NARROW]
    estimate = tracker.update(np.roll(FRAMES[0], jump := round(1.3 * w), 1))
    assert sizes[1] == SIZE
    assert overlap(estimate.box, (x + jump, y, w, h)) > 0.7


def test_a_target_that_would_fill_the_middle_takes_wide_looks(sizes):
    keepsight.create(context=2.9).init(np.tile(FRAMES[0], (2, 1, 1)), (100, 50, 25, 200))
    assert set(sizes) == {SIZE}


@pytest.mark.parametrize("planar_twin", [False, True], ids=["0.1.0", "0.2.0"])
def test_folders_of_earlier_releases_track(tmp_path, planar_twin):
    twins = shutil.ignore_patterns("*-int8.*", "*-narrow.*")
    folder = shutil.copytree(SHIPPED, tmp_path / "weights", ignore=twins)
    if planar_twin:
        # That release's twin took the same inputs as the float matcher.
        shutil.copy(folder / "matcher.onnx", folder / "matcher-int8.onnx")
    np.testing.assert_array_equal(boxes(weights=folder), boxes(integers=False))
