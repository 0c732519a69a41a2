"""Episodes made harder: real clips rarely lose their target, so a policy would never meet a loss."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from keepsight.box import Box, shared_area
from keepsight.core.frames import as_frame
from keepsight.training.clips import Episodes, Moment

HIDDEN = 0.75  # the covered share of a target above which it counts as absent


class Hardships:
    """`episodes`, with a slab of other footage passing over the target in a `share` of them.

    The slab slides in, stays with the target for up to `longest` frames, and slides off. Some come and go at
    once, like a cut, and some are the scenery beside the target, which erases it. It shows while it is within
    `reach` times the distance at which it touches the target.
    """

    def __init__(self, episodes: Episodes, share: float = 0.5, longest: int = 15, reach: float = 1) -> None:
        self.episodes, self.share, self.longest, self.reach = episodes, share, longest, reach

    def __call__(self, random: np.random.Generator) -> Iterator[Moment]:
        moments = self.episodes(random)
        return self._covered(moments, random) if random.random() < self.share else moments

    def _covered(self, moments: Iterator[Moment], random: np.random.Generator) -> Iterator[Moment]:
        slide, stay = int(random.choice((1, 5, 12))), int(random.integers(self.longest + 1))
        arrival = slide + int(random.integers(3, max(self.episodes.length // 2, 4)))
        direction = np.eye(2)[random.integers(2)] * random.choice((-1, 1))
        growth = random.uniform(0.8, 1.7, 2) * (3 if slide == 1 and random.random() < 0.3 else 1)
        other = self.episodes.pick(random)
        scenery = other.pixels[random.integers(len(other))]
        corner, erasing, box = random.random(2), random.random() < 0.3, Box(0, 0, 1, 1)
        for time, (frame, truth) in enumerate(moments):
            box = truth or box
            travel = (min(time - arrival, 0) + max(time - arrival - stay, 0)) / slide
            if time == 0 and erasing:
                scenery, corner = frame.pixels, (np.divide(box.centre, frame.pixels.shape[1::-1]) + 0.4) % 1
            if abs(travel) >= self.reach or time == 0:
                yield Moment(frame, truth)
                continue
            size = growth * box[2:]
            slab = Box.from_centre(*(box.centre + travel * direction * (size + box[2:]) / 2), *size)
            pixels = _pasted(frame.pixels, slab, scenery, corner)
            yield Moment(as_frame(pixels), unless_hidden(truth, slab))


def unless_hidden(truth: Box | None, cover: Box | None) -> Box | None:
    return None if truth and cover and shared_area(truth, cover) >= HIDDEN * truth.side**2 else truth


def _pasted(
    pixels: NDArray[np.uint8], slab: Box, scenery: NDArray[np.uint8], corner: NDArray[np.float64]
) -> NDArray[np.uint8]:
    """`scenery`, from `corner` (in fractions) and wrapping round, shown in `slab`."""
    pixels = pixels.copy()
    x, y = round(slab.x), round(slab.y)
    part = pixels[max(y, 0) : max(y + round(slab.h), 0), max(x, 0) : max(x + round(slab.w), 0)]
    rows = np.arange(part.shape[0]) + max(-y, 0) + int(corner[1] * scenery.shape[0])
    columns = np.arange(part.shape[1]) + max(-x, 0) + int(corner[0] * scenery.shape[1])
    part[:] = scenery.take(rows, 0, mode="wrap").take(columns, 1, mode="wrap")
    return pixels
