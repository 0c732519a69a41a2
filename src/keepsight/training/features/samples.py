"""Groups of crops of one target: some to fit a filter to, and some to test it on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from keepsight.box import Box
from keepsight.core.crop import crop
from keepsight.core.frames import FloatArray
from keepsight.filters.settings import FilterSettings
from keepsight.training.clips import Clip

# A group is this many frames. For ranking, the last of them follows again, too large and too small.
FRAMES = 4
# Far frames teach lasting appearance. Near ones teach ignoring the background, which they still share.
GAPS, FAR_GAPS = (4, 8, 12), (3, 10, 30)
SHADED = 0.35  # the share of frames


class Group(NamedTuple):
    crops: FloatArray  # (crops, 3, size, size)
    shifts: FloatArray  # (crops, 2): the target's x and y off the middle, in window sides


def draw_batch(
    clips: Sequence[Clip],
    count: int,
    settings: FilterSettings,
    size: int,
    random: np.random.Generator,
    ranking: bool = False,
) -> Group:
    """`count` groups, stacked."""
    shares = np.minimum([len(clip) for clip in clips], 400) ** 0.6
    chosen = random.choice(len(clips), count, p=shares / shares.sum())
    groups = [_draw_group(clips[index], settings, size, random, ranking) for index in chosen]
    return Group(*map(np.stack, zip(*groups, strict=True)))


def _draw_group(
    clip: Clip, settings: FilterSettings, size: int, random: np.random.Generator, ranking: bool
) -> Group:
    present = clip.present
    anchor = random.choice(present)
    indices = random.choice(
        present[abs(present - anchor) <= random.choice(FAR_GAPS if ranking else GAPS)], FRAMES
    )
    # A tracker keeps its first box's shape, and users box parts as well as whole objects.
    shape = Box(*clip.truth[anchor])
    zoom = random.lognormal(0, 0.1) * (random.uniform(0.5, 1) if random.random() < 0.3 else 1)
    unit = np.array(settings.window(shape)) * zoom / shape.side

    views = []
    for index in indices:
        spread = (0.12 if random.random() < 0.6 else 0.4) * zoom / unit
        views.append((index, np.clip(random.normal(0, spread), -0.3, 0.3), 1.0))
    if ranking:
        views += [(*views[-1][:2], random.uniform(1.06, 1.2) ** sign) for sign in (1, -1)]

    crops = np.empty((len(views), 3, size, size), np.float32)
    for out, (index, shift, scale) in zip(crops, views, strict=True):
        box = Box(*clip.truth[index])
        extent = unit * box.side * scale
        crop(clip.frame(index), tuple(box.centre - shift * extent), tuple(extent), (size, size), out=out)
    _shade(crops, random)
    return _vary(Group(crops, np.array([shift for _, shift, _ in views], np.float32)), random)


def _by_frame(crops: FloatArray) -> list[FloatArray]:
    """The wrong scales share their search's lot, or they could be told from it by that alone."""
    return np.split(crops, range(1, FRAMES))


def _shade(crops: FloatArray, random: np.random.Generator) -> None:
    """Lay a shadow's edge, hard or soft, across some of the frames."""
    across = np.linspace(-1, 1, crops.shape[-1], dtype=np.float32)
    for part in _by_frame(crops):
        if random.random() < SHADED:
            angle = random.uniform(0, 2 * np.pi)
            inward = np.cos(angle) * across[:, None] + np.sin(angle) * across - random.normal(0, 0.4)
            depth = np.clip(0.5 + inward * random.choice((1, 3, 10)), 0, 1)
            part *= (1 - random.uniform(0.3, 0.75) * depth).astype(np.float32)


def _vary(group: Group, random: np.random.Generator) -> Group:
    """Other colours, exposure, sharpness and handedness, since the footage is scarce."""
    crops, shifts = group
    colours = np.full((3, 3), 1 / 3) if random.random() < 0.15 else np.eye(3)[random.permutation(3)]
    colours *= random.lognormal(-0.1, 0.3)
    softness = random.choice((0, 0, 0, 0, 0, 0, 1, 2))
    for part in _by_frame(crops):
        mix = (colours * random.lognormal(0, 0.15)).astype(np.float32)
        part[:] = np.minimum(mix @ part.reshape(len(part), 3, -1), 255).reshape(part.shape)
        reach = random.integers(0, 5, 2) if random.random() < 0.15 else np.full(2, softness)
        if reach.any():
            part[:] = ndimage.uniform_filter(part, (1, 1, *(2 * reach + 1)))
    if random.random() < 0.5:
        return Group(crops[..., ::-1], shifts * np.array([-1, 1], np.float32))
    return group
