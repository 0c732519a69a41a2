import itertools
import multiprocessing
import os
import pickle
import threading
import tracemalloc

import numpy as np
import pytest
from footage import numbered_video, spot_box, spot_tracker
from hypothesis import given
from hypothesis import strategies as st

import keepsight
from keepsight import EndedEarlyError, KeepsightError
from keepsight.demo import Scene
from keepsight.pipeline import multi, save
from keepsight.video import open_source
from keepsight.video.file import VideoFile

FIVE = [(27, 91, 23, 31), (100, 80, 40, 30), (200, 30, 50, 40), (230, 120, 30, 30), (60, 20, 60, 40)]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return numbered_video(tmp_path_factory.mktemp("clip") / "a.mp4", 100, hidden=range(70, 75))


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    path = tmp_path_factory.mktemp("scene") / "a.mp4"
    Scene(320, 180, 40).save(path)
    return path


def spot(clip, *box, **options):
    return keepsight.track(clip, *box, tracker=spot_tracker(), **options)


def test_five_boxes_equal_five_single_runs_from_one_decode(scene, monkeypatch):
    singles = [[row[3:] for row in keepsight.track(scene, box, threads=1)] for box in FIVE]
    passes, frames = [], VideoFile.frames
    monkeypatch.setattr(VideoFile, "frames", lambda *arguments: passes.append(1) or frames(*arguments))
    rows = list(keepsight.track(scene, boxes=FIVE, threads=3, independent=True))
    assert [[row[3:] for row in rows if row.id == id] for id in range(1, 6)] == singles
    assert len(passes) == 1


def test_objects_that_keep_apart_get_the_tracks_of_single_runs(scene):
    boxes = [FIVE[0], (250, 15, 40, 30), (270, 130, 30, 30)]
    rows = list(keepsight.track(scene, boxes=boxes, end=12, threads=1))
    for id, box in enumerate(boxes, 1):
        assert [row[3:] for row in rows if row.id == id] == [
            row[3:] for row in keepsight.track(scene, box, end=12)
        ]


def test_removing_correcting_and_pickling_leave_the_other_objects_unchanged(scene):
    images = [picture.image for picture in open_source(scene).frames(0, 12)]
    group, alone, fresh = keepsight.MultiTracker(threads=2), keepsight.create(), keepsight.create()
    assert [group.add(images[0], box) for box in FIVE[:3]] == [1, 2, 3]
    alone.init(images[0], FIVE[0])
    for index, image in enumerate(images[1:], 1):
        estimates = group.update(image)
        assert estimates[1] == alone.update(image) and estimates == group.status
        if index == 4:
            group.remove(2)
            group.correct(3, image, FIVE[3])
            fresh.init(image, FIVE[3])
            group = pickle.loads(pickle.dumps(group))
        elif index > 4:
            assert list(estimates) == [1, 3] and estimates[3] == fresh.update(image)
    assert group.add(images[-1], FIVE[1]) == 4


def test_a_group_refuses_bad_calls_and_stays_usable(monkeypatch):
    image, group = np.full((50, 60, 3), 255, np.uint8), keepsight.MultiTracker(spot_tracker())
    assert group.update(image) == {}
    group.add(image, (1, 1, 9, 9))
    monkeypatch.setattr(multi, "MAX_OBJECTS", 1)
    for call, message in [
        (lambda: group.remove(7), r"no object 7. The ids are \[1\]"),
        (lambda: group.correct(1, image, (1, 1, 0, 9)), "positive"),
        (lambda: group.update(image[:40]), "60x50 to 60x40"),
        (lambda: group.add(image, (1, 1, 9, 9)), "limit is 1"),
    ]:
        with pytest.raises(KeepsightError, match=message):
            call()
    assert group.update(image)[1].box.centre == (30, 25)


def test_backward_is_the_tracker_run_on_reversed_frames(scene):
    images = [picture.image for picture in open_source(scene)]
    tracker = keepsight.create()
    tracker.init(images[15], FIVE[1])
    expected = [tracker.update(image).box for image in images[14::-1]][::-1]
    rows = list(keepsight.track(scene, FIVE[1], start=15, end=20, backward=True))
    assert [row.box for row in rows[:16]] == [*expected, FIVE[1]]
    assert [row.frame for row in rows] == list(range(21))


@given(
    places=st.sets(st.tuples(st.integers(0, 69), st.integers(1, 3)), min_size=1, max_size=6),
    backward=st.booleans(),
    threads=st.sampled_from([1, 2]),
)
def test_any_keyframes_give_each_row_once_and_in_order(clip, places, backward, threads):
    keys = [(frame, spot_box(frame), id) for frame, id in places]
    rows = list(spot(clip, keyframes=keys, backward=backward, end=79, threads=threads, independent=True))
    firsts = {id: 0 if backward else frame for frame, id in sorted(places, reverse=True)}
    assert [(row.frame, row.id) for row in rows] == sorted(
        (frame, id) for id, first in firsts.items() for frame in range(first, 80)
    )
    for row in rows:
        assert row.lost == (70 <= row.frame < 75) and row.time == pytest.approx(row.frame / 25)
        assert row.box == pytest.approx(spot_box(69 if row.lost else row.frame), abs=0.5)


