"""Many objects: whether each keeps its id, how a detector's boxes are carried, and what it costs.

    python benchmarks/crowds.py piles street generated detections speed

Each part but the last two sets the objects of one run beside the same objects tracked independently.
"""

import argparse
import os
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import motmetrics
import numpy as np
from crowd_scenes import BOXED, crowd
from side_by_side import PEERS, dataset_path

import keepsight
from keepsight import datasets
from keepsight.box import overlaps
from keepsight.evaluation.tables import Table
from keepsight.evaluation.trackers import make_tracker

# Model-labelled: others around each sequence's own target, in its first frame.
# fmt: off
AROUND = {
    "Football": [(18, 15, 34, 40), (540, 136, 40, 52)],
    "Basketball": [(149, 182, 34, 100), (116, 238, 42, 97), (268, 191, 39, 116), (321, 219, 58, 126),
                   (144, 293, 51, 135), (7, 186, 73, 112)],
    "Subway": [(61, 131, 20, 64), (94, 83, 31, 59), (145, 104, 34, 61), (189, 68, 28, 59),
               (215, 120, 22, 59), (291, 71, 36, 64)],
    "Bolt": [(113, 179, 37, 54), (171, 177, 35, 54), (227, 166, 34, 62), (279, 168, 35, 58),
             (388, 166, 37, 54), (436, 163, 41, 50), (486, 163, 43, 52)],
}
# fmt: on
MODES = {"together": False, "independent": True}
STREET = "train/mot15-ADL-Rundle-6"
ON_TARGET = 0.5
STRAY_FRAMES = 5  # on someone else, for an object that has left to count as found on a stranger
DETECT_EVERY = 10


def follow(images, truth, tracker, independent):
    """Start each object on its first true box. Gives (objects, frames, 4) boxes, and where it said lost."""
    group = keepsight.MultiTracker(tracker, threads=1, independent=independent)
    boxes, lost = np.full(truth.shape, np.nan), np.ones(truth.shape[:2], bool)
    starts, places = np.isfinite(truth[:, :, 0]).argmax(1), {}
    for index, image in enumerate(images):
        group.update(image)
        for place in np.flatnonzero(starts == index):
            places[group.add(image, truth[place, index])] = place
        for id, estimate in group.status.items():
            boxes[places[id], index], lost[places[id], index] = estimate.box, estimate.lost
    return boxes, lost


def unflagged(boxes, lost):
    return np.where(lost[:, :, None], np.nan, boxes)


def shared(boxes):
    """The percentage of frames in which two boxes are on one target."""
    pairs = overlaps(boxes[:, None], boxes)[np.triu_indices(len(boxes), 1)]
    return 100 * (pairs > ON_TARGET).any(0).mean()


def clear_mot(truth, boxes):
    """MOTA, IDF1 and recall in percent, and id switches."""
    events = motmetrics.MOTAccumulator(auto_id=True)
    for true, given in zip(truth.swapaxes(0, 1), boxes.swapaxes(0, 1), strict=True):
        rows, columns = (np.flatnonzero(np.isfinite(part[:, 0])) for part in (true, given))
        iou = overlaps(true[rows, None], given[columns])
        events.update(rows, columns, np.where(iou >= ON_TARGET, 1 - iou, np.nan))
    names = ["mota", "idf1", "recall", "num_switches"]
    return motmetrics.metrics.create().compute(events, metrics=names).to_numpy()[0] * (100, 100, 100, 1)


def strays(truth, boxes):
    """Of the objects that leave for good, how many are then found on another, and how many there are."""
    ends = truth.shape[1] - np.isfinite(truth[: len(boxes), ::-1, 0]).argmax(1)
    leavers = np.flatnonzero(ends < truth.shape[1])
    frames = [(overlaps(truth[:, ends[i] :], boxes[i, ends[i] :]) > ON_TARGET).any(0).sum() for i in leavers]
    return sum(count >= STRAY_FRAMES for count in frames), len(leavers)


def piles(tracker):
    rows = []
    for sequence in datasets.load(dataset_path("otb")):
        if others := AROUND.get(sequence.name):
            truth = np.full((len(others) + 1, len(sequence.truth), 4), np.nan)
            truth[0], truth[1:, 0] = sequence.truth, others
            for mode, independent in MODES.items():
                boxes, lost = follow(sequence.frames(), truth, tracker, independent)
                auc = 100 * (overlaps(boxes[0], truth[0])[:, None] > np.linspace(0, 1, 21)).mean()
                rows.append([sequence.name, mode, shared(unflagged(boxes, lost)), auc, 100 * lost[0].mean()])
    rows += [["Mean", mode, *np.mean([row[2:] for row in rows if row[1] == mode], 0)] for mode in MODES]
    return Table(["Sequence", "Objects", "Frames with a shared target", "First object's AUC", "Lost"], rows)


def identities(scenes, tracker):
    """`scenes` gives a function that gives images, their truth, and how many of the objects are boxed."""
    results = {mode: [] for mode in MODES}
    for images, truth, boxed in scenes:
        for mode, independent in MODES.items():
            boxes = unflagged(*follow(images(), truth[:boxed], tracker, independent))
            results[mode].append([shared(boxes), *clear_mot(truth[:boxed], boxes), *strays(truth, boxes)])
    rows = [[mode, *np.mean(own, 0)[:4], *np.sum(own, 0)[4:].astype(int)] for mode, own in results.items()]
    names = ["Frames with a shared target", "MOTA", "IDF1", "Recall", "Id switches", "Found on strangers"]
    return Table(["Objects", *names, "Of those who leave"], rows)


def _street():
    people = list(datasets.load(dataset_path(STREET)))
    return people[0].frames, np.array([person.truth for person in people]), len(people)


