"""Things to paste into training crops: masked objects, shapes cut from any footage, and their colours."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from keepsight.adaptive.window import FILL
from keepsight.box import Box
from keepsight.core.frames import FloatArray
from keepsight.training.adaptive.paint import Cutout, Matrix
from keepsight.training.clips import Clip, Episodes

_V, _U = np.mgrid[-1:1:40j, -1:1:40j]
_ANGLES = np.linspace(-math.pi, math.pi, 97)
OVAL = np.clip((1 - (np.abs(_U) ** 2.6 + np.abs(_V) ** 2.6)) * 3.5, 0, 1).astype(np.float32)
SLAB = np.clip((1 - np.maximum(np.abs(_U), np.abs(_V))) * 20, 0, 1).astype(np.float32)
PLAIN = np.eye(3, 4)
BLANK = np.full((1, 1, 3), FILL, np.uint8)


class Props:
    def __init__(self, clips: Sequence[Clip], random: np.random.Generator) -> None:
        self.random = random
        self._episodes = Episodes(clips, 0)
        self.objects = [poses for clip in clips if len(poses := _masked(clip)) >= 2]
        self._outlines = [_outline(random) for _ in range(500)]
        self._shapes = [blob(outline) for outline in self._outlines] + [OVAL, SLAB] * 80

    def clip(self) -> Clip:
        return self._episodes.pick(self.random)

    def shape(self) -> FloatArray:
        return self._shapes[self.random.integers(len(self._shapes))]

    def outline(self) -> Matrix:
        return self._outlines[self.random.integers(len(self._outlines))]

    def patch(self, clip: Clip, index: int) -> Box:
        """A box with something in it: a part of the target, or the busiest of a few random places."""
        random = self.random
        pixels, target = clip.pixels[index], clip.box(index)
        height, width = pixels.shape[:2]
        stretch = math.exp(random.normal(0, 0.25))
        if target and target.side > 30 and random.random() < 0.5:
            side = max(min(target.w, target.h) * random.uniform(0.3, 0.8), 14)
            # Often the top: a person's head is the part that people track most.
            down = side / 2 / target.h if random.random() < 0.5 else random.uniform(0.15, 0.85)
            x, y = target.x + target.w * random.uniform(0.3, 0.7), target.y + target.h * down
            return Box.from_centre(x, y, side * stretch, side / stretch)
        side = min(math.exp(random.uniform(math.log(18), math.log(90))), min(width, height) / 2)
        w, h = min(side * stretch, width), min(side / stretch, height)
        boxes = [Box(u * (width - w), v * (height - h), w, h) for u, v in random.random((4, 2)).tolist()]
        return max(
            boxes,
            key=lambda b: pixels[int(b.y) : int(b.y + h) + 1 : 4, int(b.x) : int(b.x + w) + 1 : 4, 1].std(),
        )

    def scenery(self, clip: Clip, size: int) -> NDArray[np.uint8]:
        """Up to `size` pixels a side of other footage than `clip`'s; grey if none turns up."""
        other = self.clip()
        if other.source == clip.source:
            return BLANK
        pixels = other.pixels[self.random.integers(len(other))]
        top, left = (self.random.integers(max(length - size, 1)) for length in pixels.shape[:2])
        return pixels[top : top + size, left : left + size].copy()

    def rival(self, clip: Clip, box: Box) -> Cutout | None:
        """Of a few other targets, the one most like `box` in shape: a person for a person."""
        others = [
            self.target(other) for other in (self.clip() for _ in range(6)) if other.source != clip.source
        ]
        return min(others, key=lambda one: abs(math.log(one.box.w * box.h / one.box.h / box.w)), default=None)

    def scrap(self, clip: Clip | None = None) -> Cutout:
        """A random shape cut from footage."""
        clip = clip or self.clip()
        index = int(self.random.choice(clip.present))
        return Cutout(clip.pixels[index], self.patch(clip, index), self.shape())

    def target(self, clip: Clip) -> Cutout:
        """A clip's target at a random time, with a soft edge in place of a mask."""
        index = int(self.random.choice(clip.present))
        box = Box(*clip.truth[index].tolist())
        return Cutout(clip.pixels[index], Box.from_centre(*box.centre, 1.1 * box.w, 1.1 * box.h), OVAL)

    def anything(self) -> Cutout:
        if self.objects and self.random.random() < 0.4:
            poses = self.objects[self.random.integers(len(self.objects))]
            return poses[self.random.integers(len(poses))]
        return self.scrap() if self.random.random() < 0.7 else self.target(self.clip())

    def lighting(self, strength: float) -> Matrix:
        """A change of brightness, contrast, colour balance and saturation, as a 3×4 colour map."""
        exposure, contrast, saturation, *balance = np.exp(
            self.random.normal(0, strength, 6) * (1, 0.7, 0.8, 0.25, 0.25, 0.25)
        )
        mixing = contrast * (saturation * np.eye(3) + (1 - saturation) / 3)
        return (
            exposure
            * np.array(balance)[:, None]
            * np.column_stack([mixing, np.full(3, 110 * (1 - contrast))])
        )

    def disguise(self) -> Matrix:
        """Colours unlike the present ones, whatever those are: the same thing in other clothes."""
        cast = (
            self.random.uniform(0, 255, 3)
            if self.random.random() < 0.6
            else np.full(3, self.random.choice((0, 255)))
        )
        share = self.random.uniform(0.35, 0.6)
        return np.column_stack([(1 - share) * np.eye(3)[self.random.permutation(3)], share * cast])

    def repainting(self) -> Matrix:
        """Other colours altogether."""
        tint = self.lighting(0.25)[self.random.permutation(3)]
        return tint if self.random.random() < 0.85 else np.array([0, 0, 0, 255]) - tint


