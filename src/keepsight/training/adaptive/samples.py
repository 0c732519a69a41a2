"""The matcher's training examples.

They come in groups of five crops of one target, so that each crop's features serve both as a search and
as the others' memory: two pairs of neighbouring frames, the pairs far apart in time, and a fifth crop
from which the target is usually missing.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from keepsight.adaptive import colour
from keepsight.adaptive.window import FILL, MAX_CONTEXT, MIN_CONTEXT, SIZE, Window
from keepsight.box import Box
from keepsight.core.frames import FloatArray
from keepsight.training.adaptive import paint
from keepsight.training.adaptive.paint import Cutout, Matrix
from keepsight.training.adaptive.props import BLANK, OVAL, PLAIN, SLAB, Props, blob, compose
from keepsight.training.clips import Clip

GROUP = 5
PAIR_OF = (0, 0, 1, 1, 1)
# For each crop: the crop that plays the first frame, its neighbour in time, and one far from it.
FIRST, NEAR, FAR = (2, 2, 0, 0, 0), (1, 0, 3, 2, 2), (3, 3, 1, 1, 1)
FATES = {"away": 0.2, "erased": 0.33, "covered": 0.21, "leaving": 0.08, "replaced": 0.18}  # of the fifth
GREY = np.column_stack([np.tile([0.114, 0.587, 0.299], (3, 1)), np.zeros(3)])

Place = tuple[float, float, float, float]  # centre and size, in crop pixels


class Batch(NamedTuple):
    """N crops. Memories are numbered in N + N rows: true boxes first, then a tracker's imperfect ones."""

    crops: FloatArray  # (N, 3, SIZE, SIZE)
    priors: FloatArray  # (N, 2)
    boxes: FloatArray  # (2 N, 4)
    present: FloatArray  # (N,)
    memories: NDArray[np.int64]  # (N, 3): the first view, the recent one, and another
    shares: FloatArray  # (N, 3): their weights in the averaged memories
    colours: FloatArray  # (N, 1, SIZE / 4, SIZE / 4)


class View(NamedTuple):
    """The target at one time: a box in a frame, and maybe a cut-out that is drawn there."""

    pixels: NDArray[np.uint8]
    box: Box
    cutout: Cutout | None = None


@dataclass
class Story:
    """What the crops of one group share."""

    clip: Clip
    views: list[View]
    warp: float  # how much made-up change of shape the target needs
    context: float
    mirror: bool
    angles: tuple[float, float]
    stretches: tuple[float, float]
    lights: tuple[Matrix, Matrix]
    paint: Matrix
    reframing: Place  # the user's idea of the box, relative to the annotator's
    drift: Matrix  # how a tracker's box has strayed: shifts in box sides, and log sizes
    softness: tuple[float, float]  # blur in crop pixels, as from enlarging a small target
    extras: list[tuple[Cutout, Matrix]]
    beyond: NDArray[np.uint8]  # fills the crop past the frame's border


