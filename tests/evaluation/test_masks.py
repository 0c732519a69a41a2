import json

import numpy as np
import pytest
from blobs import disc
from hypothesis import given
from hypothesis.extra.numpy import arrays
from PIL import Image
from scipy import ndimage

from keepsight import datasets
from keepsight.cli.app import run
from keepsight.core.masks import PackedMask
from keepsight.evaluation import Run
from keepsight.evaluation.mask_metrics import contour_accuracy, region_similarity
from keepsight.evaluation.protocols import first_start
from keepsight.evaluation.results import Results
from keepsight.formats.label_maps import PALETTE


@given(arrays(bool, (2, 12, 14)))
def test_contour_accuracy_is_the_match_of_dilated_boundaries(pair):
    # 130 pixels across the diagonal make a tolerance of 2.
    masks = np.pad(pair, ((0, 0), (40, 48), (40, 36)))
    lines = [
        (mask != np.roll(mask, -1, 0))
        | (mask != np.roll(mask, -1, 1))
        | (mask != np.roll(mask, (-1, -1), (0, 1)))
        for mask in masks
    ]
    expected = float(pair[0].any() == pair[1].any())
    if pair[0].any() and pair[1].any():
        near = [ndimage.binary_dilation(line, np.hypot(*np.ogrid[-2:3, -2:3]) <= 2) for line in lines]
        precision, recall = near[1][lines[0]].mean(), near[0][lines[1]].mean()
        expected = 2 * precision * recall / max(precision + recall, 1e-9)
    assert contour_accuracy(*masks) == pytest.approx(expected)


def test_region_similarity():
    left, wide = np.tri(4, dtype=bool), np.ones((4, 4), bool)
    assert (region_similarity(left, wide), region_similarity(~wide, ~wide)) == (10 / 16, 1)


def test_davis_is_read_and_stored_masks_are_scored_without_the_ends(tmp_path, capsys):
    root = tmp_path / "DAVIS"
    for kind in ("JPEGImages/480p/pair", "Annotations/480p/pair", "ImageSets/2017"):
        (root / kind).mkdir(parents=True)
    (root / "ImageSets/2017/val.txt").write_text("pair\n")
    for frame in range(4):
        labels = Image.fromarray((disc(10 + frame, 10) + 2 * disc(100, 50, 40)).astype(np.uint8))
        labels.save(root / f"JPEGImages/480p/pair/{frame:05d}.jpg")
        labels.putpalette(PALETTE)
        labels.save(root / f"Annotations/480p/pair/{frame:05d}.png")
    first, second = datasets.load(root / "ImageSets/2017/val.txt")
    assert (first.name, second.name, first.truth[3].tolist()) == ("pair.1", "pair.2", [13, 10, 16, 16])

    for sequence, rows in ((first, [1]), (second, [1, 2])):
        tracked = Run.blank(4)
        tracked.boxes[:] = sequence.truth
        tracked.masks = {row: PackedMask.of(sequence.true_mask(row)) for row in rows}
        Results(tmp_path / "results/ours").save(sequence, first_start(sequence), tracked, {"tracker": "x"})
    assert run(["report", str(root), str(tmp_path / "results"), "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)["ours"]
    assert (figures["j"], figures["f"], figures["per_sequence"]["pair.1"]["j"]) == (75, 75, 50)
    assert run(["report", str(root), str(tmp_path / "results")]) == 0
    assert " J |" in capsys.readouterr().out
