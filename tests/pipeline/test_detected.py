"""A detector's boxes, carried between its runs."""

import numpy as np
import pytest
from blobs import SIDE, ground, nearest_tracker

import keepsight
from keepsight import KeepsightError
from keepsight.box import overlap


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
