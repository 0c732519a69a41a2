"""Decoded footage with random access, and the episodes drawn from it."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from keepsight import datasets
from keepsight.box import Box
from keepsight.core.atomic import atomic_path
from keepsight.core.errors import KeepsightError
from keepsight.core.folders import cache_folder
from keepsight.core.frames import Frame, as_frame
from keepsight.training.progress import progress_bar

# No engine looks at a target in more detail than this (pixels a side), so larger ones are stored shrunk.
TARGET_SIDE = 72


@dataclass
class Clip:
    """One target. Its frames stay on disk, mapped into memory."""

    name: str
    truth: NDArray[np.float64]  # (N, 4) in the stored frames' pixels; NaN where absent or unannotated
    source: Path
    cache: Path
    _pixels: NDArray[np.uint8] | None = field(default=None, repr=False)

    @property
    def pixels(self) -> NDArray[np.uint8]:
        """(N, H, W, 3), BGR, read-only."""
        if self._pixels is None:
            self._pixels = np.asarray(np.load(self.cache, mmap_mode="r"))
        return self._pixels

    @cached_property
    def present(self) -> NDArray[np.intp]:
        """The frames that have a box."""
        return np.flatnonzero((self.truth[:, 2:] >= 2).all(1))

    def frame(self, index: int) -> Frame:
        return as_frame(self.pixels[index])

    def box(self, index: int) -> Box | None:
        box = Box(*self.truth[index].tolist())
        return box if box.w >= 2 and box.h >= 2 else None

    def __len__(self) -> int:
        return len(self.truth)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_pixels": None}


def load_clips(dataset: Path) -> list[Clip]:
    """Every target with at least two boxes. Footage is decoded once, into `KEEPSIGHT_CACHE`."""
    by_source: dict[Path, list[datasets.Sequence]] = {}
    for sequence in datasets.load(dataset):
        if (sequence.truth[:, 2:] >= 2).all(1).sum() >= 2:
            by_source.setdefault(sequence.source, []).append(sequence)
    clips = []
    with progress_bar("Decoding", len(by_source)) as advance:
        for sequences in by_source.values():
            side = min(np.nanmedian(np.sqrt(np.abs(one.truth[:, 2:].prod(1)))) for one in sequences)
            # Quarter octaves, so that a small change to the boxes keeps the cache.
            shrink = 2 ** (np.floor(4 * np.log2(max(side / TARGET_SIDE, 1))) / 4)
            clips += [_clip(sequence, float(shrink)) for sequence in sequences]
            advance(1)
    clips = [clip for clip in clips if len(clip.present) >= 2]
    if not clips:
        raise KeepsightError(f"{dataset} has no usable clip: training needs a target with two or more boxes.")
    return clips


def _clip(sequence: datasets.Sequence, shrink: float) -> Clip:
    first = next(iter(sequence.frames()))
    height, width = first.shape[:2]
    size = max(round(width / shrink), 1), max(round(height / shrink), 1)
    identity = (sequence.source.resolve(), sequence.source.stat().st_mtime_ns, len(sequence.truth), size)
    # Targets may cover different stretches of one source: the first frame tells them apart.
    key = hashlib.sha256(repr(identity).encode() + first.tobytes()).hexdigest()[:24]
    cache = cache_folder() / f"{key}.npy"
    if not cache.exists():
        _decode(sequence, (width, height), size, cache)
    scale = np.tile([size[0] / width, size[1] / height], 2)
    return Clip(sequence.name, sequence.truth * scale, sequence.source, cache)


def _decode(sequence: datasets.Sequence, first: tuple[int, int], size: tuple[int, int], cache: Path) -> None:
    header = {"descr": "|u1", "fortran_order": False, "shape": (len(sequence.truth), size[1], size[0], 3)}
    with atomic_path(cache) as draft, draft.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for image in sequence.frames():
            if image.shape[1::-1] != size:
                # Frames may differ in size, and their boxes are in their own pixels.
                image = np.asarray(
                    Image.fromarray(image).crop((0, 0, *first)).resize(size, Image.Resampling.BOX)
                )
            file.write(np.ascontiguousarray(image).data)


class Moment(NamedTuple):
    frame: Frame
    truth: Box | None  # None where there is no annotation, or the target is absent


class Episodes:
    """Random sub-sequences of `length` steps. Short clips play back and forth."""

    def __init__(self, clips: Sequence[Clip], length: int, strides: Sequence[int] = (1,)) -> None:
        self.clips, self.length, self.strides = clips, length, strides
        # Long clips and crowded scenes count for more, but not so much that they are all that is seen.
        targets = Counter(clip.source for clip in clips)
        shares = np.sqrt([len(clip.present) / targets[clip.source] for clip in clips])
        self._shares = shares / shares.sum()

    def pick(self, random: np.random.Generator) -> Clip:
        return self.clips[random.choice(len(self.clips), p=self._shares)]

    def __call__(self, random: np.random.Generator) -> Iterator[Moment]:
        """`length` + 1 moments, of which the first has a box."""
        clip = self.pick(random)
        step = int(random.choice(self.strides) * random.choice((-1, 1)))
        indices = back_and_forth(int(random.choice(clip.present)), step, *clip.present[[0, -1]])
        return (Moment(clip.frame(i), clip.box(i)) for i in itertools.islice(indices, self.length + 1))


def back_and_forth(start: int, step: int, first: int, last: int) -> Iterator[int]:
    """Frame numbers from `start` without end, turning at `first` and `last`."""
    span = int(last - first)
    for position in itertools.count(int(start - first), step):
        yield int(last) - abs(position % (2 * span) - span)


def split_clips(clips: Sequence[Clip], every: int) -> tuple[list[Clip], list[Clip]]:
    """Most clips, and those of each `every`th video, held out. With too few videos, both have them all."""
    sources = sorted({clip.source for clip in clips})
    if len(sources) < 2 * every:
        return list(clips), list(clips)
    held = set(sources[::every])
    return [clip for clip in clips if clip.source not in held], [
        clip for clip in clips if clip.source in held
    ]
