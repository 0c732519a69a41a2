import json
import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.core.errors import KeepsightError
from keepsight.formats import markup, rows, table
from keepsight.formats.reading import read_keyframes, read_track
from keepsight.formats.rows import Footage, Keyframe, Row
from keepsight.formats.writing import FORMATS, keyframes_csv, write_rows

COUNT = 10
VIDEO = SimpleNamespace(width=640, height=480, count=lambda: COUNT, times=lambda: np.arange(COUNT) / 25)
SEVERAL = [format for format in FORMATS if format != "otb"]


def track_of(states, labels):
    """`states` has a letter a frame for each object: tracked, lost or absent."""
    return [
        Row(
            frame,
            frame / 25,
            id,
            90.5 * id + frame,
            20,
            30,
            40.5,
            0.75 * (s == "t"),
            s != "t",
            label,
            s == "a",
        )
        for frame in range(COUNT)
        for (id, label), s in zip(labels.items(), (text[frame] for text in states), strict=True)
    ]


def write(path, format, track):
    labels, absences = {row.id: row.label for row in track}, any(row.absent for row in track)
    write_rows(track, path, format, Footage(640, 480, labels, VIDEO.count, absences, 25))
    return path


def saved(tmp_path, text):
    (tmp_path / "track").write_text(text, "utf-8")
    return tmp_path / "track"


def states(track, id=1):
    return "".join("a" if row.absent else "l" if row.lost else "t" for row in track if row.id == id)


@pytest.mark.parametrize("format", SEVERAL)
@given(middles=st.lists(st.text("tla", min_size=8, max_size=8), min_size=2, max_size=2))
def test_every_format_reads_back(tmp_path_factory, format, middles):
    written = track_of([f"t{text}t" for text in middles], {1: "'=é <b>", 2: ""})
    path = write(tmp_path_factory.mktemp("back") / "track", format, written)
    track, whole = read_track(path, VIDEO), format in ("csv", "jsonl")
    unfit = {row.frame for row in written if row.lost and not row.absent and format == "yolo"}
    for old, new in zip(written, track, strict=True):
        assert (new.frame, new.id, new.label) == (old.frame, old.id, old.label * (format != "mot"))
        assert (new.lost, new.absent) == (old.lost or old.frame in unfit, old.absent and whole)
        if not new.lost:
            assert new.box == pytest.approx(old.box, abs=1e-3)
            assert new.has_confidence == (format in ("csv", "jsonl", "mot", "coco"))
    keys = {(key.frame, key.id, key.box is None) for key in read_keyframes(path, VIDEO)}
    assert keys == {(row.frame, row.id, row.absent) for row in track if row.absent or not row.lost}


@pytest.mark.parametrize("format", ["csv", "jsonl", "mot", "cvat", "coco", "mlt"])
def test_ids_are_kept(tmp_path, format):
    path = write(tmp_path / "track", format, track_of(["t" * 10] * 2, {2: "", 5: ""}))
    assert {row.id for row in read_track(path, VIDEO)} == {2, 5}


def test_yolo_s_objects_of_one_class_are_told_apart_by_place(tmp_path):
    written = track_of(["tttaattttt", "t" * 10, "aaaaattttt"], {1: "hen", 2: "hen", 3: "hen"})
    track = read_track(write(tmp_path / "set", "yolo", written) / "data.yaml", VIDEO)
    found = {(row.frame, row.id): row.x for row in track if not row.lost}
    assert found == pytest.approx({(row.frame, row.id): row.x for row in written if not row.lost}, abs=1e-3)


def test_otb_needs_a_start_unless_it_has_a_line_for_every_frame(tmp_path):
    written = track_of(["t" * 10], {1: ""})
    track = read_track(write(tmp_path / "a", "otb", written), VIDEO, start=4)
    assert [(row.frame, row.box, row.has_confidence) for row in track] == [
        (row.frame, row.box, False) for row in written
    ]
    path = write(tmp_path / "a", "otb", written[4:])
    with pytest.raises(KeepsightError, match=r"6 boxes for the video's 10 frames\. Give --start"):
        read_track(path, VIDEO)
    assert [(key.frame, key.box) for key in read_keyframes(path, VIDEO, 4)] == [
        (row.frame, row.box) for row in written[4:]
    ]
    assert states(read_track(saved(tmp_path, "1,1,9,9\nnan,nan,nan,nan\n0,0,0,0\n"))) == "tll"


