"""What breaks other trackers, on generated pictures."""

import math
import pickle

import numpy as np
import pytest
from PIL import Image
from textures import GROUND, HEIGHT, HOME, SIDE, TARGET, WIDTH, box_at, on, picture

import keepsight
from keepsight.box import Box, overlap


@pytest.fixture(params=["default", "fast"])
def play(request):
    """Runs a tracker over frames, after ten frames of the target standing at `start`."""

    def run(frames, start=HOME, beside=()):
        tracker, still = keepsight.create(request.param), picture(start, *beside)
        tracker.init(still, box_at(start))
        assert all(on(tracker.update(still), start) for _ in range(10))
        run.tracker = tracker
        return [tracker.update(frame) for frame in frames]

    return run


@pytest.mark.parametrize("back", [HOME, (400, 40), (30, 260)])
def test_an_erased_target_is_lost_and_found_again(play, back):
    estimates = play([picture()] * 20 + [picture(back)] * 15)
    gone = estimates[4:20]
    assert all(one.lost and one.confidence < 0.2 for one in gone)
    assert all(overlap(one.box, box_at(HOME)) > 0.8 for one in gone)
    assert on(estimates[-1], back)
    assert estimates[-1].confidence > 0.5


@pytest.mark.parametrize("step", [(-6, 0), (6, 0), (0, -6), (0, 6)])
def test_a_target_that_slides_out_is_lost(play, step):
    start = np.array([(WIDTH - SIDE) / 2, (HEIGHT - SIDE) / 2])
    path = [start + np.multiply(step, i) for i in range(1, 60)]
    out = next(i for i, (x, y) in enumerate(path) if not (-SIDE < x < WIDTH and -SIDE < y < HEIGHT))
    estimates = play(map(picture, path[: out + 12]), tuple(start))
    assert on(estimates[out - 10], path[out - 10])
    assert all(one.lost and one.confidence < 0.2 for one in estimates[out + 4 :])


@pytest.mark.parametrize("twin", [(190, 140), (380, 60)])
def test_it_does_not_jump_to_a_look_alike(play, twin):
    estimates = play([picture(twin)] * 30 + [picture(twin, HOME)] * 10, beside=[twin])
    assert all(one.lost for one in estimates[4:30])
    assert on(estimates[-1], HOME)


def test_it_does_not_leave_with_an_object_that_passes_in_front(play):
    estimates = play(picture(HOME, other=(x, 120)) for x in range(20, 280, 4))
    # The box may shrink to the strip that still shows.
    assert all(one.lost or math.dist(one.box.centre, box_at(HOME).centre) < SIDE / 2 for one in estimates)
    assert on(estimates[-1], HOME)


def test_black_frames_leave_it_lost_and_unchanged(play):
    estimates = play([np.zeros((HEIGHT, WIDTH, 3), np.uint8)] * 300)
    assert all(one.lost for one in estimates[4:])
    assert len({one.box for one in estimates[4:]}) == 1
    assert any(on(play.tracker.update(picture(HOME)), HOME) for _ in range(3))


def test_a_still_scene_with_sensor_noise_gives_a_still_box(play):
    random = np.random.default_rng(0)
    frames = [
        (picture(HOME) + random.normal(0, 2, (HEIGHT, WIDTH, 1))).clip(0, 255).astype(np.uint8)
        for _ in range(7)
    ]
    estimates = play(frames[i % 7] for i in range(300))
    assert not any(one.lost for one in estimates)
    np.testing.assert_allclose([one.box for one in estimates], [box_at(HOME)] * 300, atol=1)


def test_five_pixels_a_frame_has_no_lag(play):
    path = [(HOME[0] + 5 * i, HOME[1]) for i in range(1, 50)]
    errors = [
        np.subtract(one.box.centre, box_at(at).centre)
        for one, at in zip(play(map(picture, path)), path, strict=True)
    ]
    assert np.abs(np.mean(errors, 0)).max() < 1.5
    assert np.abs(errors).max() < 2.5


def test_a_quarter_pixel_a_frame_is_followed(play):
    still = Image.fromarray(picture(HOME))
    moves = [(1, 0, -0.25 * i, 0, 1, 0) for i in range(1, 41)]
    frames = (
        np.asarray(still.transform(still.size, Image.Transform.AFFINE, move, Image.Resampling.BICUBIC))
        for move in moves
    )
    xs = np.array([one.box.centre[0] for one in play(frames)])
    np.testing.assert_allclose(xs, HOME[0] + SIDE / 2 + 0.25 * np.arange(1, 41), atol=0.75)
    assert (np.abs(np.diff(xs) - 0.25) < 0.25).mean() > 0.9


def test_the_box_follows_size_and_shape(play):
    def stretched(i):
        image, size = GROUND.copy(), (SIDE + i, SIDE - i // 5)
        image.paste(TARGET.resize(size), HOME)
        return np.asarray(image)

    # Over the whole run, since one frame's overlap depends on how lately the matcher was consulted.
    boxes = [one.box for one in play(map(stretched, range(51)))]
    assert np.mean([overlap(box, Box(*HOME, SIDE + i, SIDE - i // 5)) for i, box in enumerate(boxes)]) > 0.75
    assert boxes[-1].w > 1.6 * boxes[-1].h


def test_the_state_does_not_grow(play):
    frames = [picture((HOME[0] + 3 * i, HOME[1])) for i in [*range(10), *range(10, 0, -1)]]
    play(frames * 2)
    early = len(pickle.dumps(play.tracker))
    play(frames * 15)
    assert len(pickle.dumps(play.tracker)) < 1.03 * early
