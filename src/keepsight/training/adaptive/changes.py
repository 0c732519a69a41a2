"""Changes to a whole episode's pictures, after which the target is still the target.

The clips are short, so theirs hardly change, and the verifier would take any weak match for a stranger.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageFilter

from keepsight.adaptive.geometry import FILL
from keepsight.box import Box, overlap
from keepsight.core.frames import as_frame
from keepsight.training.clips import Moment
from keepsight.training.matcher import colours, compositing
from keepsight.training.matcher.corpus import pick
from keepsight.training.matcher.scenes import turned_size

LEAST_SHOWN = 0.25  # of a target, for it to count as present
UNSEEN_PACE = 3  # an absence in an episode stands for a longer one


def changed(moments: Iterator[Moment], random: Generator, length: int) -> Iterator[Moment]:
    for change, share in (
        (_turning, 0.35),
        (_mirrored_while_away, 0.3),
        (_hazy, 0.15),
        (_relit, 0.25),
        (_degraded, 0.25),
    ):
        if random.random() < share:
            moments = change(moments, random, length)
    return moments


def visible(box: Box, width: int, height: int) -> Box | None:
    x, y = max(box.x, 0), max(box.y, 0)
    inside = Box(x, y, min(box.x + box.w, width) - x, min(box.y + box.h, height) - y)
    return inside if overlap(inside, box) >= LEAST_SHOWN else None


def _turning(moments: Iterator[Moment], random: Generator, length: int) -> Iterator[Moment]:
    """The picture rolls, zooms and stretches about the target."""
    ends = random.normal(0, (pick(random, (0.3, 1.3)), 0.4, 0.25))
    time, box = 0, Box(0, 0, 1, 1)
    for frame, truth in moments:
        box, (angle, growth, stretch) = truth or box, ends * min(time / length, 1)
        time += 1 if truth else UNSEEN_PACE
        w, h = box.w * math.exp(growth + stretch), box.h * math.exp(growth - stretch)
        back = compositing.placement(box, box.centre, (w, h), angle, False)
        picture = Image.fromarray(frame.pixels).transform(
            (frame.width, frame.height),
            Image.Transform.AFFINE,
            tuple(back.flat),
            Image.Resampling.BILINEAR,
            fillcolor=(int(FILL),) * 3,
        )
        turned = Box.from_centre(*box.centre, *turned_size(w, h, angle))
        yield Moment(as_frame(np.asarray(picture)), truth and visible(turned, frame.width, frame.height))


def _mirrored_while_away(moments: Iterator[Moment], random: Generator, length: int) -> Iterator[Moment]:
    """Whatever comes back usually faces the other way."""
    away, turn = 0, random.integers(4, 10)
    for frame, truth in moments:
        away = away + 1 if truth is None or away >= turn else 0
        if away >= turn:
            truth = truth and Box(frame.width - truth.x - truth.w, *truth[1:])
            frame = as_frame(frame.pixels[:, ::-1].copy())
        yield Moment(frame, truth)


def _hazy(moments: Iterator[Moment], random: Generator, length: int) -> Iterator[Moment]:
    """Focus and contrast fade."""
    blur, fading, side = random.uniform(0, 0.07), random.uniform(0, 0.6), 0.0
    for (frame, truth), share in zip(moments, _onset(random, length), strict=False):
        side = side or (truth.side if truth else 0)
        if share:
            picture = Image.fromarray(frame.pixels).filter(ImageFilter.BoxBlur(share * blur * side))
            mist = Image.new("RGB", picture.size, (int(FILL),) * 3)
            frame = as_frame(np.asarray(Image.blend(picture, mist, share * fading)))
        yield Moment(frame, truth)


def _relit(moments: Iterator[Moment], random: Generator, length: int) -> Iterator[Moment]:
    """The light changes, so that other colours alone are no proof of a stranger."""
    light = colours.lighting(random, 0.3)
    for (frame, truth), share in zip(moments, _onset(random, length), strict=False):
        if share:
            now = colours.UNCHANGED + share * (light - colours.UNCHANGED)
            frame = as_frame(np.asarray(Image.fromarray(frame.pixels).convert("RGB", tuple(now.flat))))
        yield Moment(frame, truth)


def _degraded(moments: Iterator[Moment], random: Generator, length: int) -> Iterator[Moment]:
    """Smaller, and often grey, as older and cheaper footage is."""
    factor, mode = 0, pick(random, ("L", "RGB"))
    for frame, truth in moments:
        factor = factor or max(int((truth.side if truth else 0) / random.uniform(14, 35)), 1)
        picture = Image.fromarray(frame.pixels).reduce(factor).convert(mode)
        yield Moment(as_frame(np.asarray(picture)), truth and Box(*(number / factor for number in truth)))


def _onset(random: Generator, length: int) -> list[float]:
    """How far a change has gone in each frame. It comes at once, or slowly."""
    start, span = random.integers(3, length - 10), pick(random, (1, 8, 30))
    return ((np.arange(length + 1) - start) / span).clip(0, 1).tolist()
