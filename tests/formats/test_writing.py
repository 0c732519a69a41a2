import json
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from footage import read_csv
from hypothesis import given
from hypothesis import strategies as st

from keepsight.core.errors import EndedEarlyError, KeepsightError
from keepsight.formats.reading import read_track
from keepsight.formats.rows import Footage, Row
from keepsight.formats.writing import write_rows

LOST = (3, 4)


def rows_of(labels, count=8):
    return [
        Row(frame, frame / 4, id, 10.25 * id + frame, 20, 30, 40.5, 0.75, id == 1 and frame in LOST, label)
        for frame in range(count)
        for id, label in labels.items()
    ]


def write(path, format, labels, rows=None):
    write_rows(rows or rows_of(labels), path, format, Footage(640, 480, labels, lambda: 10))
    return path


def test_csv(tmp_path):
    lines = write(tmp_path / "a", "csv", {1: ""}).read_text().splitlines()
    assert lines[0] == "frame,time,id,x,y,w,h,confidence,lost"
    assert lines[4] == "3,0.750000,1,13.250,20.000,30.000,40.500,0.750,1"


@given(st.text("=+-@'\"<b>&,;é猫 1#", min_size=1, max_size=8).map(str.strip))
def test_labels_stay_text(tmp_path_factory, label):
    path, labels = tmp_path_factory.getbasetemp() / "labels", {1: label, 2: "=1+1"}
    assert read_track(write(path, "csv", labels)) == rows_of(labels)
    assert not any(record["label"].startswith(tuple("=+-@")) for record in read_csv(path))
    tracks = ET.parse(write(path, "cvat", labels)).findall("track")
    assert [track.get("label") for track in tracks] == [label or "object", "=1+1"]
    records = map(json.loads, write(path, "jsonl", labels).read_text("utf-8").splitlines())
    assert [Row(**record) for record in records] == rows_of(labels)


def test_otb_is_one_based_with_a_line_for_every_frame(tmp_path):
    rows = rows_of({1: ""})
    boxes = np.loadtxt(write(tmp_path / "a", "otb", {1: ""}, rows[:2] + rows[3:]), delimiter=",")
    assert boxes[:4].tolist() == [[x, 21, 30, 40.5] for x in (11.25, 12.25, 12.25, 14.25)]
    with pytest.raises(KeepsightError, match="one object"):
        write(tmp_path / "a", "otb", {1: "", 2: ""})


def test_motmetrics_loads_mot(tmp_path):
    motmetrics = pytest.importorskip("motmetrics")
    loaded = motmetrics.io.loadtxt(write(tmp_path / "a", "mot", {1: "", 2: ""}), fmt="mot15-2D")
    # It moves pixels back to 0-based, and leaves frames 1-based.
    assert {key: tuple(box) for key, box in loaded[["X", "Y", "Width", "Height"]].iterrows()} == {
        (row.frame + 1, row.id): row.box for row in rows_of({1: "", 2: ""}) if not row.lost
    }


def test_cvat_closes_each_visible_stretch_with_an_outside_box(tmp_path):
    boxes = ET.parse(write(tmp_path / "a.xml", None, {1: "car"})).findall("track/box")
    assert [int(box.get("frame")) for box in boxes] == [0, 1, 2, 3, 5, 6, 7, 8]
    assert [int(box.get("frame")) for box in boxes if box.get("outside") == "1"] == [3, 8]
    assert {box.get("keyframe") for box in boxes} == {"1"}
    assert [float(boxes[1].get(name)) for name in ("xtl", "ytl", "xbr", "ybr")] == [11.25, 20, 41.25, 60.5]


def count_boxes(path, format):
    if format == "cvat":
        return len(ET.parse(path).findall("track/box[@outside='0']"))
    text = path.read_text()
    if format == "coco":
        return len(json.loads(text)["annotations"])
    assert text.endswith("\n")
    return len(text.splitlines()) - (format == "csv")


@pytest.mark.parametrize("format", ["csv", "jsonl", "otb", "mot", "cvat", "coco"])
def test_rows_before_an_error_are_kept(tmp_path, format):
    def rows():
        yield from rows_of({2: ""}, 5)
        raise EndedEarlyError

    with pytest.raises(EndedEarlyError):
        write(tmp_path / "a", format, {2: ""}, rows())
    assert count_boxes(tmp_path / "a", format) == 5


@pytest.mark.parametrize("format", ["csv", "jsonl", "otb", "mot", "cvat", "coco"])
def test_a_full_disk_leaves_a_valid_file(tmp_path, format):
    resource = pytest.importorskip("resource")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5001, usual[1]))
    try:
        with pytest.raises(OSError, match="track"):
            write(tmp_path / "track", format, {2: ""}, rows_of({2: ""}, 500))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert count_boxes(tmp_path / "track", format) > 10
