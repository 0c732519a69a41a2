import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.box import Box, overlap, overlaps

places, sides = st.floats(-100, 100), st.floats(0.5, 100)
boxes = st.builds(Box, places, places, sides, sides)
whole_boxes = st.builds(Box, *[st.integers(0, 15)] * 2, *[st.integers(1, 15)] * 2)


@given(whole_boxes, whole_boxes)
def test_overlap_counts_pixels(a, b):
    masks = np.zeros((2, 30, 30), bool)
    for mask, (x, y, w, h) in zip(masks, (a, b), strict=True):
        mask[y : y + h, x : x + w] = True
    assert overlap(a, b) == pytest.approx(masks.all(0).sum() / masks.any(0).sum())


@given(boxes, boxes)
def test_both_overlaps_agree_and_are_symmetric(a, b):
    assert overlap(a, b) == pytest.approx(overlaps([b], [a])[0], abs=1e-12)
    assert 0 <= overlap(a, b) <= 1
    assert overlap(a, a) == pytest.approx(1)


def test_a_missing_or_empty_box_overlaps_nothing():
    others = [[math.nan] * 4, [0, 0, 0, 0], [5, 5, -3, -3]]
    assert overlaps(others, [0, 0, 10, 10]).tolist() == [0, 0, 0]
    assert [overlap(Box(*other), Box(0, 0, 10, 10)) for other in others] == [0, 0, 0]


@given(boxes)
def test_centre_round_trip(box):
    assert Box.from_centre(*box.centre, box.w, box.h) == pytest.approx(box, abs=1e-9)