def compose(second: Matrix, first: Matrix) -> Matrix:
    """One colour map after another."""
    return second[:, :3] @ first + second * (0, 0, 0, 1)


def _outline(random: np.random.Generator) -> Matrix:
    """The radius at each of `_ANGLES` of a star-shaped outline, from nearly round to thin-limbed."""
    roughness = random.uniform(0.05, 0.35)
    waves = sum(
        random.normal(0, roughness / k**0.6) * np.cos(k * _ANGLES + random.uniform(0, 7)) for k in range(2, 8)
    )
    radius = np.exp(waves)
    for _ in range(random.choice((0, 0, 2, 3, 4))):
        radius += random.uniform(0.5, 2) * np.exp(
            (np.cos(_ANGLES - random.uniform(0, 7)) - 1) * random.uniform(15, 80)
        )
    return radius / radius.max()


def blob(outline: Matrix) -> FloatArray:
    """A mask that the outline just fills."""
    x, y = outline * np.cos(_ANGLES), outline * np.sin(_ANGLES)
    u, v = (np.ptp(along) * (grid + 1) / 2 + along.min() for along, grid in ((x, _U), (y, _V)))
    radius = np.interp(np.arctan2(v, u), _ANGLES, outline)
    return np.clip((radius - np.hypot(u, v)) * 18 + 0.5, 0, 1).astype(np.float32)


def _masked(clip: Clip) -> list[Cutout]:
    """The object in each frame that has a `masks/<frame>.png` beside its footage."""
    poses = []
    for path in sorted((clip.source.parent / "masks").glob("[0-9]*.png")):
        if path.stem.isdigit() and int(path.stem) < len(clip):
            pixels = clip.pixels[int(path.stem)]
            with Image.open(path) as image:
                solid = image.convert("L").point(lambda level: 255 * (level > 0))
            mask = solid.resize(pixels.shape[1::-1], Image.Resampling.BOX)
            if (corners := mask.getbbox()) and min(corners[2] - corners[0], corners[3] - corners[1]) >= 10:
                x0, y0, x1, y1 = map(float, corners)
                poses.append(
                    Cutout(
                        pixels,
                        Box(x0, y0, x1 - x0, y1 - y0),
                        np.float32(1 / 255) * np.asarray(mask.crop(corners)),
                    )
                )
    return poses
