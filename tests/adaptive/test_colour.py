import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from keepsight.adaptive import colour


def test_target_surroundings_and_unseen_colours():
    image = np.full((3, 64, 64), 30, np.float32)
    image[2, 24:40, 24:40] = 250
    counts = colour.histograms(image, 32.0, 32.0, 16.0, 16.0)
    np.testing.assert_allclose(counts.sum(1), 1, atol=1e-4)
    image[0, :8] = 200
    likelihood = colour.likelihood(image, counts)
    np.testing.assert_allclose([likelihood[8, 8], likelihood[12, 2], likelihood[0, 0]], [1, -1, 0], atol=1e-2)


@given(st.integers(0, 99), st.floats(-50, 80), st.floats(0.5, 200))
def test_likelihood_equals_the_plain_formula_for_any_box(seed, middle, side):
    image = np.random.default_rng(seed).choice([0, 100, 255], (3, 32, 32)).astype(np.float32)
    counts = colour.histograms(image, middle, 16.0, side, side)
    blue, green, red = image[:, 1::2, 1::2].astype(int) // 16
    target, around = counts[:, (blue * 16 + green) * 16 + red]
    plain = ((target - around) / (target + around + 5e-4)).reshape(8, 2, 8, 2).mean((1, 3))
    np.testing.assert_allclose(colour.likelihood(image, counts), plain, atol=1e-4)
