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
from keepsight.training.features.painting import Pair, filter_scenario, paint
from keepsight.training.matcher.corpus import Corpus
from keepsight.training.stills import Still

# A group is this many frames. For ranking, the last of them follows again, too large and too small.
FRAMES = 4
# Far frames teach lasting appearance. Near ones teach ignoring the background, which they still share.
GAPS, FAR_GAPS = (4, 8, 12), (3, 10, 30)
SHADED = 0.35  # the share of frames
MOST_PAINTED = 0.6  # of the groups; only clips show how things really change


class Group(NamedTuple):
    crops: FloatArray  # (crops, 3, size, size)
    shifts: FloatArray  # (crops, 2): the target's x and y off the middle, in window sides


class Sampler:
    """Draws batches from `clips`, and from scenes that are made of `stills` and of `footage`'s poses."""

    def __init__(
        self,
        settings: FilterSettings,
        size: int,
        ranking: bool,
        clips: Sequence[Clip],
        stills: Sequence[Still] = (),
        footage: Sequence[list[Still]] = (),
    ) -> None:
        self.settings, self.size, self.ranking, self.clips = settings, size, ranking, clips
        shares = np.minimum([len(clip) for clip in clips], 400) ** 0.6
        self._shares = shares / shares.sum()
        self._corpus = Corpus(clips, stills, footage) if stills or footage else None
        self.counts = {
            "targets": len(clips),
            "frames": sum(map(len, clips)),
            # None where there are none, as in the checkpoints of runs from before there could be any.
            "stills": len(stills) or None,
            "footage": bool(footage) or None,
        }

    def __call__(self, count: int, random: np.random.Generator) -> Group:
        """`count` groups, stacked."""
        return Group(*map(np.stack, zip(*(self._group(random) for _ in range(count)), strict=True)))

    def _group(self, random: np.random.Generator) -> Group:
        corpus = self._corpus
        if corpus and random.random() < min(corpus.still_share + corpus.footage_share, MOST_PAINTED):
            scenario = filter_scenario(corpus, random)
            cuts = self._cuts(scenario.views[0].box, random)
            crops = paint(corpus, scenario, cuts, self.size, random)
        else:
            clip = self.clips[random.choice(len(self.clips), p=self._shares)]
            anchor, gap = random.choice(clip.present), random.choice(FAR_GAPS if self.ranking else GAPS)
            indices = random.choice(clip.present[abs(clip.present - anchor) <= gap], FRAMES)
            cuts = self._cuts(Box(*clip.truth[anchor]), random)
            crops = np.empty((len(cuts), 3, self.size, self.size), np.float32)
            for out, (view, shift, extent) in zip(crops, cuts, strict=True):
                frame, box = clip.frame(indices[view]), Box(*clip.truth[indices[view]])
                window = extent * box.side
                crop(frame, tuple(box.centre - shift * window), tuple(window), out.shape[1:], out=out)
        _shade(crops, random)
        return _vary(Group(crops, np.array([shift for _, shift, _ in cuts], np.float32)), random)

    def _cuts(self, shape: Box, random: np.random.Generator) -> list[tuple[int, Pair, Pair]]:
        """Each crop's frame, its target's shift in window sides, and its extent in target sides."""
        # A tracker keeps its first box's shape, and users box parts as well as whole objects.
        zoom = random.lognormal(0, 0.1) * (random.uniform(0.5, 1) if random.random() < 0.3 else 1)
        unit = np.array(self.settings.window(shape)) * zoom / shape.side
        cuts = []
        for view in range(FRAMES):
            spread = (0.12 if random.random() < 0.6 else 0.4) * zoom / unit
            cuts.append((view, np.clip(random.normal(0, spread), -0.3, 0.3), unit))
        if self.ranking:
            cuts += [(*cuts[-1][:2], unit * random.uniform(1.06, 1.2) ** sign) for sign in (1, -1)]
        return cuts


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
