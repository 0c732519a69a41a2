import numpy as np
import pytest
from scipy import ndimage

import keepsight
from keepsight import datasets, evaluation
from keepsight.box import Box, overlap

BOX = Box(80, 60, 40, 30)
TEXTURE = ndimage.gaussian_filter(np.random.default_rng(0).normal(128, 350, (150, 200, 3)), (2, 2, 0))


def view(x=0.0, y=0.0, zoom=1.0):
    """The texture, enlarged about the box's centre and then moved."""
    rows, columns = np.mgrid[:150, :200]
    places = [(rows - y - 74.5) / zoom + 74.5, (columns - x - 99.5) / zoom + 99.5]
    planes = [ndimage.map_coordinates(TEXTURE[..., c], places, order=1, mode="mirror") for c in range(3)]
    return np.stack(planes, -1).clip(0, 255).astype(np.uint8)


def follow(frames, box=BOX, **settings):
    tracker = keepsight.create("dcfnet", **settings)
    tracker.init(view(), box)
    return [tracker.update(frame) for frame in frames]


@pytest.mark.parametrize("settings", [{}, {"recrop": True}, {"paper": True}, {"crop_size": 75}])
@pytest.mark.parametrize("speed", [0.25, 4])
def test_it_follows_a_shift_to_a_fraction_of_a_pixel(settings, speed):
    estimates = follow((view(speed * i, -speed * i / 2) for i in range(1, 11)), **settings)
    assert estimates[-1].box.centre == pytest.approx((100 + 10 * speed, 75 - 5 * speed), abs=0.6)


@pytest.mark.parametrize("rate", [1.015, 1 / 1.015])
@pytest.mark.parametrize("joint", [False, True])
def test_it_follows_a_change_of_size(rate, joint):
    estimates = follow((view(zoom=rate**i) for i in range(1, 21)), paper=joint)
    assert estimates[-1].box.w == pytest.approx(BOX.w * rate**20, rel=0.06)


def test_a_still_scene_neither_drifts_nor_shrinks():
    estimates = follow([view()] * 100)
    assert estimates[-1].box == pytest.approx(BOX, abs=0.05)
    assert min(one.confidence for one in estimates) > 0.6


def test_black_frames_are_lost_and_the_target_is_found_after_them():
    *dark, after = follow([*[np.zeros((150, 200, 3), np.uint8)] * 30, view(3, 2)])
    assert all(one.lost and one.box == BOX for one in dark)
    assert not after.lost
    assert overlap(after.box, Box(83, 62, 40, 30)) > 0.9


def test_a_hidden_target_is_lost_and_met_where_it_was_heading():
    cover = np.ascontiguousarray(view()[::-1, ::-1])
    frames = [cover if 8 < i <= 16 else view(-40 + 6 * i) for i in range(22)]
    tracker = keepsight.create("dcfnet")
    tracker.init(frames[0], (40, 60, 40, 30))
    estimates = [tracker.update(frame) for frame in frames[1:]]
    assert all(one.lost and one.box == estimates[7].box for one in estimates[8:16])
    assert overlap(estimates[-1].box, Box(166, 60, 40, 30)) > 0.7


def test_shade_is_no_loss():
    estimates = follow((view(i) * 0.4).astype(np.uint8) for i in range(1, 6))
    assert min(one.confidence for one in estimates) > 0.5
    assert overlap(estimates[-1].box, Box(85, 60, 40, 30)) > 0.9


def test_the_centre_stays_in_the_frame():
    estimates = follow((view(8 * i) for i in range(1, 25)), lost_below=0, lost_ratio=0)
    assert max(one.box.centre[0] for one in estimates) == pytest.approx(200)


def test_the_papers_values_yield_to_named_ones():
    settings = keepsight.create("dcfnet", paper=True, scale_step=1.1).engine.settings
    assert (settings.learning_rate, settings.scale_step) == (0.05, 1.1)
    assert settings.window(BOX) == pytest.approx((80, 60))


@pytest.mark.parametrize("settings", [{}, {"weights": "peers/models/dcfnet.npz", "crop_size": 64}])
def test_it_follows_a_real_target(shared, settings):
    settings = settings and settings | {"weights": shared / settings["weights"]}
    sequences = datasets.load(shared / "data/otb/Crossing")
    assert evaluation.score(lambda: keepsight.create("dcfnet", **settings), sequences) > 55
