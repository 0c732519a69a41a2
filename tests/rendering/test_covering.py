import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from keepsight.rendering.covering import Region, blur, fill
from keepsight.video.canvas import Canvas


def stripes(side, count):
    """`count` pairs of light and dark stripes: about 8 are needed across a face to recognise it."""
    line = 128 + 100 * np.cos((np.arange(side) + 0.5) * 2 * np.pi * count / side)
    return np.broadcast_to(line.astype(np.uint8)[:, None], (side, side, 3))


@pytest.mark.parametrize("side", [12, 100, 1200])
@pytest.mark.parametrize("turned", [False, True])
def test_a_blur_keeps_no_four_cycles_at_any_size(side, turned):
    image = stripes(side, 4)
    canvas = Canvas.from_bgr(image.swapaxes(0, 1) if turned else image)
    blur(canvas, Region(0, 0, side, side))
    assert canvas.planes[0].std() < 5


def test_a_region_that_is_half_out_of_the_picture_is_blurred_as_coarsely():
    canvas = Canvas.from_bgr(stripes(200, 1.5)[:, :200])
    blur(canvas, Region(-600, 0, 200, 200))
    assert canvas.planes[0].std() < 1


@pytest.mark.parametrize("paint", [blur, fill])
@given(mask=arrays(bool, (3, 4)))
def test_just_the_cells_of_a_mask_are_painted(paint, mask):
    canvas = Canvas.from_bgr(np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8))
    before = canvas.planes[0].copy()
    paint(canvas, Region(0, 0, 64, 48, mask))
    changed = (canvas.planes[0] != before).reshape(3, 16, 4, 16).mean((1, 3))
    assert (changed[mask] > 0.9).all() and not changed[~mask].any()


@pytest.mark.parametrize("paint", [blur, fill])
@given(st.floats(-50, 80), st.floats(-50, 80), st.floats(0.01, 200), st.floats(0.01, 200))
def test_any_region_can_be_painted_and_nothing_else_is(paint, x, y, w, h):
    canvas = Canvas.from_bgr(np.random.default_rng(0).integers(0, 256, (47, 63, 3), np.uint8))
    before = canvas.planes[0].copy()
    paint(canvas, Region(x, y, x + w, y + h))
    rows, columns = np.nonzero(canvas.planes[0] != before)
    assert ((columns > x - 2) & (columns < x + w + 2) & (rows > y - 2) & (rows < y + h + 2)).all()