@pytest.mark.parametrize(
    ("text", "confidence"),
    [
        ("1,7,11,21,30,40,1,1,1\n3,7,13,21,30,40,1,1,1", math.nan),
        ("1,7,11,21,30,40,0,7,0.25\n3,7,13,21,30,40,1,1,0", math.nan),
        ("1 7 11 21 30 40 -1 -1 -1 -1\n3 7 13 21 30 40 -1 -1 -1 -1", math.nan),
        ("1,7,11,21,30,40,31.5,-1,-1,-1\n3,7,13,21,30,40,2,-1,-1,-1", math.nan),
        ("1;7;11;21;30;40;0,5\n3;7;13;21;30;40;0,5", 0.5),
        # Keepsight's own nine, without their header.
        ("0,0,7,10,20,30,40,0.5,0\n1,1,7,10,20,30,40,0,1\n2,2,7,12,20,30,40,0.5,0", 0.5),
    ],
)
def test_bare_columns_are_told_apart(tmp_path, text, confidence):
    track = read_track(saved(tmp_path, text), VIDEO)
    assert [(row.frame, row.x, row.y) for row in track] == [(0, 10, 20), (1, 10, 20), (2, 12, 20)]
    assert states(track, 7) == "tlt" and track[0].confidence == pytest.approx(confidence, nan_ok=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "frame,x,y,w,h,absent\n0,,,,,1\n2,1,1,9,9\n3,1,1,9,9,\n4,0,0,0,0,TRUE\n7,1,1,9,9,0\n8,,,,,x",
            "aattaaataa",
        ),
        # A mark that is typed into a saved track lasts over lost rows, until the object is found.
        ("frame,x,y,w,h,lost,absent\n0,1,1,9,9,0,0\n1,,,,,,1\n2,1,1,9,9,1,0\n3,1,1,9,9,0,0", "taat"),
        # A run that stopped in an absence says nothing of the frames after it.
        ("frame,x,y,w,h,lost,absent\n0,1,1,9,9,0,0\n1,1,1,9,9,1,1", "ta"),
    ],
)
def test_an_absence_has_a_row_in_each_of_its_frames(tmp_path, text, expected):
    track = read_track(saved(tmp_path, text), VIDEO)
    assert states(track) == expected and {row.box for row in track} == {(1, 1, 9, 9)}


def test_keyframes_keep_their_marks_as_a_table(tmp_path):
    keys = [Keyframe(0, (1, 2, 30, 40), 3, "=a"), Keyframe(4, None, 3, "=a")]
    assert read_keyframes(saved(tmp_path, keyframes_csv(keys)), VIDEO) == keys


def test_a_turned_cvat_box_is_enclosed(tmp_path):
    box = '<box frame="0" outside="0" xtl="10" ytl="20" xbr="50" ybr="40" rotation="90"/>'
    [row] = read_track(saved(tmp_path, f'<annotations><track id="0">{box}</track></annotations>'))
    assert row.box == pytest.approx((20, 10, 20, 40))


def test_json_lines_gathered_into_an_array_read_too(tmp_path):
    path = write(tmp_path / "a", "jsonl", written := track_of(["ttlltaattt"], {1: "a"}))
    records = list(map(json.loads, path.read_text().splitlines()))
    assert read_track(saved(tmp_path, json.dumps(records, indent=2))) == written


def test_a_file_never_rounds_a_tracker_s_confidence_up_to_a_person_s(tmp_path):
    for format in ("csv", "jsonl", "mot", "coco"):
        path = write(tmp_path / "a", format, [Row(0, 0, 1, 1, 1, 9, 9, 0.9999, False)])
        assert read_track(path)[0].confidence == 0.999


