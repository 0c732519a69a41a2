import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import keepsight
from keepsight.core.frames import as_frame
from keepsight.filters import fourier, published
from keepsight.filters.features import FeatureExtractor, normalise, spectra
from keepsight.models import weights


@given(st.integers(1, 9), st.integers(0, 99))
def test_the_kernel_is_local_response_normalisation_times_the_window(channels, seed):
    random = np.random.default_rng(seed)
    maps = random.normal(0, 200, (2, channels, 6, 6)).astype(np.float32)
    window = random.random((6, 6), np.float32)
    energy = ndimage.uniform_filter1d(maps**2, 5, axis=1, mode="constant")
    np.testing.assert_allclose(normalise(maps, window), maps / (1 + 1e-4 * energy) ** 0.75 * window, 1e-4)


@pytest.mark.parametrize("shift", [0.0, -7.5, 6.2, 99.0])
def test_leaving_out_a_windows_empty_rows_changes_no_spectrum(shift):
    maps = np.random.default_rng(0).normal(0, 200, (2, 3, 15, 15)).astype(np.float32)
    window = fourier.cosine_window(15, 2.0, 1.0, shift, 0.5, 0.4)
    np.testing.assert_allclose(spectra(maps, window), np.fft.rfft2(normalise(maps, window)), atol=0.01)


def test_an_archive_in_dcfnets_layout_gives_its_two_convolutions(tmp_path):
    random = np.random.default_rng(0)
    arrays = [random.normal(0, 0.1, shape) for shape in ((4, 3, 3, 3), 4, (6, 4, 3, 3), 6)]
    np.savez(tmp_path / "mine.npz", **dict(zip(published.ARRAYS, arrays, strict=True)))
    image = random.integers(0, 256, (125, 125, 3), np.uint8)

    def convolve(maps, kernels, biases):
        sums = [
            sum(ndimage.correlate(m, k, mode="constant") for m, k in zip(maps, one, strict=True))
            for one in kernels
        ]
        return np.array(sums) + biases[:, None, None]

    centred = (image - np.array([104.0, 117, 123])).transpose(2, 0, 1)
    expected = convolve(np.maximum(convolve(centred, *arrays[:2]), 0), *arrays[2:])
    found = FeatureExtractor(str(tmp_path / "mine.npz"))(as_frame(image), (62.5, 62.5), (125, 125))
    np.testing.assert_allclose(found[0], expected, atol=1e-2)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.onnx", b"not a network", "not a usable ONNX file"),
        ("a.npz", b"not an archive", "should be a NumPy archive"),
        ("a.npz", b"", "should be a NumPy archive"),
        ("param.pth", b"", "numpy.savez"),
    ],
)
def test_a_file_that_is_not_features_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(keepsight.KeepsightError, match=message):
        keepsight.create("dcfnet", weights=tmp_path / name)


def test_a_network_for_another_job_is_refused():
    with pytest.raises(keepsight.KeepsightError, match="not a feature network"):
        keepsight.create("dcfnet", weights=weights.find("selector-ppo-3.onnx"))


def test_a_crop_too_small_for_the_network_is_refused():
    with pytest.raises(keepsight.KeepsightError, match="8 or more cells"):
        keepsight.create("dcfnet", weights="coarse-features.onnx", crop_size=16)


@pytest.mark.parametrize("name", ["log-features.onnx", "coarse-features.onnx"])
@pytest.mark.parametrize("cells", [(8, 20, 5, 22), (0, 9, 21, 32)])
def test_a_part_of_the_features_equals_that_part_of_the_whole(name, cells):
    frame = as_frame(np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8))
    whole, part = (FeatureExtractor(name)(frame, (70.3, 40.8), (150.5, 81), one) for one in (None, cells))
    wanted = np.s_[..., cells[0] : cells[1], cells[2] : cells[3]]
    np.testing.assert_allclose(part[wanted], whole[wanted], atol=1e-4 * abs(whole).max())
    assert (part == 0).mean() > 0.5


@pytest.mark.parametrize(("axes", "body"), [("h, w", "Softmax<axis = 2>"), ("16, 16", "Relu")])
def test_a_network_that_needs_the_whole_crop_gets_it(tmp_path, axes, body):
    onnx = pytest.importorskip("onnx")
    text = f"""<ir_version: 8, opset_import: ["": 18]>
    net (float[n, 3, {axes}] x) => (float[n, 3, {axes}] y) {{ y = {body}(x) }}"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "net.onnx")
    frame = as_frame(np.random.default_rng(0).integers(0, 4, (40, 40, 3), np.uint8))
    extract = FeatureExtractor(str(tmp_path / "net.onnx"), 16)
    np.testing.assert_array_equal(*(extract(frame, (20, 20), (16, 16), one) for one in (None, (7, 9, 7, 9))))
