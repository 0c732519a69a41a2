"""The matcher's batches. Each crop serves both as a search and as a memory for its group's others."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from keepsight.adaptive import colour
from keepsight.training.matcher.compositing import Matrix
from keepsight.training.matcher.corpus import Corpus
from keepsight.training.matcher.scenarios import GROUP, PAIR_OF, any_scenario, real
from keepsight.training.matcher.scenes import Painter, on_square

# A group remembers these crops: two with their true boxes, as first frames, and four with a tracker's.
SOURCES = (0, 2, 0, 1, 2, 3)
# For each crop, the memory that plays the first frame, its neighbour in time, and one far from it.
FIRST, NEAR, FAR = (1, 1, 0, 0, 0), (3, 2, 5, 4, 4), (5, 5, 3, 3, 3)


class Batch[T](NamedTuple):
    """N crops of S pixels a side, and M memories of them."""

    crops: T  # (N, 3, S, S)
    priors: T  # (N, 2)
    colours: T  # (N, 1, S / 4, S / 4)
    boxes: T  # (N, 4): centre and size
    present: T  # (N,)
    masks: T  # (N, 1, S / 4, S / 4)
    masked: T  # (N,): whether the mask is known
    sources: T  # (M,): each memory's crop
    remembered: T  # (M, 4): and its box
    views: T  # (N, 2): each crop's first memory and its recent one
    shares: T  # (N, M): the memories' weights in each crop's averages


def draw_batch(
    corpus: Corpus, seed: Sequence[int], groups: int, size: int, augment: bool = True
) -> Batch[NDArray[Any]]:
    """The same for the same `seed`. With `augment` off, it has real targets as they are, for validation."""
    random, count, memories = np.random.default_rng(seed), groups * GROUP, groups * len(SOURCES)
    maps = count, 1, size // 4, size // 4
    shapes = (count, 3, size, size), (count, 2), maps, (count, 4), count, maps, count
    floats = [np.zeros(shape, np.float32) for shape in (*shapes, (memories, 4), (count, memories))]
    sources, views = np.zeros(memories, np.int64), np.zeros((count, 2), np.int64)
    arrays: list[NDArray[Any]] = [*floats[:-2], sources, floats[-2], views, floats[-1]]
    batch = Batch(*arrays)
    for group in range(groups):
        scenario = (any_scenario if augment else real)(corpus, random)
        painter = Painter(corpus, random, scenario, size, augment)
        start, base = group * GROUP, group * len(SOURCES)
        for role, i in enumerate(range(start, start + GROUP)):
            batch.priors[i], batch.boxes[i], batch.present[i], mask = painter.paint(role, batch.crops[i])
            if mask is not None:
                batch.masks[i, 0], batch.masked[i] = (mask[1::4, 1::4] + mask[2::4, 2::4]) / 2, 1
        histograms = []
        for slot, role in enumerate(SOURCES):
            place = batch.boxes[start + role]
            place = place if slot < 2 else _strayed(random, place, painter.drifts[PAIR_OF[role]], size)
            batch.sources[base + slot], batch.remembered[base + slot] = start + role, place
            histograms.append(colour.histograms(batch.crops[start + role], *place.tolist()))
        for i, first, near, far in zip(range(start, start + GROUP), FIRST, NEAR, FAR, strict=True):
            # A stale recent view, or none but the first, as after a loss.
            age = 0 if scenario.recast else random.random()
            recent = near if age < 0.55 else far if age < 0.8 else first
            slots = (first, first, first) if age > 0.88 else (first, recent, far)
            shares = random.dirichlet((2, 2, 2)).astype(np.float32)
            batch.views[i] = base + first, base + recent
            np.add.at(batch.shares[i], base + np.array(slots), shares)
            counts: Any = sum(share * histograms[slot] for slot, share in zip(slots, shares, strict=True))
            batch.colours[i, 0] = colour.likelihood(batch.crops[i], counts)
    return batch


def _strayed(random: Generator, place: NDArray[np.float32], drift: Matrix, size: int) -> Matrix:
    """The box that a tracker might have remembered. If these were good, the matcher would copy them, and its
    own errors would add up."""
    errors = drift + random.normal(0, (0.035, 0.035, 0.06, 0.06))
    if random.random() < 0.06:
        errors[:2] = on_square(random.uniform(0, 2 * math.pi)) * random.uniform(0.5, 1.1)
    return np.concatenate(
        [np.clip(place[:2] + errors[:2] * place[2:], 0, size), place[2:] * np.exp(errors[2:])]
    )
