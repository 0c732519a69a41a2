"""Generated videos of white squares over a textured ground, and a tracker that cannot tell them apart."""

from types import SimpleNamespace

import numpy as np
from footage import write_video
from PIL import Image
from scipy import ndimage

from keepsight.box import Box, overlaps
from keepsight.core.policies import FixedPolicy
from keepsight.core.tracking import Engine, Estimate, Tracker
from keepsight.formats.rows import Row

WIDTH, HEIGHT, SIDE = 320, 192, 16


def ground(seed):
    random = np.random.default_rng(seed)
    layers = (Image.fromarray(random.integers(20, 170, shape, np.uint8)) for shape in ((3, 5), (24, 40)))
    return np.asarray(Image.blend(*(layer.resize((WIDTH, HEIGHT)) for layer in layers), 0.5).convert("RGB"))


def blob_video(path, *paths, still=False, cut=None):
    """Each path has a square's left and top, or None, for each frame. The ground scrolls unless `still`."""
    grounds, images = (ground(0), 190 - ground(0)), []
    for frame, places in enumerate(zip(*paths, strict=True)):
        image = np.roll(grounds[cut is not None and frame >= cut], 0 if still else 3 * frame, 1)
        for x, y in filter(None, places):
            image[max(y, 0) : max(y + SIDE, 0), max(x, 0) : max(x + SIDE, 0)] = 255
        images.append(image)
    return write_video(path, images)


def rows_of(path, confidence=0.9, first=0, id=1):
    """A track along `path` that begins with a keyframe, and is lost where the path has None."""
    rows = []
    for frame, place in enumerate(path, first):
        box = (*place, SIDE, SIDE) if place else rows[-1].box
        rows.append(Row(frame, frame / 25, id, *box, confidence * bool(place) if rows else 1.0, not place))
    return rows


def disc(x, y, side=SIDE):
    """The mask of a disc with that left and top."""
    rows, columns = np.ogrid[:HEIGHT, :WIDTH]
    return np.hypot(columns + 0.5 - x - side / 2, rows + 0.5 - y - side / 2) <= side / 2


def covered(cover, frame):
    pixels = np.zeros((HEIGHT, WIDTH), bool)
    for region in cover.regions(frame):
        for left, top, right, bottom in np.maximum(region.windows(), 0).round().astype(int):
            pixels[top:bottom, left:right] = True
    return pixels


def exposed(cover, path):
    """The frames in which any of the square is uncovered."""
    return [
        frame
        for frame, place in enumerate(path)
        if place
        and not covered(cover, frame)[tuple(slice(max(at, 0), max(at + SIDE, 0)) for at in place[::-1])].all()
    ]


class _NearestEngine(Engine):
    action_count, state_shape = 1, (1,)

    def __init__(self, radius):
        self.radius = radius

    def start(self, frame, box):
        self.box = box

    def observe(self, frame):
        frame.prepare(0, 0, frame.width, frame.height)
        found = ndimage.find_objects(ndimage.label(frame.pixels[..., 1] > 220)[0])
        boxes = [Box(x.start, y.start, x.stop - x.start, y.stop - y.start) for y, x in found]
        return SimpleNamespace(state=np.zeros(1), boxes=boxes)

    def apply(self, seen, action):
        distances = [np.hypot(*np.subtract(box.centre, self.box.centre)) for box in seen.boxes]
        if min(distances, default=np.inf) >= self.radius:
            return Estimate(self.box, 0.0, True)
        self.box = seen.boxes[np.argmin(distances)]
        return Estimate(self.box, 0.9, False)


class _ShunningEngine(_NearestEngine):
    def observe(self, frame):
        seen = super().observe(frame)
        seen.boxes = [box for box in seen.boxes if not (overlaps(self.neighbours, box) > 0.5).any()]
        return seen


def shunning_tracker(radius):
    """Like `nearest_tracker`, but it keeps off its neighbours' squares."""
    return Tracker(_ShunningEngine(radius), FixedPolicy(0))


def nearest_tracker(radius=12):
    """Moves to the nearest square within `radius`, and is lost without one."""
    return Tracker(_NearestEngine(radius), FixedPolicy(0))
