"""All that training crops are made from: annotated clips, and objects in still pictures."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from PIL import Image

from keepsight.box import Box
from keepsight.training.clips import Clip, Episodes
from keepsight.training.matcher.compositing import Cutout, Pixels
from keepsight.training.matcher.shapes import OVAL, SLAB, blob
from keepsight.training.stills import Still

STILLS_A_CLIP = 25  # as many stills teach about as much as one clip
MOST_STILLS = 0.62  # of the examples; only clips show how things really move
SHOTS_A_CLIP, MOST_FOOTAGE = 10, 0.2  # the same for objects in model-labelled footage


class Corpus:
    def __init__(
        self, clips: Sequence[Clip], stills: Sequence[Still] = (), footage: Sequence[list[Still]] = ()
    ) -> None:
        self.stills, self.footage, self._episodes = stills, footage, Episodes(clips, 0)
        self.counts = {"targets": len(clips), "frames": sum(map(len, clips)), "stills": len(stills)}
        # How many objects the teachers keep depends on the CPU's rounding.
        self.counts["footage"] = bool(footage)
        self.footage_share = min(len(footage) / (len(footage) + SHOTS_A_CLIP * len(clips)), MOST_FOOTAGE)
        self.still_share = min(len(stills) / (len(stills) + STILLS_A_CLIP * len(clips)), MOST_STILLS)
        self.poses = [poses for clip in clips if len(poses := _masked(clip)) >= 2]
        random = np.random.default_rng(0)
        self._shapes = [blob(random) for _ in range(300)] + [OVAL, SLAB] * 50

    def clip(self, random: Generator) -> Clip:
        return self._episodes.pick(random)

    def target(self, random: Generator) -> Still:
        """Any labelled object."""
        if random.random() < self.footage_share / 2:
            return pick(random, pick(random, self.footage))
        if random.random() < self.still_share * 1.3:
            return pick(random, self.stills)
        clip = self.clip(random)
        return moment(clip, int(clip.present[random.integers(len(clip.present))]))

    def neighbour(self, random: Generator, index: int) -> Still:
        """A still near number `index`. Neighbours by name, or in one picture, are often of one kind."""
        return self.stills[(index + pick(random, (-4, -3, -2, -1, 1, 2, 3, 4))) % len(self.stills)]

    def rival(self, random: Generator, target: Still) -> Still:
        """Of a few other objects, the one most like `target` in shape: a person for a person."""
        shape, others = target.box.w / target.box.h, [self.target(random) for _ in range(6)]
        # Frames of one size may well be of the target's own clip.
        return min(
            others,
            key=lambda one: (
                abs(math.log(one.box.w / one.box.h / shape))
                + 9 * (one.pixels.base is target.pixels.base and one.mask is None)
            ),
        )

    def scrap(self, random: Generator) -> Cutout:
        """A random shape cut from a picture."""
        source = self.target(random)
        return Cutout(source.pixels, patch(random, source).box, pick(random, self._shapes))

    def anything(self, random: Generator) -> Cutout:
        return self.scrap(random) if random.random() < 0.35 else cut_out(self.target(random))


def pick[T](random: Generator, items: Sequence[T]) -> T:
    """Far quicker than `Generator.choice`, which makes an array of `items`."""
    return items[int(random.integers(len(items)))]


def moment(clip: Clip, index: int) -> Still:
    return Still(clip.pixels[index], Box(*clip.truth[index].tolist()))


def cut_out(still: Still) -> Cutout:
    """With a soft edge if it has no mask."""
    pixels, box, mask, _ = still
    if mask is None:
        return Cutout(pixels, Box.from_centre(*box.centre, 1.1 * box.w, 1.1 * box.h), OVAL)
    return Cutout(pixels, box, mask)


def patch(random: Generator, still: Still) -> Still:
    """A box with something in it: a part of the object, or the busiest of a few random places."""
    pixels, box, mask, _ = still
    if box.side < 30 or random.random() < 0.35:
        return Still(pixels, busy_place(random, pixels))
    side, stretch = max(min(box.w, box.h) * random.uniform(0.35, 0.8), 14), math.exp(random.normal(0, 0.2))
    down = side / stretch / 2 / box.h if random.random() < 0.35 else random.uniform(0.15, 0.85)
    across = random.uniform(0.3, 0.7)
    if mask is not None and len(solid := np.flatnonzero(mask[min(int(down * len(mask)), len(mask) - 1)])):
        across = solid[len(solid) // 2] / mask.shape[1]
    part = Box.from_centre(box.x + box.w * across, box.y + box.h * down, side * stretch, side / stretch)
    return Still(pixels, part) if mask is None else Still(pixels, part, OVAL, (box, mask))


def busy_place(random: Generator, pixels: Pixels) -> Box:
    (height, width), stretch = pixels.shape[:2], math.exp(random.normal(0, 0.25))
    side = min(math.exp(random.uniform(math.log(30), math.log(80))), min(width, height) / 2)
    w, h = min(side * stretch, width), min(side / stretch, height)
    boxes = [Box(u * (width - w), v * (height - h), w, h) for u, v in random.random((3, 2)).tolist()]
    return max(
        boxes, key=lambda b: pixels[int(b.y) : int(b.y + h) + 1 : 4, int(b.x) : int(b.x + w) + 1 : 4, 1].std()
    )


def _masked(clip: Clip) -> list[Still]:
    """The object in each frame that has a `masks/<frame>.png` beside its footage."""
    poses = {}
    for path in (clip.source.parent / "masks").glob("[0-9]*.png"):
        if path.stem.isdigit() and (index := int(path.stem)) < len(clip):
            pixels = clip.pixels[index]
            with Image.open(path) as image:
                solid = image.convert("L").point(lambda level: 255 * (level > 0))
            mask = solid.resize(pixels.shape[1::-1], Image.Resampling.BOX)
            if (corners := mask.getbbox()) and min(corners[2] - corners[0], corners[3] - corners[1]) >= 10:
                x0, y0, x1, y1 = map(float, corners)
                poses[index] = Still(pixels, Box(x0, y0, x1 - x0, y1 - y0), np.array(mask.crop(corners)))
    return [poses[index] for index in sorted(poses)]
