import shutil

import numpy as np

import keepsight
from keepsight.adaptive.building import SHIPPED
from keepsight.box import overlaps
from keepsight.demo import Scene

SCENE = Scene(320, 180, 40, mast=0)
FRAMES = [SCENE.frame(index) for index in range(12)]


def boxes(**settings):
    tracker = keepsight.create(policy="always", **settings)
    tracker.init(FRAMES[0], SCENE.truth[0])
    return np.array([tracker.update(frame).box for frame in FRAMES[1:]])


def test_the_integer_matcher_gives_nearly_the_float_ones_boxes():
    assert 0.93 < overlaps(boxes(), boxes(integers=False)).min() < 1


def test_a_folder_without_an_integer_matcher_tracks_in_floats(tmp_path):
    folder = shutil.copytree(
        SHIPPED, tmp_path / "weights", ignore=shutil.ignore_patterns("*-int8.*", "*-narrow.*")
    )
    np.testing.assert_array_equal(boxes(weights=folder), boxes(integers=False))
