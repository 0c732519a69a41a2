"""A detector's boxes, carried between its runs."""

import numpy as np
import pytest
from blobs import SIDE, blob_video, exposed, ground, nearest_tracker

import keepsight
from keepsight import KeepsightError
from keepsight.box import overlap
from keepsight.cli import app
from keepsight.formats.reading import read_track
from keepsight.hiding import find_cover
from keepsight.video import open_source


def run(paths, hidden=(), undetected=(), every=5):
    """Each path has a square's corner, or None, for each frame. No square is drawn in `hidden` frames."""
    tracker, results = keepsight.DetectionTracker(nearest_tracker(), threads=1), []
    for frame, places in enumerate(zip(*paths, strict=True)):
        image, boxes = ground(0).copy(), [(*place, SIDE, SIDE) for place in places if place]
        for x, y, w, h in [] if frame in hidden else boxes:
            image[y : y + h, x : x + w] = 255
        results.append(tracker.update(image, None if frame % every else [] if frame in undetected else boxes))
    return results


def on(estimate, place):
    return not estimate.lost and overlap(estimate.box, (*place, SIDE, SIDE)) > 0.7


def test_objects_start_keep_their_ids_and_end():
    leaver = [(20 + 4 * t, 30) if t < 12 else None for t in range(60)]
    comer = [(280 - 4 * t, 120) if t >= 8 else None for t in range(60)]
    results = run([leaver, comer])
    assert all(on(results[t][1], leaver[t]) for t in range(12))
    assert all(on(results[t][2], comer[t]) for t in range(10, 60))
    assert results[15][1].lost and list(results[-1]) == [2]
    assert 0.99 < results[10][2].confidence < 1


def test_an_object_takes_the_detection_of_its_own_size():
    tracker, image = keepsight.DetectionTracker(nearest_tracker(), threads=1), ground(0).copy()
    image[60 : 60 + SIDE, 100 : 100 + SIDE] = 255
    tracker.update(image, [(100, 60, SIDE, SIDE)])
    moved, larger = (100 + 0.55 * SIDE, 60, SIDE, SIDE), (100, 60, SIDE, 2.5 * SIDE)
    assert tracker.update(image, [larger, moved])[1].box == pytest.approx(moved)


def test_the_detections_trend_carries_a_hidden_object():
    path = [(20 + 4 * t, 30) for t in range(50)]
    results = run([path], hidden=range(32, 44))
    assert all(on(results[t][1], path[t]) for t in range(50))


def test_the_tracker_carries_an_object_that_no_trend_fits():
    path = [(100 + round(30 * np.sin(t / 3)), 60) for t in range(60)]
    results = run([path])
    assert np.mean([on(result[1], place) for result, place in zip(results, path, strict=True)]) > 0.9


def test_a_missed_detection_is_bridged_and_a_false_one_ends():
    path = [(50, 50)] * 60
    assert all(on(result[1], path[0]) for result in run([path], undetected=range(10, 25)))
    assert run([path], undetected=range(1, 60))[-1] == {}


def test_a_bad_detection_changes_nothing():
    tracker = keepsight.DetectionTracker(nearest_tracker())
    with pytest.raises(KeepsightError, match="wholly outside"):
        tracker.update(ground(0), [(10, 10, 20, 20), (900, 10, 20, 20)])
    assert tracker.update(ground(0)) == {}


LEAVER = [(250 + 4 * t, 30) if t < 18 else None for t in range(40)]
COMER = [(-12 + 4 * (t - 6), 120) if t >= 6 else None for t in range(40)]


@pytest.fixture
def street(tmp_path):
    """A video, and its detections in every tenth frame."""
    lines = [
        f"{t + 1},-1,{path[t][0] + 1},{path[t][1] + 1},{SIDE},{SIDE},0.9,-1,-1,-1\n"
        for t in range(0, 40, 10)
        for path in (LEAVER, COMER)
        if path[t]
    ]
    (tmp_path / "det.txt").write_text("".join(lines))
    return blob_video(tmp_path / "a.mp4", LEAVER, COMER), tmp_path / "det.txt"


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.xml", "a.mlt"])
def test_the_command_saves_objects_that_were_not_known_beforehand(street, tmp_path, name):
    video, detections = map(str, street)
    assert (
        app.run(["track", video, "--detections", detections, "--label", "=tile", "-o", str(tmp_path / name)])
        == 0
    )
    rows = [row for row in read_track(tmp_path / name, open_source(video)) if row.frame == 10]
    assert [(row.label, row.box[:2]) for row in rows] == [("=tile", LEAVER[10]), ("=tile", COMER[10])]


def test_hiding_covers_a_detected_object_from_its_entry_to_its_exit(street):
    video, detections = street
    rows = list(keepsight.track(video, detections=detections, tracker=nearest_tracker()))
    assert min(row.frame for row in rows if row.id == 2) == 10
    cover = find_cover(video, rows, tracker=nearest_tracker())
    assert exposed(cover, COMER) == exposed(cover, LEAVER) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--box", "1,1,20,20"], "start their own objects"),
        (["--min-score", "0.95"], "No detection is left"),
        (["--format", "otb"], "every object in every frame"),
        (["--label", "a", "--label", "b"], "one label"),
    ],
)
def test_what_cannot_go_with_detections_is_refused(street, capsys, options, message):
    assert app.run(["track", str(street[0]), "--detections", str(street[1]), *options]) == 2
    assert message in capsys.readouterr().err