@pytest.mark.parametrize(
    ("options", "frames"),
    [
        ({}, range(11)),
        ({"start": 50, "backward": True}, range(40, 50)),
        ({"keyframes": [(5, spot_box(5))]}, range(10)),
        ({"keyframes": [(50, spot_box(50))]}, range(40, 50)),
    ],
)
def test_a_stopped_run_first_gives_the_rows_that_it_has(clip, options, frames):
    run, rows = spot(clip, spot_box(options.get("start", 0)), **options), []
    run.progress.watchers.append(
        lambda *_: run.progress.done == (16 if frames == range(10) else 11) and run.stop()
    )
    with pytest.raises(EndedEarlyError, match="Interrupted at frame"):
        for row in run:
            rows.append(row.frame)
    assert rows == list(frames)


def test_a_run_is_lazy_and_leaves_no_decoder_behind(clip):
    run = spot(clip, spot_box(0), threads=2)
    assert [row.frame for row in itertools.islice(run, 3)] == [0, 1, 2] and run.progress.done < 4
    readers = [thread for thread in threading.enumerate() if thread.name == "keepsight-decode"]
    del run
    for reader in readers:
        reader.join(30)
    assert readers and not any(reader.is_alive() for reader in readers)


@pytest.mark.parametrize("backward", [False, True])
def test_ten_times_the_frames_take_no_more_memory(tmp_path, backward):
    peaks = []
    for count in (50, 500):
        path, start = numbered_video(tmp_path / "a.mp4", count), (count - 1) * backward
        run = spot(path, spot_box(start), start=start, backward=backward, threads=1)
        tracemalloc.start()
        assert sum(1 for _ in run) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    # One picture is 46 kB.
    assert peaks[1] < peaks[0] + 100_000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"box": None}, "Give a box"),
        ({"box": (500, 1, 9, 9)}, "160x96"),
        ({"start": 100}, "no frame 100.* 0 to 99"),
        ({"start": -1}, "start must be"),
        ({"start": 9, "end": 8}, "before the start"),
        ({"keyframes": [(0, (1, 1, 9, 9))]}, "two boxes in frame 0"),
        ({"keyframes": [5]}, "keyframes must be"),
        ({"keyframes": "missing.csv"}, r"missing\.csv"),
        ({"labels": ["a", "b"]}, "more labels"),
        ({"labels": ["a\nb"]}, "one line"),
        ({"boxes": [(1, 1, 9, 9)] * 500}, "limit is 500"),
        ({"keyframes": [(1, (1, 1, 9, 9))] * 100_001}, "limit is 100,000"),
        ({"fps": 0}, "fps"),
        ({"threads": 0}, "threads"),
    ],
)
def test_bad_input_raises_before_the_first_row(clip, options, message):
    with pytest.raises(KeepsightError, match=message):
        spot(clip, **{"box": spot_box(0), **options})


@pytest.mark.parametrize(
    ("cells", "labels", "objects"),
    [
        (["van", "van"], [], {1: "", 2: "van"}),
        (["van", "dog"], ["dog"], {1: "dog", 2: "van"}),
        (["", ""], ["dog"], {1: "dog"}),
        (["caf\u00e9", "cafe\u0301"], [], {1: "", 2: "caf\u00e9"}),
        (["caf\u00e9", "caf\u00e9"], ["cafe\u0301"], {1: "caf\u00e9"}),
    ],
)
def test_without_ids_each_label_is_an_object_beside_the_boxes(clip, tmp_path, cells, labels, objects):
    lines = (f"{frame},1,1,9,9,{label}\n" for frame, label in enumerate(cells, 1))
    (tmp_path / "keys.csv").write_text("frame,x,y,w,h,label\n" + "".join(lines), "utf-8")
    rows = spot(clip, spot_box(0), keyframes=tmp_path / "keys.csv", labels=labels, end=3)
    assert {row.id: row.label for row in rows} == objects


def test_a_run_that_has_given_its_rows_says_so(clip, tmp_path):
    run = spot(clip, spot_box(0), end=3)
    assert next(run).frame == 0
    with pytest.raises(KeepsightError, match="given rows already"):
        save(run, tmp_path / "t.csv")
    assert [row.frame for row in run] == [1, 2, 3]
    with pytest.raises(KeepsightError, match="only once"):
        list(run)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_after_a_fork_a_group_goes_on_and_a_begun_run_says_that_it_cannot(scene, clip):
    images = [picture.image for picture in open_source(scene).frames(0, 12)]
    group, run = keepsight.MultiTracker(threads=2), spot(clip, spot_box(0), threads=2)
    for box in FIVE[:3]:
        group.add(images[0], box)
    for image in images[1:6]:
        group.update(image)
    next(run)
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def child():
        with pytest.raises(KeepsightError, match="fork"):
            next(run)
        sender.send([group.update(image) for image in images[6:]])

    process = context.Process(target=child, daemon=True)
    process.start()
    try:
        assert receiver.poll(120) and receiver.recv() == [group.update(image) for image in images[6:]]
    finally:
        process.kill()
