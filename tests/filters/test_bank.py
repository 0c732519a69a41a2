import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.filters import fourier
from keepsight.filters.bank import FilterBank

LABEL = fourier.gaussian_label(24, 1.5)


def features(seed):
    return np.random.default_rng(seed).normal(size=(5, 24, 24)).astype(np.float32)


@given(st.integers(0, 99), st.floats(0, 1), st.floats(1e-4, 1))
def test_the_kernels_follow_the_papers_equations(seed, rate, regularisation):
    first, second, search = (fourier.transform(features(seed + i)) for i in range(3))
    bank = FilterBank(first, LABEL, regularisation, count=2)
    bank.learn(second, rate, index=1)
    for response, share in zip(bank.respond(search[None])[:, 0], (0, rate), strict=True):
        numerator = LABEL * ((1 - share) * first.conj() + share * second.conj())
        power = ((1 - share) * abs(first) ** 2 + share * abs(second) ** 2).sum(0)
        floor = regularisation * (abs(first) ** 2).sum(0).mean()
        np.testing.assert_allclose(response, (numerator * search).sum(0) / (power + floor), atol=1e-3)


@given(st.integers(-9, 9), st.integers(-9, 9))
def test_the_response_peaks_at_the_targets_shift(x, y):
    bank = FilterBank(fourier.transform(features(0)), LABEL, 1e-6)
    moved = fourier.transform(np.roll(features(0), (y, x), (1, 2)))
    assert fourier.find_peaks(bank.respond(moved[None]))[0, 0] == pytest.approx([x, y, 1], abs=1e-3)


def test_a_sample_off_the_middle_teaches_the_same_as_a_centred_one():
    centred, moved = (FilterBank(fourier.transform(features(0)), LABEL, 0.01) for _ in range(2))
    centred.learn(fourier.transform(features(1)), 0.3)
    moved.learn(fourier.transform(np.roll(features(1), (5, -3), (1, 2))), 0.3, (-3.0, 5.0))
    np.testing.assert_allclose(moved.numerators, centred.numerators, atol=1e-3)
