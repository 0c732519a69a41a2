"""The score-weighted votes for position and scale. A sample's weight is its odds, to a power."""

import numpy as np

from keepsight.core.frames import FloatArray
from keepsight.cotracking.sampling import Grid
from keepsight.cotracking.uncertainty import score

# With these powers, a vote among three points on a typical peak lands near its top, and not beyond it.
POSITION_POWER = 0.7
SCALE_POWER = 6.0


def _weights(logits: FloatArray, power: float) -> FloatArray:
    weights = np.exp((logits - logits.max()) * power)
    return weights / weights.sum()


def position(logits: FloatArray, samples: Grid, best: int) -> FloatArray:
    """The shift in cells that sample `best` and its neighbours vote for. Look-alikes have no say."""
    row, column = divmod(best, samples.shape[1])
    near = np.s_[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
    weights = _weights(logits.reshape(samples.shape)[near], POSITION_POWER)
    return (weights[:, :, None] * samples.shifts.reshape(*samples.shape, 2)[near]).sum(axis=(0, 1))


def of_positives(logits: FloatArray, values: FloatArray) -> FloatArray:
    """The paper's vote: the mean of the positive samples' `values`, by their scores. With none, 0."""
    weights = score(logits) * (logits > 0)
    return weights @ values / (weights.sum() + np.float32(1e-9))


def scale(logits: FloatArray, factors: FloatArray) -> float:
    """The weighted geometric mean of `factors`, given each one's best sample."""
    return float(np.exp((_weights(logits, SCALE_POWER) * np.log(factors)).sum()))
