import json

import numpy as np
import pytest
from PIL import Image

from keepsight import KeepsightError
from keepsight.training.stills import load_stills

BOX = [40, 30, 60, 40]
CORNERS = [40, 30, 99, 30, 99, 69, 40, 69]


def mask(level=255):
    levels = np.zeros((100, 200), np.uint8)
    levels[30:70, 40:100] = level
    return levels


def coco(**annotation):
    images = [{"id": 7, "file_name": "any/a.jpg"}]
    return json.dumps({"images": images, "annotations": [{"image_id": 7, "bbox": BOX, **annotation}]})


@pytest.fixture
def folder(tmp_path):
    for name in ("images", "Masks", "labels"):
        (tmp_path / name).mkdir()
    Image.fromarray(np.dstack([mask(), mask(0), mask(0)])).save(tmp_path / "images/a.PNG")
    return tmp_path


@pytest.mark.parametrize(
    ("name", "content", "masked"),
    [
        ("Masks/a.png", Image.fromarray(mask()), True),
        ("Masks/a.png", Image.fromarray(mask(1)), True),
        ("Masks/a.png", Image.fromarray(mask()).convert("P"), True),
        ("Masks/a.png", Image.fromarray(np.dstack([mask(128), mask(0), mask(0)])), True),
        ("Masks/a.png", Image.fromarray(mask()).convert("P").remap_palette([255, 0]), True),
        ("Masks/a.png", Image.fromarray(np.dstack([mask(0), mask()])), True),
        ("labels/a.txt", "\ufeff0 0.35 0.5 0.3 0.4\r\n\r\n", False),
        ("labels/a.txt", "0 " + " ".join(map(str, np.divide(CORNERS, [200, 100] * 4) + 1e-4)), True),
        ("instances.json", coco(), False),
        ("instances.json", coco(bbox=list(map(str, BOX)), iscrowd="0"), False),
        ("instances.json", coco(segmentation=[CORNERS]), True),
    ],
)
def test_each_kind_of_label_gives_the_object(folder, name, content, masked):
    content.save(folder / name) if isinstance(content, Image.Image) else (folder / name).write_text(content)
    (still,) = load_stills([folder])
    assert still.box == pytest.approx(BOX)
    assert (still.mask is not None and still.mask.min() == 255) == masked
    assert still.pixels[50, 70].tolist() == [0, 0, 255]


def test_a_masks_large_parts_are_objects_and_its_specks_are_not(folder):
    levels = mask()
    levels[30:70, 130:170] = levels[5:9, 5:9] = 255
    Image.fromarray(levels).save(folder / "Masks/a.png")
    assert [still.box.w for still in load_stills([folder])] == [60, 40]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("notes.md", "", "no labelled picture"),
        ("labels/a.txt", "0 0.5 0.5", "line 1"),
        ("labels/a.txt", "0 70 50 60 40", "No object"),
        ("a.json", '{"annotations": [', "not a COCO file"),
        ("a.json", coco(bbox=[1, None, 30, 30]), "not a COCO file.*NaN"),
        ("a.json", coco(segmentation=[["n/a"] * 6]), "not a COCO file.*n/a"),
        ("labels/a.txt", "0 0.5 nan 0.3 0.3", "line 1"),
        ("Masks/a.png", "text", "cannot be read"),
    ],
)
def test_bad_labels_are_refused_with_the_cause(folder, name, content, message):
    (folder / name).write_text(content)
    with pytest.raises(KeepsightError, match=message):
        load_stills([folder])
