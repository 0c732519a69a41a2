"""Episodes for the verifier and the policy. Real clips rarely lose their target, so most are edited."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator
from PIL import Image

from keepsight.box import Box, overlap
from keepsight.core.frames import as_frame
from keepsight.training.adaptive.changes import changed, visible
from keepsight.training.clips import Clip, Episodes, Moment
from keepsight.training.hardships import Hardships, unless_hidden
from keepsight.training.matcher import colours, compositing
from keepsight.training.matcher.compositing import Cutout, Matrix, Pixels, Warp
from keepsight.training.matcher.corpus import Corpus, cut_out, pick
from keepsight.training.stills import Still

LENGTH = 60  # frames
FOR_GOOD = 0.3  # the share of absences that never end; else a long one would foretell a return


class EditedEpisodes:
    """Footage as it is, or with an occluder, a look-alike, a pan away, a cut, or a pasted target."""

    def __init__(self, clips: Sequence[Clip], stills: Sequence[Still] = ()) -> None:
        self._corpus, self._plain = Corpus(clips, stills), Episodes(clips, LENGTH, strides=(1, 1, 1, 2, 3))
        self._occluded = Hardships(self._plain, share=1, longest=20)

    def __call__(self, random: Generator) -> Iterator[Moment]:
        kind = random.random()
        moments = (self._occluded if kind < 0.15 else self._plain)(random)
        if kind > 0.75:
            moments = self._with_pasted_target(moments, random)
        elif random.random() < 0.2:
            moments = self._with_look_alike(moments, random)
        if kind >= 0.15 and random.random() < 0.22:
            moments = self._turning_away(moments, random)
        if random.random() < 0.5:
            moments = self._with_strangers(moments, random)
        return changed(moments, random, LENGTH)

    def _with_pasted_target(self, moments: Iterator[Moment], random: Generator) -> Iterator[Moment]:
        """An object from elsewhere wanders over the footage, among its kind, and may vanish or walk off."""
        target = self._corpus.target(random)
        cutout = cut_out(target) if target.mask is not None else self._corpus.scrap(random)
        gone = random.integers(5, 2 * LENGTH) + np.array([0, _absence(random)])
        leaving = int(random.integers(12, 35)) if random.random() < FOR_GOOD else None
        others = [self._stranger(random, Still(*cutout)) for _ in range(random.integers(5))]
        depth = random.integers(len(others) + 1)
        paths: list[Iterator[Box]] = []
        for time, (frame, _) in enumerate(moments):
            if not paths:
                side = random.uniform(0.06, 0.25) * min(frame.width, frame.height)
                centre = random.uniform(0.25, 0.75, 2) * (frame.width, frame.height)
                places = [centre + random.normal(0, 1.3 * side, 2) for _ in others] + [centre]
                shapes = [*(other.box for other, _ in others), cutout.box]
                paths = [_wander(random, at, side, shape) for at, shape in zip(places, shapes, strict=True)]
                if leaving:
                    paths[-1] = _walking_off(paths[-1], leaving, frame.width, frame.height)
            pixels, (*boxes, box) = frame.pixels.copy(), map(next, paths)
            # The first frame shows the whole target.
            layers, behind = list(zip(others, boxes, strict=True)), depth if time else len(others)
            for (other, colour_map), place in layers[:behind]:
                _paste(pixels, other, place, time, colour_map)
            shown = None if gone[0] <= time < gone[1] else _paste(pixels, cutout, box, time)
            for (other, colour_map), place in layers[behind:]:
                shown = unless_hidden(shown, _paste(pixels, other, place, time, colour_map))
            yield Moment(as_frame(pixels), shown)

    def _with_look_alike(self, moments: Iterator[Moment], random: Generator) -> Iterator[Moment]:
        """Something of the target's shape, and its size or larger, crosses its path, in front of it."""
        meeting, speed, miss = random.uniform(10, 50), random.normal(0, 0.08, 2), random.normal(0, 0.4, 2)
        growth = random.choice((1, 1, 1.6))
        cutout, colour_map, box = None, colours.UNCHANGED, Box(0, 0, 1, 1)
        for time, (frame, truth) in enumerate(moments):
            box = truth or box
            if cutout is None:
                cutout, colour_map = self._stranger(random, Still(frame.pixels, box))
            x, y = box.centre + (miss + speed * (time - meeting)) * box[2:]
            place = Box.from_centre(x, y, growth * box.w, growth * box.h)
            pixels = frame.pixels.copy()
            cover = _paste(pixels, cutout, place, time, colour_map) if time else None
            yield Moment(as_frame(pixels), unless_hidden(truth, cover))

    def _with_strangers(self, moments: Iterator[Moment], random: Generator) -> Iterator[Moment]:
        """Others of its kind arrive while the target is away. Some are too like it for the matcher."""
        target, away, strangers = None, 0, list[tuple[Cutout, Matrix, Iterator[Box]]]()
        arrival = random.integers(2, 8)
        for time, (frame, truth) in enumerate(moments):
            if truth and not away and (target is None or truth.side > 0.9 * target.box.side):
                target = Still(frame.pixels, truth)
            away += truth is None
            if target and away == arrival and not strangers:
                for _ in range(3):
                    twin = (cut_out(target), colours.tint(random)) if random.random() < 0.35 else None
                    cutout, colour_map = twin or self._stranger(random, target)
                    centre = random.uniform(0.1, 0.9, 2) * (frame.width, frame.height)
                    strangers.append(
                        (cutout, colour_map, _wander(random, centre, target.box.side, cutout.box))
                    )
            pixels = frame.pixels.copy() if strangers else frame.pixels
            for cutout, colour_map, path in strangers:
                if not overlap(place := next(path), truth or Box(0, 0, 0, 0)):
                    _paste(pixels, cutout, place, time, colour_map)
            yield Moment(as_frame(pixels), truth)

    def _stranger(self, random: Generator, target: Still) -> tuple[Cutout, Matrix]:
        """Another thing of the target's shape, or the target itself in other colours; and its colour map."""
        if random.random() < 0.55:
            return cut_out(self._corpus.rival(random, target)), colours.UNCHANGED
        return cut_out(target), colours.disguise(random)

    def _turning_away(self, moments: Iterator[Moment], random: Generator) -> Iterator[Moment]:
        """The view pans or cuts to other footage for a while. It may come back shifted."""
        other, start, gap = self._corpus.clip(random), random.integers(4, 25), _absence(random)
        ramp, axis, sign = pick(random, (1, 1, 6, 12)), random.integers(2), pick(random, (-1, 1))
        return_shift, box = random.uniform(-0.3, 0.3, 2) * (ramp == 1), Box(0, 0, 1, 1)
        for time, (frame, truth) in enumerate(moments):
            box, size = truth or box, (frame.width, frame.height)
            progress = np.interp(time, start + np.cumsum([0, ramp, gap, ramp]), (0, 1, 1, 0))
            shift = return_shift * size * (time > start + gap)
            out = size[axis] - box[axis] + 4 if sign > 0 else -box[axis] - box[axis + 2] - 4
            shift[axis] += progress * (out if ramp > 1 else 2 * sign * size[axis])
            x, y = np.rint(shift).astype(int).tolist()
            if x == y == 0:
                yield Moment(frame, truth)
                continue
            picture = Image.fromarray(other.pixels[time % len(other)]).resize(size, Image.Resampling.NEAREST)
            picture.paste(Image.fromarray(frame.pixels), (x, y))
            moved = truth and visible(Box(box.x + x, box.y + y, box.w, box.h), *size)
            yield Moment(as_frame(np.asarray(picture)), moved)


