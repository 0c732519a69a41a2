import csv

import numpy as np
import pytest

from keepsight.formats.reading import read_keyframes, read_track
from keepsight.video import open_source

LABELS = {1: "=balloon, rouge é", 2: "hill"}


def written(sample):
    """The CSV's numbers, read without Keepsight."""
    with (sample / "tracks/track.csv").open(encoding="utf-8", newline="") as file:
        return np.array([cells[:9] for cells in list(csv.reader(file))[1:]], float)


@pytest.mark.parametrize("name", ["track.csv", "track.jsonl"])
def test_a_track_opens_whole(sample, name):
    rows = read_track(f"tracks/{name}")
    found = [(row.frame, row.time, row.id, *row.box, row.confidence, row.lost) for row in rows]
    np.testing.assert_array_equal(found, written(sample))
    assert {row.id: row.label for row in rows} == LABELS


def test_keyframes_open_whole(sample):
    keys = read_keyframes("page/keyframes.csv", open_source("data/balloon/video.mp4"))
    assert sorted((key.id, key.frame) for key in keys) == [(1, 2), (1, 8), (2, 0)]
    boxes = {(id, frame): tuple(box) for frame, _, id, *box in written(sample)[:, :7].tolist()}
    assert all(key.box == boxes[key.id, key.frame] and key.label == LABELS[key.id] for key in keys)


@pytest.mark.parametrize("name", ["mot.txt", "cvat.xml"])
def test_other_tools_formats_keep_boxes_ids_and_losses(sample, name):
    found = np.array([(row.frame, row.id, *row.box, row.lost) for row in read_track(f"tracks/{name}")])
    wanted = written(sample)[:, [0, 2, 3, 4, 5, 6, 8]]
    # These formats have no row for each lost frame, and so no box.
    lost = wanted[:, -1] == 1
    found[lost, 2:6] = wanted[lost, 2:6]
    np.testing.assert_allclose(found, wanted, atol=2e-3)


def test_an_otb_track_opens_whole(sample):
    boxes = np.loadtxt("tracks/otb.txt", delimiter=",") - (1, 1, 0, 0)
    np.testing.assert_allclose([row.box for row in read_track("tracks/otb.txt")], boxes)
