import json

import pytest
from footage import UNEVEN, numbered_video, spot_box, spot_tracker
from hypothesis import given
from hypothesis import strategies as st

import keepsight
from keepsight import KeepsightError, Tracker
from keepsight.pipeline import save

COUNT = 30


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return numbered_video(tmp_path_factory.mktemp("clip") / "a.mp4", COUNT, times=UNEVEN)


def spot(clip, *box, **options):
    return keepsight.track(clip, *box, tracker=spot_tracker(), threads=1, **options)


@given(
    marks=st.dictionaries(st.tuples(st.integers(0, COUNT - 1), st.integers(1, 2)), st.booleans(), max_size=6),
    backward=st.booleans(),
    end=st.sampled_from([None, 20]),
)
def test_a_mark_lasts_until_the_next_box(clip, marks, backward, end):
    marks |= {(12, 1): False, (25, 2): False}
    keys = [(frame, None if absent else spot_box(frame), id) for (frame, id), absent in marks.items()]
    expected = []
    for frame in range(end + 1 if end else COUNT):
        for id in (1, 2):
            own = [(at, absent) for (at, owner), absent in sorted(marks.items()) if owner == id]
            own = [(at, absent) for at, absent in own if at <= (end or COUNT)]
            if before := [absent for at, absent in own if at <= frame]:
                expected.append((frame, id, before[-1], before[-1]))
            elif backward and own:
                expected.append((frame, id, own[0][1], False))
    rows = list(spot(clip, keyframes=keys, backward=backward, end=end, independent=True))
    assert [(row.frame, row.id, row.lost, row.absent) for row in rows] == expected
    for row in rows:
        assert row.time == pytest.approx(UNEVEN[row.frame])
        assert row.confidence == 0 if row.lost else row.box == pytest.approx(spot_box(row.frame), abs=0.5)


def test_nothing_is_tracked_in_an_absence_which_holds_the_last_box(clip, monkeypatch):
    updates, update = [], Tracker.updating
    monkeypatch.setattr(Tracker, "updating", lambda *arguments: updates.append(1) or update(*arguments))
    rows = list(spot(clip, spot_box(0), keyframes={5: None, 28: spot_box(28)}))
    assert len(updates) == 4 + 1
    assert {row.box for row in rows[5:28]} == {rows[4].box}


def test_files_show_absence_only_where_there_is_some_and_keep_it_as_keyframes(clip, tmp_path):
    (tmp_path / "keys.csv").write_text("frame,x,y,w,h,absent\n2,,,,,1\n4,14,40,20,20,\n28,,,,,1\n")
    options = {"keyframes": tmp_path / "keys.csv", "labels": ["ball"]}
    rows = list(spot(clip, spot_box(0), **options))
    save(spot(clip, spot_box(0), end=1, **options), tmp_path / "short.csv")
    assert (tmp_path / "short.csv").read_text().split()[0].endswith("lost,label")
    for name in ("t.csv", "t.jsonl"):
        save(spot(clip, spot_box(0), **options), tmp_path / name)
    lines = (tmp_path / "t.csv").read_text().split()
    assert lines[0].endswith(",lost,label,absent")
    assert lines[2].endswith(",0,ball,0") and lines[3].endswith(",0.000,1,ball,1")
    records = map(json.loads, (tmp_path / "t.jsonl").read_text().splitlines())
    assert [(one["lost"], one.get("absent")) for one in records][1:3] == [(False, None), (True, True)]
    for keyframes in (tmp_path / "t.csv", tmp_path / "t.jsonl", rows):
        assert [row.frame for row in spot(clip, keyframes=keyframes) if row.absent] == [2, 3, 28, 29]


@pytest.mark.parametrize(
    ("keyframes", "message"),
    [([(0, None)], "both boxed and marked absent in frame 0"), ([(3, None, 2)], "Object 2 .* has no box")],
)
def test_marks_that_make_no_sense_are_refused(clip, keyframes, message):
    with pytest.raises(KeepsightError, match=message):
        spot(clip, spot_box(0), keyframes=keyframes)