def _absence(random: Generator) -> int:
    return LENGTH if random.random() < FOR_GOOD else int(random.integers(5, 25))


def _walking_off(path: Iterator[Box], frames: int, width: int, height: int) -> Iterator[Box]:
    """`path`, drifting so that it is past the nearest border after about `frames`."""
    for time, (x, y, w, h) in enumerate(path):
        if not time:
            ways = (-x - w, 0), (width - x, 0), (0, -y - h), (0, height - y)
            right, down = min(ways, key=lambda way: math.hypot(*way))
        yield Box(x + right * time / frames, y + down * time / frames, w, h)


def _wander(random: Generator, centre: Matrix, side: float, shape: Box) -> Iterator[Box]:
    """A smooth path about `centre`, with slow changes of size and shape."""
    reach, rates = np.append(random.uniform(0, 3, 2) * side, (0.3, 0.15)), random.uniform(0.02, 0.13, 4)
    reach *= random.choice((-1, 1), 4) * (random.random() < 0.85)
    for time in range(LENGTH + 1):
        x, y, growth, stretch = reach * np.sin(rates * time)
        w, h = side / shape.side * np.exp([growth + stretch, growth - stretch]) * shape[2:]
        yield Box.from_centre(centre[0] + x, centre[1] + y, w, h)


def _paste(
    pixels: Pixels, cutout: Cutout, box: Box, time: int, colour_map: Matrix = colours.UNCHANGED
) -> Box | None:
    """Draw `cutout` at `box`, swaying with `time`. Gives the box of what shows."""
    margin = 0.3 * max(box.w, box.h)
    left, top = max(int(box.x - margin), 0), max(int(box.y - margin), 0)
    part = pixels[top : max(int(box.y + box.h + margin), 0), left : max(int(box.x + box.w + margin), 0)]
    canvas, (x, y) = np.ascontiguousarray(part.transpose(2, 0, 1), np.float32), box.centre
    affine = compositing.placement(cutout.box, (x - left, y - top), box[2:], 0.2 * math.sin(time / 9), False)
    waves = np.array([[0.04 * box.side, 4 / box.side, time / 4 + turn] for turn in range(4)])
    cx, cy, w, h = compositing.draw_cutout(
        canvas, canvas[0].copy(), cutout, Warp(affine, waves), colour_map, 1.0
    )
    part[:] = canvas.clip(0, 255).transpose(1, 2, 0)
    return visible(Box.from_centre(cx + left, cy + top, w, h), pixels.shape[1], len(pixels))
