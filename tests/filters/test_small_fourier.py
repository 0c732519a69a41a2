import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from keepsight.filters import fourier, small_fourier


@given(st.integers(8, 21), st.integers(0, 99))
def test_the_products_equal_the_fft(n, seed):
    maps = np.random.default_rng(seed).standard_normal((3, n, n), np.float32)
    forward, back = small_fourier.bases(n)
    spectra = small_fourier.transform(maps, forward)
    np.testing.assert_allclose(spectra, fourier.transform(maps), atol=1e-4)
    np.testing.assert_allclose(small_fourier.invert(spectra[1], back), maps[1], atol=1e-5)
