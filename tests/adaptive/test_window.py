import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.adaptive.window import NARROW, SIZE, Window
from keepsight.box import Box

boxes = st.builds(Box, st.floats(-50, 900), st.floats(-50, 900), st.floats(2, 900), st.floats(2, 900))


@given(boxes, boxes, st.floats(3, 5))
def test_to_the_crop_and_back(around, box, context):
    window = Window.around(around, context)
    assert window.to_frame(*window.to_crop(box)) == pytest.approx(box, abs=1e-6)
    assert window.to_crop(around) == pytest.approx((SIZE / 2, SIZE / 2, *window.prior))
    assert max(window.prior) < 0.6 * SIZE


@given(boxes, boxes)
def test_the_middle_keeps_the_zoom(around, box):
    window, margin = Window.around(around, 3.5), (SIZE - NARROW) / 2
    x, y, w, h = window.to_crop(box)
    assert window.middle(NARROW).to_crop(box) == pytest.approx((x - margin, y - margin, w, h), abs=1e-6)
    assert window.middle(NARROW).to_frame(x - margin, y - margin, w, h) == pytest.approx(box, abs=1e-6)
