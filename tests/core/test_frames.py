import numpy as np
import pytest
from PIL import Image

from keepsight import KeepsightError
from keepsight.core.crop import crop
from keepsight.core.frames import as_frame

BGR = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
RGB = BGR[..., ::-1].copy()
PALETTED = Image.fromarray(np.arange(12 * 16, dtype=np.uint8).reshape(12, 16))
PALETTED.putpalette(RGB.tobytes())


def seen(image, order="bgr"):
    return crop(as_frame(image, order), (8, 6), (16, 12), (16, 12)).transpose(1, 2, 0).round()


@pytest.mark.parametrize(
    ("image", "order"),
    [
        (RGB, "rgb"),
        (RGB[..., ::-1], "bgr"),
        (BGR[..., ::-1], "rgb"),
        (np.dstack([BGR, BGR[..., 0]]), "bgr"),
        (np.dstack([RGB, BGR[..., 0]]), "rgb"),
        (np.asfortranarray(BGR), "bgr"),
        (BGR.repeat(2, 1)[:, ::2], "bgr"),
        (np.frombuffer(BGR.tobytes(), np.uint8).reshape(BGR.shape), "bgr"),
        (Image.fromarray(RGB), "bgr"),
        (Image.fromarray(RGB).convert("RGBA"), "bgr"),
        (PALETTED, "rgb"),
    ],
)
def test_every_layout_shows_the_same_picture(image, order):
    np.testing.assert_array_equal(seen(image, order), BGR)


@pytest.mark.parametrize("image", [BGR[..., 0], BGR[..., :1], Image.fromarray(BGR[..., 0])])
def test_grey_fills_all_channels(image):
    np.testing.assert_array_equal(seen(image), BGR[..., [0, 0, 0]])


def test_usual_frames_are_not_copied():
    assert np.shares_memory(as_frame(BGR).pixels, BGR)
    assert np.shares_memory(as_frame(RGB[..., ::-1]).pixels, RGB)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (None, "None"),
        ("clip.mp4", "not a str"),
        (BGR / 255, r"float64.*\* 255"),
        (BGR.astype(np.uint16), "uint16.*>> 8"),
        (Image.fromarray(BGR[..., 0].astype(np.uint16)), "uint16"),
        (BGR.transpose(2, 0, 1), r"\(3, 12, 16\)"),
        (BGR[:0], r"\(0, 16, 3\)"),
        (np.zeros((1, 20000), np.uint8), "limit is 16384"),
    ],
)
def test_a_bad_frame_is_named(image, cause):
    with pytest.raises(KeepsightError, match=cause):
        as_frame(image)
