from types import SimpleNamespace

import numpy as np
import pytest
from blobs import HEIGHT, WIDTH, disc
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from keepsight import KeepsightError
from keepsight.core.masks import PackedMask
from keepsight.formats import rle
from keepsight.formats.label_maps import read_labels
from keepsight.formats.masks import check_ids, saving_masks, with_masks
from keepsight.formats.rows import Footage, Row

VIDEO = SimpleNamespace(width=WIDTH, height=HEIGHT, count=lambda: 3)
BODY, FACE = disc(100, 50, 80), disc(130, 55)


def row(frame, id, pixels):
    mask = PackedMask.of(pixels)
    return Row(frame, 0.0, id, *mask.box, 0.9, False).with_mask(mask)


def saved(folder, rows, names=()):
    footage = Footage(WIDTH, HEIGHT, {one.id: "" for one in rows}, VIDEO.count, names=names)
    assert list(saving_masks(rows, folder, footage)) == rows
    return sorted(path.name for path in folder.iterdir())


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=70)))
def test_run_lengths_are_pycocotools_own(pixels):
    tools = pytest.importorskip("pycocotools.mask")
    if mask := PackedMask.of(pixels):
        theirs = tools.encode(np.asfortranarray(pixels, np.uint8))
        assert rle.encode(mask) == {"size": theirs["size"], "counts": theirs["counts"].decode()}


def test_a_pixels_value_is_its_id_and_the_smaller_object_wins(tmp_path):
    rows = [row(0, 3, FACE), row(0, 255, BODY), row(1, 3, FACE)._replace(lost=True)]
    assert saved(tmp_path, rows) == ["00000.png", "00001.png"]
    with Image.open(tmp_path / "00000.png") as picture:
        assert picture.mode == "P" and picture.getpalette()[3:12] == [128, 0, 0, 0, 128, 0, 128, 128, 0]
        assert np.array_equal(picture, np.where(FACE, 3, 255 * BODY))
    assert not read_labels(tmp_path / "00001.png").any()


def test_a_body_chosen_alone_keeps_its_face(tmp_path):
    stranger = disc(10, 10)
    saved(tmp_path, [row(0, 1, BODY), row(0, 2, FACE), row(0, 3, stranger)])
    assert np.array_equal(with_masks([row(0, 1, BODY)], tmp_path, VIDEO)[0].mask, BODY)
    assert np.array_equal(with_masks([row(0, 2, FACE)], tmp_path, VIDEO)[0].mask, FACE)


def test_masks_are_named_after_a_folders_pictures(tmp_path):
    names = ["0001.jpg", "0002.jpg", "0003.jpg"]
    assert saved(tmp_path, [row(0, 1, FACE), row(2, 1, BODY)], names) == ["0001.png", "0003.png"]
    folder = SimpleNamespace(**vars(VIDEO), paths=[tmp_path / name for name in names])
    assert np.array_equal(with_masks([row(2, 1, BODY)], tmp_path, folder)[0].mask, BODY)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "RGB", "RGBA", "I;16"])
def test_black_and_white_is_object_one(tmp_path, mode):
    Image.fromarray(FACE * np.uint8(255)).convert(mode).save(tmp_path / "frame_2.PNG")
    assert np.array_equal(with_masks([row(2, 1, BODY)], tmp_path, VIDEO)[0].mask, FACE)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("00000.png", FACE[:100], "320x100, and the video is 320x192"),
        ("00003.png", FACE, "frames 0 to 2"),
        ("00001.png", FACE, "no mask for any"),
        ("mask.png", FACE, "not named by its frame"),
        ("00000.jpg", FACE, "no PNG masks"),
        ("00000.png", np.full((HEIGHT, WIDTH, 3), (9, 200, 77), np.uint8), "in colour"),
        ("00000.png", None, "Cannot read the mask"),
    ],
)
def test_a_wrong_folder_names_its_fault(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(b"\x89PNG") if content is None else Image.fromarray(content).save(
        tmp_path / name
    )
    with pytest.raises(KeepsightError, match=message):
        with_masks([row(0, 1, FACE)], tmp_path, VIDEO)


@pytest.mark.parametrize(
    ("ids", "message"), [(range(1, 257), "256 objects.*holds 255"), ([0], "1 to 255, not 0")]
)
def test_ids_that_a_png_cannot_hold(ids, message):
    with pytest.raises(KeepsightError, match=message):
        check_ids(ids)