class Sampler:
    def __init__(self, clips: Sequence[Clip], seed: Sequence[int], plain: bool = False) -> None:
        """`plain` gives real targets as they are, for validation."""
        self.random = np.random.default_rng(seed)
        self.props = Props(clips, self.random)
        self.plain = plain
        self._noise = self.random.standard_normal(2 * SIZE * SIZE, np.float32)

    def batch(self, groups: int) -> Batch:
        random, count = self.random, groups * GROUP
        crops = np.empty((count, 3, SIZE, SIZE), np.float32)
        priors, boxes, present = (np.empty(shape, np.float32) for shape in ((count, 2), (count, 4), count))
        memories, rough = np.empty((count, 3), np.int64), np.empty_like(boxes)
        for start in range(0, count, GROUP):
            story = self._story()
            for role, i in enumerate(range(start, start + GROUP)):
                priors[i], boxes[i], present[i] = self._draw(story, role, crops[i])
                rough[i] = self._mistaken(boxes[i], story.drift)
                first, near, far = start + FIRST[role], count + start + NEAR[role], count + start + FAR[role]
                recent = (near, far, first)[random.choice(3, p=(0.6, 0.28, 0.12))]
                memories[i] = first, recent, far
        boxes = np.vstack([boxes, rough])
        shares = random.dirichlet((2, 2, 2), count).astype(np.float32)
        counts = {
            row: colour.histograms(crops[row % count], *boxes[row].tolist()) for row in np.unique(memories)
        }
        colours = [
            colour.likelihood(
                crop, np.add.reduce([share * counts[row] for row, share in zip(rows, mix, strict=True)])
            )
            for crop, rows, mix in zip(crops, memories, shares, strict=True)
        ]
        return Batch(crops, priors, boxes, present, memories, shares, np.stack(colours)[:, None])

    def _mistaken(self, place: FloatArray, drift: Matrix) -> Matrix:
        """The box that a tracker might have remembered. If these were good, the matcher would copy them,
        and its own errors would add up."""
        errors = drift + self.random.normal(0, (0.035, 0.035, 0.06, 0.06))
        if self._chance(0.06):
            errors[:2] = _on_square(self.random.uniform(0, 2 * math.pi)) * self.random.uniform(0.5, 1.3)
        centre = np.clip(place[:2] + errors[:2] * place[2:], 0, SIZE)
        return np.concatenate([centre, place[2:] * np.exp(errors[2:])])

    def _chance(self, probability: float) -> bool:
        """Whether to make something up."""
        return not self.plain and self.random.random() < probability

    def _story(self) -> Story:
        random, props = self.random, self.props
        clip = props.clip()
        times = self._times(clip)
        if self._chance(0.32):
            views, warp = self._pasted(clip, times), 1.0
        elif self._chance(0.2):
            views, warp = [View(clip.pixels[times[0]], props.patch(clip, times[0]))] * GROUP, 1.0
        else:
            views = [View(clip.pixels[i], Box(*clip.truth[i].tolist())) for i in times]
            warp = 0.0 if self.plain else 0.5

        look = props.lighting(0 if self.plain else 0.17)
        if self._chance(0.3):
            look = look[random.permutation(3)]
        if self._chance(0.12):
            look = compose(GREY, look)
        change = props.lighting(0 if self.plain else random.choice((0.06, 0.25)))
        angle = random.uniform(-math.pi, math.pi) if self._chance(0.1) else 0.0
        turn = random.normal(0, 1.0 if self._chance(0.08) else 0.2 * warp)
        stretch = math.exp(random.normal(0, 0.25 * warp))
        reframing = (0.0, 0.0, 1.0, 1.0)
        if self._chance(0.18):
            x, y, w, h = random.normal(0, (0.06, 0.08, 0.2, 0.2))
            reframing = (x, y, math.exp(w), math.exp(h))
        tint = props.repainting() if views[0].cutout else PLAIN
        drift = random.normal(0, (0.55, 0.55, 0.75, 0.75)) + random.normal(0, 0.7) * np.array([0, 0, 1, 1])
        softness = random.uniform(2, 7) if self._chance(0.15) else 0.0
        return Story(
            clip=clip,
            views=views,
            warp=warp,
            context=4.0 if self.plain else random.uniform(MIN_CONTEXT, MAX_CONTEXT),
            mirror=self._chance(0.5),
            angles=(angle, angle + turn),
            stretches=(stretch, stretch * math.exp(random.normal(0, 0.1 * warp))),
            lights=(look, compose(look, change)),
            paint=tint,
            reframing=reframing,
            drift=drift * random.uniform(0.05, 0.3),
            softness=(softness, softness * (random.random() < 0.6)),
            extras=[self._extra(clip, views, tint) for _ in range(3) if self._chance(0.25)],
            beyond=props.scenery(clip, SIZE) if self._chance(0.6) else BLANK,
        )

    def _times(self, clip: Clip) -> list[int]:
        present, random = clip.present, self.random
        one = int(random.integers(len(present)))
        other = random.integers(max(one - 150, 0), min(one + 150, len(present)))
        gaps = random.integers(1, 11, GROUP) * random.choice((-1, 1), GROUP) * (0, 1, 0, 1, 1)
        places = np.array([one, other])[list(PAIR_OF)] + gaps
        return present[places.clip(0, len(present) - 1)].tolist()

    def _pasted(self, clip: Clip, times: list[int]) -> list[View]:
        """A cut-out that moves over unrelated footage."""
        random, props = self.random, self.props
        stretches = np.ones(GROUP)
        if props.objects and random.random() < 0.42:
            poses = props.objects[random.integers(len(props.objects))]
            starts = random.integers(len(poses), size=2)
            picks = starts[list(PAIR_OF)] + random.integers(-1, 2, GROUP) * (0, 1, 0, 1, 1)
            cutouts = [poses[i] for i in picks.clip(0, len(poses) - 1)]
        else:
            cutouts = [props.scrap()] * GROUP
            if random.random() < 0.65:
                # The same stuff in a changing outline, like a bird or a dancer.
                one, two = props.outline(), props.outline()
                blends = (np.array(PAIR_OF) + random.normal(0, 0.25, GROUP)).clip(0, 1).astype(np.float32)
                cutouts = [cutouts[0]._replace(mask=blob(one + blend * (two - one))) for blend in blends]
                stretches = np.exp(random.normal(0, 0.25) * blends + random.normal(0, 0.04, GROUP))
        other = props.clip()
        scenes = [(clip, times), (other, self._times(other)) if random.random() < 0.4 else (clip, times)]
        places = [props.patch(scene, indices[0]) for scene, indices in scenes]
        views = []
        for role, cutout in enumerate(cutouts):
            (scene, indices), place = scenes[PAIR_OF[role]], places[PAIR_OF[role]]
            x, y = place.centre + random.normal(0, 0.4 * place.side, 2)
            zoom = place.side / cutout.box.side
            box = Box.from_centre(
                x, y, cutout.box.w * zoom * stretches[role], cutout.box.h * zoom / stretches[role]
            )
            views.append(View(scene.pixels[indices[role]], box, cutout))
        return views

    def _extra(
        self, clip: Clip, views: list[View], tint: Matrix, alike: bool = False
    ) -> tuple[Cutout, Matrix]:
        """Something else for the scene: often a look-alike, which is the target in other colours."""
        props, view = self.props, views[self.random.integers(GROUP)]
        if not alike and self.random.random() < 0.45:
            return props.anything(), PLAIN
        if self.random.random() < (0.2 if view.cutout else 0.6) and (rival := props.rival(clip, view.box)):
            return rival, PLAIN
        twin = view.cutout or Cutout(view.pixels, view.box, OVAL)
        if view.cutout and self.random.random() < 0.35:
            return twin._replace(pixels=(scrap := props.scrap()).pixels, box=scrap.box), tint
        return twin, compose(props.disguise(), tint)

    def _draw(self, story: Story, role: int, out: FloatArray) -> tuple[tuple[float, float], Place, bool]:
        """Paint one crop. Gives the prior size, the target's place, and whether it can be seen."""
        random, view, pair = self.random, story.views[role], PAIR_OF[role]
        fate = "stays" if role < 4 else random.choice(list(FATES), p=list(FATES.values()))
        if fate == "replaced" and view.cutout:
            fate = "erased"
        elif fate == "replaced":
            rival = self.props.rival(story.clip, view.box)
            view, fate = (View(rival.pixels, rival.box), fate) if rival else (view, "away")
        angle = story.angles[pair] + random.normal(0, 0.06 * story.warp)
        stretch = story.stretches[pair] * math.exp(random.normal(0, 0.03 * story.warp))
        shape = _turned_size(view.box.w * stretch, view.box.h / stretch, angle)

        # The window is cut around where a tracker would have expected the target.
        scale, aspect = (random.standard_t(4, 2) * (0.07, 0.06)).clip(-0.6, 0.6)
        size = np.multiply(shape, story.reframing[2:]) * np.exp(0.7 * story.drift[2:])
        expected = Box(0, 0, size[0] * math.exp(scale + aspect), size[1] * math.exp(scale - aspect))
        window = Window.around(expected, story.context)
        zoom = SIZE / np.array(window.extent)
        centre = SIZE / 2 + random.uniform(-1, 1, 2) * SIZE * (0.4 if random.random() < 0.45 else 0.2)
        if fate == "away":
            # Look towards the middle of the frame, where there is something else to see.
            x, y = view.box.centre - np.array(view.pixels.shape[1::-1]) * random.uniform(0.2, 0.8, 2)
            bearing = math.atan2(y, -x if story.mirror else x) + angle
            centre = SIZE / 2 + _on_square(bearing) * SIZE * random.uniform(0.7, 1.2)
        to_source = paint.placement(
            view.box, (0, 0), (view.box.w * stretch, view.box.h / stretch), angle, story.mirror
        )
        to_source[:, :2] /= zoom
        to_source[:, 2] -= to_source[:, :2] @ centre

        canvas, cover = np.empty_like(out), np.zeros((SIZE, SIZE), np.float32)
        paint.draw_scene(canvas, view.pixels, to_source, story.beyond)
        place: Place = (centre[0], centre[1], shape[0] * zoom[0], shape[1] * zoom[1])
        if fate == "erased" and not view.cutout:
            self._erase(canvas, cover, view, place)
        for cutout, tint in story.extras:
            # Behind a pasted target anything may stand; a real one must not be hidden by accident.
            self._paste(canvas, cover, cutout, place, random.uniform(0.5 if view.cutout else 0.9, 2.2), tint)
        if fate == "erased" and self._chance(0.7):
            cutout, tint = self._extra(story.clip, story.views, story.paint, alike=True)
            self._paste(canvas, cover, cutout, place, random.uniform(0, 0.8), tint)
        if view.cutout and fate != "erased":
            place = self._paste_target(canvas, cover, view.cutout, view.box, to_source, story)
        x, y, w, h = story.reframing
        place = (place[0] + x * place[2], place[1] + y * place[3], place[2] * w, place[3] * h)

        cover[:] = 0
        if fate == "covered" or (role % 2 and self._chance(0.3)):
            cutout, tint = (
                story.extras[0] if story.extras and self._chance(0.4) else (self.props.anything(), PLAIN)
            )
            distance, growth = (
                random.uniform((0, 1), (0.3, 2))
                if fate == "covered"
                else random.uniform((0.35, 0.6), (0.9, 1.4))
            )
            self._paste(canvas, cover, cutout, place, distance, tint, growth)
        present = fate not in ("away", "erased", "replaced") and _hidden(cover, place) < 0.8
        self._develop(canvas, story.lights[pair], story.softness[pair], role, out)
        if fate == "leaving" or self._chance(0.08):
            place, visible = self._end_picture(
                out, place, random.uniform(-0.4, 0.7) if role == 4 else random.uniform(0.8, 2)
            )
            present &= visible
        return window.prior, place, present

    def _bend(self, amount: float) -> Matrix:
        return np.column_stack([self.random.normal(0, amount, 2), self.random.uniform(0, 7, 2)])

    def _paste_target(
        self, canvas: FloatArray, cover: FloatArray, cutout: Cutout, box: Box, to_scene: Matrix, story: Story
    ) -> Place:
        to_source = paint.placement(cutout.box, box.centre, (box.w, box.h), 0, False) @ np.vstack(
            [to_scene, (0, 0, 1)]
        )
        cx, cy, w, h = paint.draw_cutout(canvas, cover, cutout, to_source, self._bend(0.05), story.paint)
        return cx, cy, max(w, 4), max(h, 4)

    def _paste(
        self,
        canvas: FloatArray,
        cover: FloatArray,
        cutout: Cutout,
        beside: Place,
        distance: float,
        tint: Matrix,
        growth: float = 1.0,
    ) -> None:
        """Paste at about the target's size, `distance` target sides from it."""
        random = self.random
        x, y = beside[:2] + _on_square(random.uniform(0, 2 * math.pi)) * distance * np.array(beside[2:])
        w, h = np.exp(random.normal(0, 0.13, 2)) * growth * np.array(beside[2:])
        to_source = paint.placement(cutout.box, (x, y), (w, h), random.normal(0, 0.15), random.random() < 0.5)
        paint.draw_cutout(canvas, cover, cutout, to_source, self._bend(0.04), tint)

    def _erase(self, canvas: FloatArray, cover: FloatArray, view: View, place: Place) -> None:
        """Paint the target over with what lies beside it."""
        box, (height, width) = view.box, view.pixels.shape[:2]
        x = box.x + 1.4 * box.w * (1 if box.centre[0] < width / 2 else -1)
        y = box.y + 0.5 * box.h * (1 if box.centre[1] < height / 2 else -1)
        patch = Cutout(view.pixels, Box(x, y, box.w, box.h), SLAB if self.random.random() < 0.5 else OVAL)
        to_source = paint.placement(patch.box, place[:2], (1.35 * place[2], 1.35 * place[3]), 0, False)
        paint.draw_cutout(canvas, cover, patch, to_source, self._bend(0), PLAIN)

    def _develop(
        self, canvas: FloatArray, light: Matrix, softness: float, role: int, out: FloatArray
    ) -> None:
        """What a camera adds: blur, exposure and noise."""
        random = self.random
        if self._chance(0.22 if role % 2 else 0.06):
            canvas = paint.blurred(canvas, *random.normal(0, 7, 2))
        elif softness or self._chance(0.12):
            width = softness or random.uniform(1.5, 4)
            canvas = paint.blurred(paint.blurred(canvas, width, 0.0), 0.0, width)
        if self._chance(0.5):
            light = compose(light, self.props.lighting(0.06))
        level = random.uniform(0, 7) if self._chance(0.3) else 0.0
        paint.relight(canvas, light, self._noise[random.integers(SIZE * SIZE) :], level, out)

    def _end_picture(self, crop: FloatArray, place: Place, shown: float) -> tuple[Place, bool]:
        """Let the frame's border pass so that `shown` of the target's width or height is inside."""
        axis, sign = self.random.integers(2), self.random.choice((-1, 1))
        middle, length = place[axis], place[axis + 2]
        border = int(np.clip(middle + sign * (shown - 0.5) * length, 0, SIZE))
        outside = slice(border, None) if sign > 0 else slice(border)
        (crop if axis else crop.swapaxes(1, 2))[:, outside] = FILL
        kept = min(max(shown, 0.25), 1)
        clipped = list(place)
        clipped[axis], clipped[axis + 2] = middle - sign * (1 - kept) * length / 2, kept * length
        return (clipped[0], clipped[1], clipped[2], clipped[3]), shown > 0.25


def _on_square(bearing: float) -> Matrix:
    direction = np.array([math.cos(bearing), math.sin(bearing)])
    return direction / np.abs(direction).max()


def _turned_size(w: float, h: float, angle: float) -> tuple[float, float]:
    """The box around a turned ellipse: objects rarely fill their boxes' corners."""
    cos, sin = math.cos(angle), math.sin(angle)
    return math.hypot(w * cos, h * sin), math.hypot(w * sin, h * cos)


def _hidden(cover: FloatArray, place: Place) -> float:
    cx, cy, w, h = place
    rows, columns = (
        slice(max(int(c - 0.4 * s), 0), max(int(c + 0.4 * s) + 1, 0)) for c, s in ((cy, h), (cx, w))
    )
    part = cover[rows, columns]
    return float(part.mean()) if part.size else 1.0
