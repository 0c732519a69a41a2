import numpy as np
import pytest
from PIL import Image, ImageFilter

from keepsight.formats.label_maps import PALETTE, read_labels

IDS = np.zeros((60, 80), np.uint8)
IDS[10:50, 10:40], IDS[20:40, 50:70] = 2, 9
ONE = IDS == 2


def indexed(ids, palette=PALETTE):
    picture = Image.fromarray(ids.astype(np.uint8))
    picture.putpalette(palette)
    return picture


def on_clear(paint, ground):
    return Image.fromarray(np.where(ONE[..., None], (*paint, 255), (*ground, 0)).astype(np.uint8))


def soft():
    return Image.fromarray(ONE * np.uint8(255)).filter(ImageFilter.GaussianBlur(0.6))


@pytest.fixture
def read(tmp_path):
    return lambda picture: picture.save(tmp_path / "a.png") or read_labels(tmp_path / "a.png")


@pytest.mark.parametrize(
    "picture",
    [
        indexed(IDS),
        indexed(IDS, bytes(768)),
        indexed(IDS, np.random.default_rng(0).bytes(768)),
        indexed(IDS).convert("RGB"),
        indexed(IDS).remap_palette([9, 0, 2]),
        Image.fromarray(IDS),
        Image.fromarray(IDS.astype(np.uint16)),
    ],
    ids=["indexed", "black palette", "other palette", "full colour", "optimised", "grey", "16 bits"],
)
def test_ids_are_kept(read, picture):
    assert np.array_equal(read(picture), IDS)


def test_white_beside_other_ids_is_an_id(read):
    ids = np.where(ONE, 255, IDS).astype(np.uint8)
    assert np.array_equal(read(Image.fromarray(ids)), ids)


@pytest.mark.parametrize(
    "picture",
    [
        soft(),
        soft().quantize(),
        indexed(~ONE, [255] * 3 + [0] * 3),
        on_clear((255, 255, 255), (255, 255, 255)),
        on_clear((0, 0, 0), (0, 0, 0)),
        on_clear((250, 30, 90), (4, 5, 6)),
    ],
    ids=["soft", "soft and indexed", "white first", "white on clear", "black on clear", "colour on clear"],
)
def test_a_painted_mask_is_object_one(read, picture):
    assert np.array_equal(read(picture), ONE)
