import numpy as np
import pytest
from blobs import SIDE, blob_video, nearest_tracker
from hypothesis import given
from hypothesis import strategies as st

import keepsight
from keepsight import EndedEarlyError, Tracker
from keepsight.core.prompts import as_prompt
from keepsight.formats.reading import read_keyframes, read_track
from keepsight.formats.rows import Keyframe
from keepsight.formats.writing import keyframes_csv
from keepsight.pipeline.corrections import REJOIN, correct
from keepsight.pipeline.merge import BOX, CONFIDENCE, LOST
from keepsight.pipeline.plan import plan
from keepsight.video import open_source

COUNT = 200
TRUTH = np.array([[frame / 25, frame, 10, 20, 20, 0.9, 0, 0] for frame in range(COUNT)], float)


def astray(frames, y=100, lost=False, track=TRUTH):
    """With a dip in confidence at each end, as where a tracker slips."""
    track = track.copy()
    track[frames, 2], track[frames, LOST] = y, lost
    track[np.arange(COUNT)[frames][[0, -1]], CONFIDENCE] = 0.3
    return track


def corrected(base, frame, leg=TRUTH, more=()):
    """`leg` is what a tracker would give from the correction, either way."""
    keys = [Keyframe(0, (0, 10, 20, 20)), Keyframe(frame, tuple(leg[frame, BOX]), correction=True), *more]
    tracks = {1: base.copy()}
    flags = correct(
        tracks, plan(keys, False, None), lambda key, way, known: leg[key.frame :: way][: len(known)]
    )
    return tracks[1], np.flatnonzero(flags[1])


@given(st.integers(20, 90), st.integers(1, 80), st.floats(0, 0.99), st.booleans())
def test_a_correction_ends_where_it_rejoins(start, length, share, lost):
    leg = np.add(TRUTH, [0, 0.5, 0, 0, 0, 0, 0, 0])
    base = astray(np.s_[start : start + length], lost=lost)
    track, changed = corrected(base, start + int(share * length), leg)
    assert changed.tolist() == list(range(start - REJOIN, start + length + REJOIN))
    assert np.array_equal(np.delete(track, changed, 0), np.delete(base, changed, 0))
    assert np.abs(track[:, BOX] - TRUTH[:, BOX]).max() <= 0.5 and not track[:, LOST].any()


def test_a_box_that_is_only_loose_is_mended_too():
    base = TRUTH.copy()
    base[92:108, 3] = 36
    assert np.allclose(corrected(base, 100)[0], TRUTH)


def test_a_box_on_a_half_hidden_object_does_not_shrink_the_rest_of_its_track():
    changed = corrected(TRUTH, 100, TRUTH * [1, 1, 1, 0.4, 1, 1, 1, 1])[1]
    assert changed[0] > 70 and changed[-1] < 130


@pytest.mark.parametrize("lost", [False, True])
def test_a_leg_that_slips_on_its_way_back_leaves_the_good_frames_alone(lost):
    track, changed = corrected(astray(np.s_[150:]), 180, astray(np.s_[:155], 60, lost))
    assert changed[0] >= 149 and np.array_equal(track[156:], TRUTH[156:])


def test_a_leg_that_is_lost_gives_way_to_a_later_find_but_not_to_an_earlier_one():
    leg = astray(np.s_[80:], lost=True)
    track, changed = corrected(astray(np.s_[50:100], lost=True), 60, leg)
    assert changed[-1] == 99 and not track[100:, LOST].any()
    stranger = astray(np.s_[50:65], lost=True, track=astray(np.s_[65:]))
    assert corrected(stranger, 60, leg)[1][-1] == COUNT - 1


def test_a_correction_with_no_track_to_correct_starts_one():
    box = (1, 1, 9, 9)
    keys = [
        Keyframe(5, box, correction=True),
        Keyframe(8, box),
        Keyframe(9, None),
        Keyframe(12, box, 1, "", True),
    ]
    assert [(one.start, one.corrections) for one in plan(keys, False, None)] == [
        (n, ()) for n in (5, 8, 9, 12)
    ]
    assert plan(keys, True, None)[0].corrections == (keys[0],)