def street(tracker):
    return identities([_street()], tracker)


def generated(tracker):
    sequences = list(datasets.load(dataset_path("val")))
    scenes = (
        crowd(actor, sequences[(i + 13) % len(sequences)]) for i, actor in enumerate(sequences) if i % 2
    )
    return identities(((images.__iter__, truth, BOXED) for images, truth in scenes), tracker)


def detections(tracker):
    """The true boxes of every tenth frame stand in for a detector."""
    images, truth, _ = _street()
    found = [
        None if index % DETECT_EVERY else boxes[np.isfinite(boxes[:, 0])]
        for index, boxes in enumerate(truth.swapaxes(0, 1))
    ]
    group = keepsight.DetectionTracker(tracker, threads=1)
    updates = (group.update(image, boxes) for image, boxes in zip(images(), found, strict=True))
    runs = {
        "Keepsight": [{id: one.box for id, one in status.items() if not one.lost} for status in updates],
        "Holding the last detections": list(_held(found)),
    }
    for kept in (0, 1, 3):
        runs[f"ByteTrack, showing tracks missed up to {kept} times"] = list(_bytetrack(found, kept))
    rows = []
    for name, frames in runs.items():
        ids = sorted(set().union(*frames))
        boxes = np.array([[frame.get(id, [np.nan] * 4) for frame in frames] for id in ids])
        rows.append([name, *clear_mot(truth, boxes)])
    return Table(["Between detections", "MOTA", "IDF1", "Recall", "Id switches"], rows)


def _held(found):
    """Each detection takes the id of the earlier one that it overlaps most."""
    held, last = {}, 0
    for boxes in found:
        if boxes is not None:
            earlier, held = held, {}
            for box in boxes:
                iou, id = max(((overlaps(box, old), id) for id, old in earlier.items()), default=(0, 0))
                if iou <= 0.1:
                    id = last = last + 1
                held[id] = box
                earlier.pop(id, None)
        yield dict(held)


def _bytetrack(found, kept):
    """It steps on every frame, so that its Kalman filters give the boxes between detections."""
    import supervision
    import trackers

    peer = trackers.ByteTrackTracker(lost_track_buffer=4 * DETECT_EVERY, minimum_consecutive_frames=0)
    ids = {}
    for boxes in found:
        corners = (
            np.zeros((0, 4)) if boxes is None else np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
        )
        # Without its own id yet, a new track would be dropped on the next frame.
        peer.update(supervision.Detections(corners))
        for track in peer.tracks:
            track.tracker_id = ids.setdefault(track, len(ids))
        shown = (track for track in peer.tracks if track.time_since_update < (kept + 1) * DETECT_EVERY)
        states = {ids[track]: track.get_state_bbox() for track in shown}
        yield {id: (*box[:2], *(box[2:] - box[:2])) for id, box in states.items()}


def speed(tracker):
    """Ten real targets' footage, side by side, and that ten times over, so that each object has the same
    work whatever their number. One object's figure is the mean of the ten, each alone."""
    cores, tiles = os.process_cpu_count(), list(_tiles())
    rows = []
    for count in (1, 10, 100):
        groups = [[tile] for tile in tiles] if count == 1 else [tiles * (count // 10)]
        ours = theirs = 0
        for group in groups:
            images, boxes = _mosaic(group)
            ours += _timed(_our_updates(images[0], boxes, tracker), images) / len(groups)
            if count < 100:
                with ThreadPoolExecutor(cores) as pool:
                    theirs += _timed(_nano_updates(images[0], boxes, pool), images) / len(groups)
        rows.append([count, 1000 * ours, 1000 * theirs or None, f"{theirs / ours:.2f}" if theirs else None])
    return Table([f"Objects, on {cores} cores", "ms a frame", "NanoTracks' ms", "Speed ratio"], rows)


TILE, TILE_FRAMES = 192, 40


def _tiles():
    from PIL import Image

    for sequence in list(datasets.load(dataset_path("otb")))[::4]:
        x, y, w, h = sequence.truth[0]
        span = 5 * np.sqrt(w * h)
        left, top, zoom = x + (w - span) / 2, y + (h - span) / 2, TILE / span
        pictures = map(Image.fromarray, islice(sequence.frames(), TILE_FRAMES))
        images = [one.crop((left, top, left + span, top + span)).resize((TILE, TILE)) for one in pictures]
        yield np.stack(images), zoom * np.array([x - left, y - top, w, h])


def _mosaic(tiles):
    rows = [np.concatenate([images for images, _ in tiles[i : i + 10]], 2) for i in range(0, len(tiles), 10)]
    boxes = [box + TILE * np.array([i % 10, i // 10, 0, 0]) for i, (_, box) in enumerate(tiles)]
    return np.concatenate(rows, 1), boxes


def _our_updates(first, boxes, tracker):
    group = keepsight.MultiTracker(tracker)
    for box in boxes:
        group.add(first, box)
    return group.update


def _nano_updates(first, boxes, pool):
    peers = [make_tracker(PEERS["opencv-nano"]) for _ in boxes]
    for peer, box in zip(peers, boxes, strict=True):
        peer.init(first, box)
    return lambda image: list(pool.map(lambda peer: peer.update(image), peers))


def _timed(update, images):
    """Seconds a frame, after a few in which sessions are made."""
    for image in images[1:6]:
        update(image)
    began = time.perf_counter()
    for image in images[6:]:
        update(image)
    return (time.perf_counter() - began) / len(images[6:])


PARTS = {part.__name__: part for part in (piles, street, generated, detections, speed)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--tracker", default="default")
    arguments = parser.parse_args()
    for name in arguments.parts:
        print(PARTS[name](arguments.tracker).markdown(), end="\n\n", flush=True)
