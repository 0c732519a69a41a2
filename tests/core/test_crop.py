import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.core.crop import crop
from keepsight.core.frames import as_frame

IMAGE = np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8)
MARGIN = 80


def plain_crop(centre, extent, size, fill):
    """Each output pixel is the mean over its footprint, which is at least one pixel wide."""
    padding = {"mode": "edge"} if fill is None else {"constant_values": fill}
    padded = np.pad(IMAGE.astype(float), ((MARGIN, MARGIN), (MARGIN, MARGIN), (0, 0)), **padding)

    def weights(middle, length, count, limit):
        centres = middle + MARGIN + (np.arange(count)[:, None] + 0.5 - count / 2) * length / count
        half, edges = max(length / count, 1) / 2, np.arange(limit)
        return (np.minimum(edges + 1, centres + half) - np.maximum(edges, centres - half)).clip(0) / (
            2 * half
        )

    across, down = map(weights, centre, extent, size, padded.shape[1::-1], strict=True)
    return down @ padded.transpose(2, 0, 1) @ across.T


@given(
    st.tuples(st.floats(-30, 80), st.floats(-30, 70)),
    st.tuples(st.floats(1, 48), st.floats(1, 36)),
    st.sampled_from([None, 0.0, 114.0]),
)
def test_equals_the_plain_formula(centre, extent, fill):
    result = crop(as_frame(IMAGE), centre, extent, (16, 12), fill)
    np.testing.assert_allclose(result, plain_crop(centre, extent, (16, 12), fill), atol=0.01)


def test_a_window_on_the_pixel_grid_is_a_copy():
    result = crop(as_frame(IMAGE), (15, 24), (10, 8), (10, 8))
    np.testing.assert_allclose(result.transpose(1, 2, 0), IMAGE[20:28, 10:20], atol=1e-3)


@pytest.mark.parametrize("shrink", [4, 9, 25])
def test_strong_shrinking_averages_noise_and_keeps_its_place(shrink):
    noise = np.random.default_rng(1).integers(0, 256, (800, 800), np.uint8)
    assert crop(as_frame(noise), (400, 400), (32 * shrink,) * 2, (32, 32)).std() < noise.std() / 3.5
    step = np.zeros((800, 800), np.uint8)
    step[:, 400:] = 200
    row = crop(as_frame(step), (400, 400), (32 * shrink,) * 2, (32, 32))[0, 0]
    assert row.tolist() == pytest.approx([0] * 16 + [200] * 16, abs=1e-3)
