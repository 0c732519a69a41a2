import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.filters import fourier

shifts = st.floats(-5, 5)


def bump(n, sigma, x, y):
    dx, dy = ((np.arange(n) - shift + n / 2) % n - n / 2 for shift in (x, y))
    return np.exp(-(dx**2 + dy[:, None] ** 2) / (2 * sigma**2)).astype(np.float32)


def test_a_cosine_window_of_power_two_is_hanns():
    line = 0.5 - 0.5 * np.cos(2 * np.pi * (np.arange(12) + 0.5) / 12)
    np.testing.assert_allclose(fourier.cosine_window(12, 2.0, 0, 0, 1, 1), np.outer(line, line), atol=1e-6)


def test_a_narrow_window_is_a_smaller_one_amid_zeros():
    narrow = fourier.cosine_window(16, 2.0, 0, 0, 0.25, 0.5)
    wanted = np.outer(*(np.sin(np.pi * (np.arange(n) + 0.5) / n) ** 2 for n in (8, 4)))
    np.testing.assert_allclose(narrow, np.pad(wanted, ((4, 4), (6, 6))), atol=1e-6)


def test_a_moved_window_does_not_wrap_round():
    middle, moved = (fourier.cosine_window(16, 2.0, x, y, 1, 1) for x, y in ((0.0, 0.0), (3.0, -1.0)))
    np.testing.assert_allclose(moved[:-1, 3:], middle[1:, :-3], atol=1e-6)
    assert not moved[:, :3].any()


@given(st.sampled_from([16, 25, 32]), shifts, shifts)
def test_a_phase_shift_moves_the_label(n, x, y):
    moved = fourier.shifted(fourier.gaussian_label(n, 1.4), x, y)
    np.testing.assert_allclose(fourier.invert(moved), bump(n, 1.4, x, y), atol=1e-3)


@given(st.sampled_from([16, 25, 32]), st.floats(1, 3), shifts, shifts)
def test_peaks_are_found_between_cells(n, sigma, x, y):
    peak = fourier.find_peaks(fourier.transform(0.6 * bump(n, min(sigma, n / 10), x, y)))
    assert peak == pytest.approx([x, y, 0.6], abs=0.015)


def test_a_flat_response_peaks_at_no_shift():
    assert not fourier.find_peaks(np.zeros((2, 3, 16, 9), np.complex64)).any()


@given(st.sampled_from([32, 64, 125]), shifts, shifts)
def test_centred_maps_keep_place_and_height(n, x, y):
    maps = fourier.centred_maps(fourier.transform(bump(n, n / 20, x, y)[None]), 64)
    np.testing.assert_allclose(maps[0], bump(64, 64 / 20, 32 + x * 64 / n, 32 + y * 64 / n), atol=1e-3)
