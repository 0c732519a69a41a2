"""Generated crowds: copies of one real target, in other colours, that cross, leave and return."""

import zlib
from itertools import islice

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from keepsight.box import Box

SIZE, FRAMES, POSES = (640, 360), 160, 60
BOXED, STRANGERS = 6, 2  # the strangers come later, and nobody boxes them
SIDE = 44
TINT = 0.22  # the spread of each colour's logarithm, from one copy to another


def crowd(actor, stage, seed=0):
    """BGR images, and (objects, frames, 4) true boxes with the strangers last; NaN where under half shows.

    `actor` and `stage` are sequences: one gives the target, and the other the background.
    """
    random = np.random.default_rng([seed, zlib.crc32(actor.name.encode())])
    shown = (pair for pair in zip(actor.frames(), actor.truth, strict=True) if pair[1][2] >= 4)
    poses = [_cut(*pair) for pair in islice(shown, POSES)]
    grounds = [Image.fromarray(image).resize(SIZE) for image in islice(stage.frames(), POSES)]
    count = BOXED + STRANGERS
    paths = [_path(random, index) for index in range(count)]
    tints, phases = np.exp(random.normal(0, TINT, (count, 3))), random.integers(2 * POSES, size=count)
    images, truth = [], np.full((count, FRAMES, 4), np.nan)
    for time in range(FRAMES):
        picture, owners = _looped(grounds, time).copy(), Image.new("L", SIZE, 255)
        areas = []
        for index in range(count):
            pose, mask = _looped(poses, time + phases[index])
            corner = tuple(np.rint(paths[index][time] - np.divide(mask.size, 2)).astype(int).tolist())
            picture.paste(Image.fromarray((pose * tints[index]).clip(0, 255).astype(np.uint8)), corner, mask)
            solid = mask.point(lambda level: 255 * (level > 127))
            owners.paste(index, corner, solid)
            areas.append(np.count_nonzero(solid))
            truth[index, time] = Box.from_centre(*paths[index][time], *np.divide(mask.size, 1.2))
        truth[np.divide(owners.histogram()[:count], areas) < 0.5, time] = np.nan
        images.append(np.asarray(picture))
    return images, truth


def _cut(image, box):
    box = Box(*box)
    x, y, w, h = Box.from_centre(*box.centre, 1.2 * box.w, 1.2 * box.h)
    size = round(w * SIDE / box.side), round(h * SIDE / box.side)
    mask = Image.new("L", size)
    ImageDraw.Draw(mask).rounded_rectangle((2, 2, size[0] - 3, size[1] - 3), min(size) / 3, 255)
    pose = Image.fromarray(image).crop((x, y, x + w, y + h)).resize(size)
    return np.asarray(pose), mask.filter(ImageFilter.GaussianBlur(1.5))


def _path(random, index):
    """Straight legs between waypoints. A third stay, a third leave and return, and a third leave for good."""
    inside = random.uniform(0.2, 0.8, (5, 2))
    outside = np.array([random.choice((-0.15, 1.15)), random.uniform(0.2, 0.8)])
    inside[0] = (index % 3 + 1) / 4, (index // 3 + 1) / 3
    away = [0, 1] if index >= BOXED else ([], [2], [2, 3, 4])[index % 3]
    inside[away] = outside
    times = [0, 35, 80, 130, FRAMES] if index < BOXED else [0, 70, 115, 140, FRAMES]
    return np.column_stack([np.interp(np.arange(FRAMES), times, along) for along in (inside * SIZE).T])


def _looped(items, time):
    span = len(items) - 1
    return items[span - abs(time % (2 * span) - span)]
