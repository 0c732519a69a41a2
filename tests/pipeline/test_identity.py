"""One id a target."""

import numpy as np
import pytest
from blobs import SIDE, ground, nearest_tracker
from hypothesis import given
from hypothesis import strategies as st
from textures import HOME, box_at, on, picture

import keepsight
from keepsight.adaptive.transitions import Verdict
from keepsight.box import Box, overlap
from keepsight.core.tracking import SAME_TARGET
from keepsight.models.network import Network
from keepsight.pipeline.identity import losers

BOXES = st.builds(Box, *[st.integers(0, 12)] * 2, *[st.integers(8, 14)] * 2)


def squares(*places):
    image = ground(0).copy()
    for x, y in places:
        image[y : y + SIDE, x : x + SIDE] = 255
    return image


def group_on(image, boxes, tracker="default", **options):
    group = keepsight.MultiTracker(tracker, threads=1, **options)
    for box in boxes:
        group.add(image, box)
    return group


@given(st.lists(st.tuples(BOXES, st.integers(0, 3)), min_size=1, max_size=6))
def test_no_two_winners_share_a_target_and_each_loser_has_a_reason(claims):
    boxes = {id: box for id, (box, _) in enumerate(claims)}
    beaten = losers(boxes, set(), lambda id: claims[id][1])
    for id, (box, strength) in enumerate(claims):
        rivals = [claims[i][1] for i in boxes.keys() - {id, *beaten} if overlap(box, boxes[i]) > SAME_TARGET]
        assert max(rivals) >= strength if id in beaten else not rivals


@pytest.mark.parametrize(("independent", "lost"), [(False, [False, True]), (True, [False, False])])
def test_any_tracker_that_lands_on_anothers_target_says_lost(independent, lost):
    boxes = [(40, 40, SIDE, SIDE), (70, 40, SIDE, SIDE)]
    group = group_on(squares((40, 40), (70, 40)), boxes, nearest_tracker(50), independent=independent)
    estimates = group.update(squares((40, 40)))
    assert [one.lost for one in estimates.values()] == lost
    assert estimates[2].box == boxes[lost[1]]


def test_objects_know_of_each_other_while_they_are_near_or_one_has_lost_a_claim():
    group = group_on(squares(), [(40, 40, SIDE, SIDE), (120, 40, SIDE, SIDE)], nearest_tracker(70))
    known = []
    for places in ([40, 120], [40, 70], [40, 95], [40, 95], [40], [40]):
        group.update(squares(*((x, 40) for x in places)))
        known.append(bool(group.met))
    assert known == [False, False, True, False, True, True]


def test_boxes_drawn_inside_one_another_stay_until_one_is_corrected_away():
    image, inner = squares((40, 40), (70, 40)), (41, 41, SIDE - 3, SIDE - 2)
    group = group_on(image, [(40, 40, SIDE, SIDE), inner], nearest_tracker(50))
    assert not any(one.lost for one in group.update(image).values())
    group.correct(2, image, (70, 40, SIDE, SIDE))
    assert group.update(squares((40, 40)))[2].lost


def test_boxes_drawn_inside_one_another_are_rivals_once_they_have_parted():
    group = group_on(squares((40, 40)), [(40, 40, SIDE, SIDE), (42, 40, SIDE, SIDE)], nearest_tracker(50))
    apart = group.update(squares((21, 40), (61, 40)))
    assert [one.box.x for one in apart.values()] == [21, 61]
    assert sum(one.lost for one in group.update(squares((40, 40))).values()) == 1


def test_a_doubtful_box_on_a_neighbour_is_given_up():
    lost = []
    for neighbour in (box_at((400, 20)), box_at(HOME)):
        tracker = keepsight.create(policy="always")
        tracker.init(picture(HOME), box_at(HOME))
        tracker.engine.neighbours = np.array([neighbour], float)
        tracker.engine.verifier = lambda _: Verdict(0.45, 0.45, 0, 0)
        lost.append([tracker.update(picture(HOME)) for _ in range(6)][-1].lost)
    assert lost == [False, True]


def test_a_box_drawn_on_a_tracked_target_contests_it():
    image = squares((40, 40))
    group = group_on(image, [(40, 40, SIDE, SIDE)], nearest_tracker())
    group.update(image)
    group.add(image, (40, 40, SIDE, SIDE))
    assert sum(one.lost for one in group.update(image).values()) == 1


def test_a_twin_that_vanishes_does_not_take_the_other_and_is_found_again():
    beside, back = (HOME[0] + 52, HOME[1]), (380, 60)
    group = group_on(picture(HOME, beside), [box_at(beside), box_at(HOME)])
    # The one that stays walks over the place of the one that went.
    path = [(HOME[0] + 4 * i, HOME[1]) for i in range(20)]
    for index, place in enumerate(path):
        gone, stayed = group.update(picture(place)).values()
        assert on(stayed, place)
        assert gone.lost or index < 4
    for _ in range(20):
        gone, stayed = group.update(picture(path[-1], back)).values()
    assert on(gone, back) and on(stayed, path[-1])


def test_an_engine_keeps_off_its_neighbours_targets():
    beside = HOME[0] + 40, HOME[1]
    logits = []
    for neighbours in ([], [box_at((400, 20))], [box_at(beside)]):
        tracker = keepsight.create(policy="always")
        tracker.init(picture(HOME), box_at(HOME))
        tracker.engine.neighbours = np.array(neighbours, float).reshape(-1, 4)
        tracker.update(picture(beside))
        logits.append(tracker.engine.proposals[0].match.logit)
    assert logits[0] == logits[1] > logits[2] + 4


def test_objects_share_runs_of_the_matcher(monkeypatch):
    places, sizes, call = [(20, 20), (200, 140), (400, 250)], [], Network.__call__
    group = group_on(picture(*places), map(box_at, places), policy="always")
    monkeypatch.setattr(
        Network, "__call__", lambda self, *rows: sizes.append(len(rows[0])) or call(self, *rows)
    )
    assert all(map(on, group.update(picture(*places)).values(), places, strict=True))
    assert sizes.count(3) == 1
