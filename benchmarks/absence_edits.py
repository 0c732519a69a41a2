"""Real footage, edited so that the target is covered, leaves the picture, or is cut away from."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from keepsight.datasets import Sequence

# Frames: before the target starts to go, while it goes or comes, while it is gone, and after it is back.
LEAD, RAMP, GAPS, TAIL = 18, 8, (20, 31), 32
LONGEST = LEAD + 2 * RAMP + GAPS[1] + TAIL
# Around a real absence, this many frames are kept.
REAL_CONTEXT = 100


@dataclass(frozen=True, eq=False)
class Edited(Sequence):
    render: Callable[[int], np.ndarray] = field(default=None, repr=False)

    def pictures(self, wanted):
        return map(self.render, wanted)


def cases(sequences: list[Sequence], kinds, seed=0) -> Iterator[tuple[str, Sequence]]:
    """(kind, sequence) pairs. An edit depends only on the seed, the kind and the data set."""
    for sequence in sequences:
        if "real" in kinds and (stretch := _real(sequence)):
            yield "real", stretch
        if not (wanted := [kind for kind in kinds if kind in EDITS]):
            continue
        random = np.random.default_rng([seed, zlib.crc32(sequence.name.encode())])
        images, truth = _excerpt(sequence, random)
        other = _other_footage(sequence, sequences, images[0].shape, random)
        for kind in wanted:
            random = np.random.default_rng([seed, zlib.crc32(f"{sequence.name} {kind}".encode())])
            render, boxes, shown = EDITS[kind](images, truth, other, int(random.integers(*GAPS)), random)
            # Less than half of a target is neither present nor absent.
            boxes = np.where(shown[:, None] >= 0.5, boxes, np.nan)
            unsure = (shown > 0) & (shown < 0.5)
            yield (
                kind,
                Edited(f"{sequence.name}/{kind}", boxes, sequence.source, unannotated=unsure, render=render),
            )


def covered(images, truth, other, gap, random):
    """A piece of other footage slides over the target, moves with it, and slides off the far side."""
    travel = np.concatenate([np.full(LEAD, -1), _ramp() - 1, np.zeros(gap), _ramp(), np.ones(TAIL)])
    truth = truth[: len(travel)]
    size = np.ceil(1.3 * truth[LEAD : LEAD + 2 * RAMP + gap, 2:].max(0) + 8).astype(int)
    direction = np.eye(2)[random.integers(2)] * random.choice([-1, 1])
    corners = np.rint(truth[:, :2] + (truth[:, 2:] - size) / 2 + travel[:, None] * direction * size).astype(
        int
    )
    patch, mask = _occluder(other[0], size, random)
    passing = np.abs(travel) < 1

    def render(index):
        if not passing[index]:
            return images[index]
        picture = Image.fromarray(images[index])
        picture.paste(patch, tuple(corners[index]), mask)
        return np.array(picture)

    def shown(rim):
        hidden = _intersection(truth, corners + rim, corners + size - rim)[:, 2:].prod(1)
        return np.round(1 - passing * hidden / truth[:, 2:].prod(1), 6)

    # The target may still show through the round corners and the soft edge.
    return render, truth, np.where(shown(0.075 * size.min() + 3) > 0, np.maximum(shown(0), 0.01), 0)


def leaves(images, truth, other, gap, random):
    """The view pans onto other footage until the target is past the nearest edge, and pans back."""
    progress = np.concatenate([np.zeros(LEAD), _ramp(), np.ones(gap), 1 - _ramp(), np.zeros(TAIL)])
    truth, size = truth[: len(progress)], np.array(images[0].shape[1::-1])
    away = truth[LEAD + RAMP : LEAD + RAMP + gap]
    reaches = [-(away[:, :2] + away[:, 2:]).max(0) - 4, size - away[:, :2].min(0) + 4]
    pan = min((reach * axis for reach in reaches for axis in np.eye(2)), key=lambda step: np.abs(step).sum())
    shifts = np.rint(progress[:, None] * pan).astype(int)

    def render(index):
        if not shifts[index].any():
            return images[index]
        picture = Image.fromarray(np.roll(other[index % len(other)], shifts[index], (1, 0)))
        picture.paste(Image.fromarray(images[index]), tuple(shifts[index]))
        return np.array(picture)

    inside = _intersection(np.hstack([truth[:, :2] + shifts, truth[:, 2:]]), 0, size)
    return render, inside, inside[:, 2:].prod(1) / _intersection(truth, 0, size)[:, 2:].prod(1)


def cut(images, truth, other, gap, random):
    """A cut to other footage, and back. The picture returns rolled, so that the target is somewhere else."""
    leave = LEAD + RAMP
    back = leave + gap
    truth, size = truth[: back + TAIL].copy(), np.array(images[0].shape[1::-1])
    low = np.minimum(-truth[back:, :2].min(0), 0)
    high = np.maximum(size - (truth[back:, :2] + truth[back:, 2:]).max(0), 0)
    # The furthest of a few places that keep the target whole.
    options = np.trunc(random.uniform(low, high, (4, 2))).astype(int)
    shift = options[np.linalg.norm(truth[back, :2] + options - truth[leave - 1, :2], axis=1).argmax()]
    truth[back:, :2] += shift

    def render(index):
        if index < back:
            return images[index] if index < leave else other[(index - leave) % len(other)]
        return np.roll(images[index], shift, (1, 0))

    return render, truth, np.concatenate([np.ones(leave), np.zeros(gap), np.ones(TAIL)])


EDITS = {"covered": covered, "leaves": leaves, "cut": cut}


def _real(sequence):
    gone = np.flatnonzero(sequence.absent & np.maximum.accumulate(sequence.visible))
    if not len(gone):
        return None
    seen = np.flatnonzero(sequence.visible[: gone[0]])
    keep = slice(int(seen[max(len(seen) - REAL_CONTEXT, 0)]), gone[-1] + REAL_CONTEXT)
    unsure = ~(sequence.visible | sequence.absent)[keep]
    return replace(
        sequence, truth=sequence.truth[keep], unannotated=unsure, offset=(sequence.offset or 0) + keep.start
    )


def _excerpt(sequence, random):
    """From the longest stretch that shows the target. A short one plays back and forth."""
    edges = np.flatnonzero(np.diff(sequence.visible, prepend=False, append=False)).reshape(-1, 2)
    first, stop = edges[np.diff(edges).argmax()]
    first = int(random.integers(first, max(stop - LONGEST, first) + 1))
    images = list(islice(sequence.frames(first), min(stop - first, LONGEST)))
    order = np.pad(np.arange(len(images)), (0, LONGEST - len(images)), "reflect")
    return [images[index] for index in order], sequence.truth[first + order]


def _other_footage(sequence, sequences, shape, random):
    # Names that begin alike may well show the same object.
    others = [one for one in sequences if one.name[:4] != sequence.name[:4]]
    others = others or [one for one in sequences if one.source != sequence.source]
    if not others:
        raise ValueError("Editing needs a data set with two videos or more.")
    frames = islice(others[random.integers(len(others))].frames(), GAPS[1] // 2)
    images = [
        np.array(Image.fromarray(image).resize(shape[1::-1], Image.Resampling.BILINEAR)) for image in frames
    ]
    return images + images[::-1]


def _occluder(image, size, random):
    height, width = image.shape[:2]
    extent = size * min(1, width / size[0], height / size[1])
    x, y = random.uniform(0, 1, 2) * np.maximum((width, height) - extent, 0)
    patch = Image.fromarray(image).crop((x, y, x + extent[0], y + extent[1])).resize(tuple(size))
    mask = Image.new("L", tuple(size))
    ImageDraw.Draw(mask).rounded_rectangle((1, 1, *(size - 2)), int(size.min() / 4), 255)
    return patch, mask.filter(ImageFilter.GaussianBlur(1))


def _ramp():
    return np.arange(1, RAMP + 1) / (RAMP + 1)


def _intersection(boxes, low, high):
    corner = np.maximum(boxes[:, :2], low)
    return np.hstack([corner, np.maximum(np.minimum(boxes[:, :2] + boxes[:, 2:], high) - corner, 0)])
