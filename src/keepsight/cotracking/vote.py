"""The score-weighted votes for position and scale. A sample's weight is its odds, to a power.

They are kernels since each reads a handful of numbers, and scoring every margin takes dozens a frame.
"""

import math

import numpy as np

from keepsight.core.frames import FloatArray
from keepsight.core.kernels import kernel
from keepsight.cotracking.sampling import Grid
from keepsight.cotracking.uncertainty import score

# With these powers, a vote among three points on a typical peak lands near its top, and not beyond it.
POSITION_POWER = 0.7
SCALE_POWER = 6.0


def position(logits: FloatArray, samples: Grid, best: int) -> FloatArray:
    """The shift in cells that sample `best` and its neighbours vote for. Look-alikes have no say."""
    return _position(logits, samples.reach, best)


@kernel(nogil=False)
def _position(logits: FloatArray, reach: int, best: int) -> FloatArray:
    side = 2 * reach + 1
    row, column = divmod(best, side)
    total = across = down = 0.0
    for y in range(max(row - 1, 0), min(row + 2, side)):
        for x in range(max(column - 1, 0), min(column + 2, side)):
            weight = math.exp(np.float64(logits[y * side + x] - logits[best]) * POSITION_POWER)
            total, across, down = total + weight, across + weight * (x - reach), down + weight * (y - reach)
    shift = np.empty(2, np.float32)
    shift[0], shift[1] = across / total, down / total
    return shift


def of_positives(logits: FloatArray, values: FloatArray) -> FloatArray:
    """The paper's vote: the mean of the positive samples' `values`, by their scores. With none, 0."""
    weights = score(logits) * (logits > 0)
    return weights @ values / (weights.sum() + np.float32(1e-9))


@kernel(nogil=False)
def scale(logits: FloatArray, factors: FloatArray) -> float:
    """The geometric mean of `factors`, each weighted by the best of its row of `logits`."""
    top = logits.max()
    total = growth = 0.0
    for index in range(len(factors)):
        weight = math.exp(float(logits[index].max() - top) * SCALE_POWER)
        total, growth = total + weight, growth + weight * math.log(factors[index])
    return math.exp(growth / total)
