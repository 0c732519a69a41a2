"""What every tracker promises, whatever its engine."""

import copy
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import keepsight
from keepsight import KeepsightError
from keepsight.box import overlap
from keepsight.demo import Scene
from keepsight.presets import PRESETS

SCENE = Scene(640, 360, 120, mast=0)
FRAMES = [SCENE.frame(i) for i in range(8)]
BOX = tuple(SCENE.truth[0])
every_tracker = pytest.mark.parametrize("name", PRESETS)


def started(name="default", box=BOX, **options):
    tracker = keepsight.create(name, **options)
    tracker.init(FRAMES[0], box)
    return tracker


def follow(tracker, frames=FRAMES[1:]):
    return [tracker.update(frame) for frame in frames]


@every_tracker
def test_follows_and_starts_afresh(name):
    tracker = started(name)
    first = follow(tracker)
    assert overlap(first[-1].box, SCENE.truth[7]) > 0.6
    assert all(type(number) is float for number in (*first[-1].box, first[-1].confidence))
    assert first[-1].lost is False
    tracker.init(FRAMES[3], (10, 10, 50, 80))
    follow(tracker)
    tracker.init(FRAMES[0], BOX)
    assert follow(tracker) == first


@every_tracker
def test_copies_carry_on_alike_and_apart(name):
    tracker = started(name)
    follow(tracker, FRAMES[1:4])
    copies = [copy.copy(tracker), copy.deepcopy(tracker), pickle.loads(pickle.dumps(tracker))]
    expected = follow(tracker, FRAMES[4:])
    assert [follow(other, FRAMES[4:]) for other in copies] == [expected] * 3


@every_tracker
def test_the_callers_buffer_may_be_reused(name):
    tracker, buffer = keepsight.create(name, channel_order="rgb"), FRAMES[0][..., ::-1].copy()
    tracker.init(buffer, BOX)
    estimates = []
    for frame in FRAMES[1:]:
        buffer[:] = frame[..., ::-1]
        estimates.append(tracker.update(buffer))
    assert estimates == follow(started(name))


@every_tracker
@pytest.mark.parametrize(
    "box",
    [
        [60, 200, 500, 10],
        np.array([300, 200, 4, 4]),
        (0, 0, 640, 360),
        (-20.5, -10.25, 60, 50),
        np.float32([610, 330, 90, 90]),
    ],
)
def test_unusual_boxes_stay_put_on_a_still_picture(name, box):
    textured = np.random.default_rng(0).integers(0, 256, (90, 160, 3), np.uint8).repeat(4, 0).repeat(4, 1)
    tracker = keepsight.create(name)
    tracker.init(textured, box)
    last = follow(tracker, [textured] * 3)[-1]
    assert overlap(last.box, box) > 0.5
    assert 0 <= last.confidence <= 1


@pytest.mark.parametrize(
    ("box", "message"),
    [
        ((10, 10, 0, 20), r"\(10, 10, 0, 20\) needs a positive.*640x360"),
        ((10, 10, 20, -5), "positive"),
        ((math.nan, 10, 20, 20), "nan.*finite"),
        ((700, 10, 20, 20), "wholly outside"),
        ((-30, 10, 20, 20), "wholly outside"),
        ((0, 0, 1300, 20), "twice"),
        ((500, 300, 1290, 740), "corners"),
        ((0.2, 0.3, 0.1, 0.25), "fractions"),
        ((1, 2, 3), "four numbers"),
        ("a,b,c,d", "four numbers"),
        (None, "None"),
    ],
)
def test_a_bad_box_is_quoted_and_the_run_goes_on(box, message):
    tracker = started()
    with pytest.raises(KeepsightError, match=message):
        tracker.init(FRAMES[0], box)
    assert follow(tracker) == follow(started())


@pytest.mark.parametrize(
    ("frame", "message"),
    [(None, "None"), (FRAMES[1] / 255, "uint8"), (FRAMES[1][:100], "640x360 to 640x100")],
)
def test_a_bad_frame_leaves_the_tracker_usable(frame, message):
    tracker = started()
    with pytest.raises(KeepsightError, match=message):
        tracker.update(frame)
    assert follow(tracker) == follow(started())


def test_update_before_init():
    with pytest.raises(KeepsightError, match="init"):
        keepsight.create().update(FRAMES[0])


def test_threads_on_one_tracker_take_turns():
    tracker, frames = started(), [FRAMES[1]] * 30
    with ThreadPoolExecutor(3) as pool:
        estimates = list(pool.map(tracker.update, frames))
    assert sorted(one.box for one in estimates) == sorted(one.box for one in follow(started(), frames))


@pytest.mark.parametrize(("action", "message"), [(9, "action 9"), (0.5, "integer")])
def test_a_policy_of_ones_own_is_checked(action, message):
    with pytest.raises(KeepsightError, match=message):
        follow(started(policy=lambda state: action))
