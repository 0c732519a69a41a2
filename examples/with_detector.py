"""Run a slow detector now and then, and let Keepsight carry its boxes through the frames between."""

import keepsight
from keepsight.video import open_source


def follow(video, detect, every=15):
    """`detect(image)` gives x, y, w, h boxes. Yields each frame's number and its {id: Estimate}."""
    tracker = keepsight.DetectionTracker()
    for picture in open_source(video):
        detections = detect(picture.image) if picture.index % every == 0 else None
        yield picture.index, tracker.update(picture.image, detections)
