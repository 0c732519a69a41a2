import copy
import pickle

import numpy as np
import pytest

import keepsight
from keepsight.box import overlap
from keepsight.cotracking.picture import QUERIED, draw_uncertainty
from keepsight.demo import Scene

SCENE = Scene(320, 180, 60, mast=0)
FRAMES = list(SCENE)
GROUND = np.random.default_rng(0).integers(90, 130, (40, 80, 3), np.uint8).repeat(4, 0).repeat(4, 1)


def started(frame=FRAMES[0], box=SCENE.truth[0], name="qact", **options):
    tracker = keepsight.create(name, **options)
    tracker.init(frame, box)
    return tracker


def with_target(x, y, w=24, h=24):
    blocks = np.random.default_rng(1).choice([0, 255], (h, w, 3)).repeat(3, 0).repeat(3, 1)
    frame = GROUND.copy()
    frame[y : y + h, x : x + w] = blocks[:h, :w]
    return frame


@pytest.mark.parametrize(
    "options",
    [{}, {"policy": "fixed"}, {"policy": "svm"}, {"name": "cotrack"}, {"check_labels": False}],
    ids=str,
)
@pytest.mark.parametrize("grey", [False, True])
def test_follows_a_growing_target(options, grey):
    frames = [frame[..., 1] for frame in FRAMES] if grey else FRAMES
    tracker = started(frames[0], **options)
    for frame, truth in zip(frames[1:], SCENE.truth[1:], strict=True):
        estimate = tracker.update(frame)
        assert overlap(estimate.box, truth) > 0.65 and estimate.confidence > 0.5 and not estimate.lost


@pytest.mark.parametrize(("w", "h"), [(4, 4), (200, 6), (5, 100)])
def test_tiny_and_thin_targets(w, h):
    tracker = started(with_target(20, 20, w, h), (20, 20, w, h))
    for step in range(1, 25):
        estimate = tracker.update(with_target(20 + 2 * step, 20 + step, w, h))
    assert overlap(estimate.box, (68, 44, w, h)) > 0.6 and not estimate.lost


def test_a_still_target_neither_creeps_nor_shrinks():
    tracker = started()
    for _ in range(150):
        estimate = tracker.update(FRAMES[0])
        assert overlap(estimate.box, SCENE.truth[0]) > 0.9 and estimate.confidence > 0.8


@pytest.mark.parametrize("empty", [GROUND, np.zeros_like(GROUND)], ids=["erased", "black"])
@pytest.mark.parametrize("place", [(30, 40), (270, 110)])
def test_without_a_positive_it_is_lost_learns_nothing_and_finds_the_target_again(empty, place):
    tracker = started(with_target(30, 40), (30, 40, 24, 24))
    filters, positives = tracker.engine.svm.filters.copy(), tracker.engine.knn.positives.copy()
    for _ in range(20):
        estimate = tracker.update(empty)
        assert estimate.lost and estimate.confidence <= 0.5 and estimate.box == (30, 40, 24, 24)
    assert (tracker.engine.svm.filters == filters).all() and (tracker.engine.knn.positives == positives).all()
    estimate = [tracker.update(with_target(*place)) for _ in range(20)][-1]
    assert not estimate.lost and overlap(estimate.box, (*place, 24, 24)) > 0.8


def test_the_margin_decides_who_labels():
    rates = []
    for policy in ("knn", "fixed", "svm"):
        tracker = started(policy=policy)
        seen = tracker.engine.observe(keepsight.core.frames.as_frame(FRAMES[1]))
        tracker.update(FRAMES[1])
        labelling = tracker.engine.labelling
        assert ((labelling.logits != seen.logits) == labelling.queried).all()
        rates.append(tracker.engine.query_count / tracker.engine.sample_count)
    assert 0 == rates[0] < rates[1] < rates[2] == 1


@pytest.mark.parametrize("paper", [False, True])
def test_each_margins_offer_is_the_box_that_it_would_give(paper):
    engine, distinct = started(policy="fixed", paper=paper).engine, set()
    for image in (FRAMES[2], FRAMES[5], np.zeros_like(FRAMES[0]), FRAMES[7]):
        frame = keepsight.core.frames.as_frame(image)
        seen = engine.observe(frame)
        boxes, shares = engine.offers(seen)
        for action in range(25):
            twin = copy.deepcopy(engine)
            assert twin.apply(twin.observe(frame), action).box == pytest.approx(boxes[action])
            assert twin.labelling.queried.mean() == shares[action]
        assert engine.apply(seen, 24).box == pytest.approx(twin.box)
        distinct.add(len(set(boxes)))
    assert max(distinct) > 2


def test_as_in_the_paper_it_follows_a_target_but_does_not_look_for_it_afar():
    tracker = started(with_target(30, 40), (30, 40, 24, 24), policy="fixed", paper=True)
    for step in range(1, 16):
        estimate = tracker.update(with_target(30 + 2 * step, 40 + step))
    assert overlap(estimate.box, (60, 55, 24, 24)) > 0.6
    assert all(tracker.update(with_target(270, 110)).lost for _ in range(20))


def test_observing_changes_nothing_and_the_svm_changes_only_at_its_interval():
    tracker, changed = started(interval=4), []
    before = pickle.dumps(tracker.engine)
    tracker.engine.observe(keepsight.core.frames.as_frame(FRAMES[1]))
    assert pickle.dumps(tracker.engine) == before
    for time in range(1, 10):
        filters = tracker.engine.svm.filters.copy()
        tracker.update(FRAMES[time])
        changed += [time] * bool((tracker.engine.svm.filters != filters).any())
    assert changed == [4, 8]


def test_memory_stops_growing():
    tracker, sizes = started(memory=8), []
    for _ in range(3):
        for _ in range(30):
            tracker.update(FRAMES[0])
        sizes.append(len(pickle.dumps(tracker)))
    assert max(sizes) < 1.01 * min(sizes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"memory": 4}, "more than interval"),
        ({"margin": 0.6}, "0.6"),
        ({"policy": "ppo"}, "q-learning, fixed"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(keepsight.KeepsightError, match=message):
        keepsight.create("qact", **options)


@pytest.mark.parametrize(("policy", "any_queried"), [("knn", False), ("svm", True)])
def test_the_picture_marks_the_queried_samples(policy, any_queried):
    tracker = started(policy=policy)
    with pytest.raises(keepsight.KeepsightError, match="updated"):
        draw_uncertainty(tracker, FRAMES[0])
    tracker.update(FRAMES[1])
    picture = np.asarray(draw_uncertainty(tracker, FRAMES[1]))
    orange = (picture == list(bytes.fromhex(QUERIED[1:]))).all(-1)
    assert orange[:, :300].any() == orange[:, 300:].any() == any_queried