@pytest.mark.parametrize("format", ["cvat", "coco", "mlt"])
def test_a_track_for_another_size_or_length_is_refused(tmp_path, format):
    path = write(tmp_path / "a", format, track_of(["t" * 10], {1: ""}))
    with pytest.raises(KeepsightError, match="640x480, but the video is 320x480"):
        read_track(path, SimpleNamespace(**vars(VIDEO) | {"width": 320}))
    short = {"count": lambda: 5, "times": lambda: np.arange(5) / 25}
    with pytest.raises(KeepsightError, match=r"reaches frame 9, but the video has frames 0 to 4"):
        read_track(path, SimpleNamespace(**vars(VIDEO) | short))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,-1,11,21,30,40,0.9,-1,-1,-1", "detections, not tracks"),
        ("0,1,11,21,30,40,0.9,-1,-1,-1", "line 1: frame must be a whole number from 1"),
        ("1,1,11,21,30,40,1\n2000000000,1,11,21,30,40,1", "limit of 5,000,000"),
        ("frame,x,y,w,h,absent\n0,1,1,9,9,0\n0,,,,,1", "line 3: .* both boxed and marked absent"),
        ("frame,x,y,w,h,absent\n0,,,,,1", "object 1 has no box"),
        ("frame,x,y,w,h,absent\n0,1,1,9,9,maybe", "line 2: absent must be"),
        ('{"frame":0,"x":1,"y":1,"w":9,"h":9}\n\n{"frame":1,"x":1', "line 3: Bad JSON"),
        ('{"frame":0,"x":1,"y":1,"w":9}', "line 1: h is empty"),
        ('{"images":[],"annotations":[]}', "lacks 'categories'"),
        ("<annotations><track>", "not well-formed"),
        ('<annotations><image id="0"/></annotations>', "CVAT for video"),
        (
            '<annotations><track id="4"><polygon frame="2"/></track></annotations>',
            "track 4, frame 2: .* polygon",
        ),
        ("\n", "holds no rows"),
        ("1,1,n/a,21,30,40,1,1,1", "line 1: x must be a number, not 'n/a'"),
        ('// mine\n{"frame":0,"x":1,"y":1,"w":9,"h":9}', "line 1: Bad JSON"),
        ("<mlt/>", "no track by Keepsight"),
    ],
)
def test_what_is_no_track_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(KeepsightError, match=message):
        read_track(saved(tmp_path, text))


@pytest.mark.parametrize("format", ["jsonl", "cvat", "coco", "mlt"])
@given(
    place=st.floats(0, 1), cut=st.integers(0, 12), junk=st.sampled_from(["", "-", "null", "1e999", "[]", '"'])
)
def test_a_damaged_file_gives_rows_or_a_message(tmp_path_factory, format, place, cut, junk):
    path = write(tmp_path_factory.getbasetemp() / "damaged", format, track_of(["tlattttttt"], {1: "a"})[:4])
    text = path.read_text()
    path.write_text(text[: (at := int(place * len(text)))] + junk + text[at + cut :])
    try:
        assert all(map(math.isfinite, read_track(path, VIDEO)[0].box))
    except KeepsightError as error:
        assert "damaged" in str(error)


@pytest.mark.parametrize("format", FORMATS)
def test_too_many_keyframes_are_refused_before_they_are_parsed(tmp_path, monkeypatch, format):
    path = write(tmp_path / "a", format, track_of(["t" * 10], {1: ""}))
    monkeypatch.setattr(rows, "MAX_KEYFRAMES", 3)
    monkeypatch.setattr("keepsight.formats.reading.MAX_KEYFRAMES", 3)
    monkeypatch.setattr(markup, "json", None)
    monkeypatch.setattr(markup, "ET", None)
    parsed, records = [], table._records
    monkeypatch.setattr(table, "_records", lambda *all: (parsed.append(1) or one for one in records(*all)))
    with pytest.raises(KeepsightError, match="the limit is 3"):
        read_keyframes(path, VIDEO)
    assert len(parsed) <= 8
