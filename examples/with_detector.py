"""Run a slow detector now and then, and let Keepsight carry its boxes through the frames between."""

import keepsight
from keepsight.box import overlap
from keepsight.video import open_source


def follow(video, detect, every=15):
    """`detect(image)` gives x, y, w, h boxes. Yields each frame's number and its {id: Estimate}."""
    group = keepsight.MultiTracker()
    for picture in open_source(video):
        estimates = group.update(picture.image)
        if picture.index % every == 0:
            for box in detect(picture.image):
                overlaps = {id: overlap(box, estimate.box) for id, estimate in estimates.items()}
                if max(overlaps.values(), default=0) > 0.3:
                    id = max(overlaps, key=overlaps.get)
                    group.correct(id, picture.image, box)
                    del estimates[id]
                else:
                    group.add(picture.image, box)
            # What neither the detector nor the tracker can see has gone.
            for id, estimate in estimates.items():
                if estimate.lost:
                    group.remove(id)
        yield picture.index, group.status