# The first square leaps aside in frames 40 to 59, further than the tracker looks. The second goes its way.
LEAPING = [(20 + frame, 20 + 60 * (40 <= frame < 60)) for frame in range(100)]
STEADY = [(20 + frame, 150) for frame in range(100)]


def key(path, frame, id=1, correction=False):
    return Keyframe(frame, (*path[frame], SIDE, SIDE), id, correction=correction)


def run(video, *keys, radius=25, **options):
    return keepsight.track(video, keyframes=keys, tracker=nearest_tracker(radius), threads=1, **options)


@pytest.fixture(scope="module")
def leaping(tmp_path_factory):
    return blob_video(tmp_path_factory.mktemp("leap") / "a.mp4", LEAPING, STEADY)


def test_a_run_tracks_only_the_wrong_stretch_again(leaping, monkeypatch):
    keys = [key(LEAPING, 0), key(STEADY, 0, 2)]
    before = list(run(leaping, *keys))
    assert [row.frame for row in before if row.lost] == list(range(40, 60))
    after = list(run(leaping, key(LEAPING, 50, correction=True), *keys))
    assert [row.box[:2] for row in after if row.id == 1] == LEAPING
    assert [(new.id, new.frame) for old, new in zip(before, after, strict=True) if old != new] == [
        (1, frame) for frame in range(40, 60)
    ]

    updates, update = [], Tracker.update
    monkeypatch.setattr(Tracker, "update", lambda *arguments: updates.append(1) or update(*arguments))
    list(run(leaping, *keys, key(STEADY, 50, 2, correction=True)))
    assert len(updates) <= 2 * (REJOIN + 1)


def test_a_stopped_run_with_corrections_gives_the_rows_that_it_has(leaping):
    tracking, rows = run(leaping, key(LEAPING, 0), key(LEAPING, 50, correction=True)), []
    tracking.progress.watchers.append(lambda *_: tracking.progress.done == 103 and tracking.stop())
    with pytest.raises(EndedEarlyError):
        rows += tracking
    assert [row.frame for row in rows] == list(range(100))


def test_a_correction_takes_its_target_back_from_another_object(tmp_path):
    """The second square vanishes beside the first, and in that moment the first is hidden."""
    first = [None if 28 <= frame < 31 else (20 + 2 * frame, 80) for frame in range(80)]
    second = [(82, 20 + frame + 10) if frame < 31 else None for frame in range(80)]
    video = blob_video(tmp_path / "a.mp4", first, second)
    keys = [key(first, 0), key(second, 0, 2)]
    before = list(run(video, *keys))
    owner = next(row.id for row in before if row.frame == 60 and not row.lost)
    after = list(run(video, *keys, key(first, 60, 3 - owner, correction=True)))
    assert {row.id for row in after if row.frame >= 40 and not row.lost} == {3 - owner}
    assert [row for row in after if row.frame < 15] == before[:30]


def test_the_table_keeps_corrections_and_clicks(leaping, tmp_path):
    clicks = as_prompt(320, 192, None, [(25.5, 30), (28, 31)], [(3, 4)])
    keys = [key(LEAPING, 0), key(LEAPING, 50, correction=True), Keyframe(70, clicks), Keyframe(90, None)]
    (tmp_path / "k.csv").write_text(keyframes_csv(keys))
    read = read_keyframes(tmp_path / "k.csv", open_source(leaping))
    assert read == keys and vars(read[2].box) == vars(clicks)
    with pytest.raises(keepsight.KeepsightError, match="clicks in place of boxes"):
        read_track(tmp_path / "k.csv")
    (tmp_path / "k.csv").write_text("frame,x,y,w,h,points\n0,,,,,12 13\n")
    with pytest.raises(keepsight.KeepsightError, match=r"line 2: Points are written as \(x y\)"):
        read_keyframes(tmp_path / "k.csv", open_source(leaping))
