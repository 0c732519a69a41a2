"""Episodes for the arbiter and the policy."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from keepsight import datasets
from keepsight.box import Box
from keepsight.core.frames import as_frame
from keepsight.training.adaptive.episodes import LENGTH
from keepsight.training.clips import Moment
from keepsight.training.environment import EpisodeSource

EDITED = 0.4  # the share of episodes with occluders, look-alikes and cuts
RESTYLED, STYLE = (
    0.25,
    0.1,
)  # the share whose boxes are drawn looser or tighter, and by how much of their size


class MixedEpisodes:
    """Footage at its own resolution, which the segmenter uses and the matcher's clips lack, or `edited`."""

    def __init__(self, sequences: Sequence[datasets.Sequence], edited: EpisodeSource) -> None:
        self._sequences, self._edited = [one for one in sequences if len(_boxed(one)) >= 2], edited
        targets = Counter(one.source for one in self._sequences)
        shares = np.sqrt([len(_boxed(one)) for one in self._sequences]) / [
            targets[one.source] for one in self._sequences
        ]
        self._shares = shares / shares.sum()

    def __call__(self, random: Generator) -> Iterator[Moment]:
        moments = iter(self._edited(random)) if random.random() < EDITED else self._plain(random)
        return _restyled(moments, random) if random.random() < RESTYLED else moments

    def _plain(self, random: Generator) -> Iterator[Moment]:
        sequence = self._sequences[random.choice(len(self._sequences), p=self._shares)]
        boxed, stride = _boxed(sequence), int(random.choice((1, 1, 2)))
        start = int(random.choice(boxed))
        if start - boxed[0] < boxed[-1] - start:
            way = range(start, min(start + stride * LENGTH, boxed[-1]) + 1)
        else:
            way = range(start, max(start - stride * LENGTH, boxed[0]) - 1, -1)
        for index, image in zip(way, sequence.pictures(way), strict=True):
            if (index - start) % stride == 0:
                yield Moment(
                    as_frame(image), Box(*sequence.truth[index].tolist()) if index in boxed else None
                )


def _boxed(sequence: datasets.Sequence) -> list[int]:
    return np.flatnonzero((sequence.truth[:, 2:] >= 4).all(1)).tolist()


def _restyled(moments: Iterator[Moment], random: Generator) -> Iterator[Moment]:
    """Most training boxes fit their masks exactly, and most users' do not."""
    left, top, right, bottom = random.normal(0, STYLE, 4).clip(-0.25, 0.25).tolist()
    for frame, box in moments:
        if box:
            x, y, w, h = box
            box = Box(x - left * w, y - top * h, w * (1 + left + right), h * (1 + top + bottom))
        yield Moment(frame, box)
