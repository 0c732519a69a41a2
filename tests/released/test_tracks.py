import csv

import numpy as np

from keepsight.formats.boxes import read_boxes
from keepsight.formats.reading import read_keyframes, read_track

LABELS = {1: "=balloon, rouge é", 2: "hill"}


def written(sample):
    """The CSV's numbers, read without Keepsight."""
    with (sample / "tracks/track.csv").open(encoding="utf-8", newline="") as file:
        return np.array([cells[:9] for cells in list(csv.reader(file))[1:]], float)


def test_a_csv_track_opens_whole(sample):
    rows = read_track("tracks/track.csv")
    found = [(row.frame, row.time, row.id, *row.box, row.confidence, row.lost) for row in rows]
    np.testing.assert_array_equal(found, written(sample))
    assert {row.id: row.label for row in rows} == LABELS


def test_keyframes_open_whole(sample):
    keys = read_keyframes("page/keyframes.csv", 256, 144)
    assert sorted((key.id, key.frame) for key in keys) == [(1, 2), (1, 8), (2, 0)]
    boxes = {(id, frame): tuple(box) for frame, _, id, *box in written(sample)[:, :7].tolist()}
    assert all(key.box == boxes[key.id, key.frame] and key.label == LABELS[key.id] for key in keys)


def test_an_otb_track_opens_whole(sample):
    np.testing.assert_array_equal(read_boxes("tracks/otb.txt"), np.loadtxt("tracks/otb.txt", delimiter=","))
