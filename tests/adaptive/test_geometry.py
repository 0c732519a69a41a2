import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.adaptive.geometry import NARROW, WIDE, Window
from keepsight.box import Box

boxes = st.builds(Box, st.floats(-50, 900), st.floats(-50, 900), st.floats(2, 900), st.floats(2, 900))


@given(boxes, boxes, st.floats(32, 66))
def test_to_the_crop_and_back(around, box, side):
    window = Window.around(around, side, WIDE)
    assert window.to_frame(*window.to_crop(box)) == pytest.approx(box, abs=1e-6)
    assert window.to_crop(around) == pytest.approx((WIDE / 2, WIDE / 2, *window.prior))
    assert max(window.prior) < 0.6 * WIDE


@given(boxes, boxes)
def test_a_narrow_crop_is_the_middle_of_a_wide_one(around, box):
    margin, (x, y, w, h) = (WIDE - NARROW) / 2, Window.around(around, 50, WIDE).to_crop(box)
    assert Window.around(around, 50, NARROW).to_crop(box) == pytest.approx(
        (x - margin, y - margin, w, h), abs=1e-6
    )
