"""How much of a score, or of a gain, is owed to the choice of sequences."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from keepsight.core.errors import KeepsightError

RESAMPLES = 10_000


class Interval(NamedTuple):
    """A mean and its 95% percentile interval."""

    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.mean:+.1f} [{self.low:+.1f}, {self.high:+.1f}]"


def bootstrap(scores: ArrayLike, seed: int = 0) -> Interval:
    """The mean of one score a sequence, resampling the sequences."""
    values = np.asarray(scores, np.float64)
    random = np.random.default_rng(seed)
    # In ten parts, to bound the memory for data sets of thousands of sequences.
    means = [random.choice(values, (RESAMPLES // 10, len(values))).mean(1) for _ in range(10)]
    low, high = np.percentile(means, [2.5, 97.5])
    return Interval(float(values.mean()), float(low), float(high))


def paired_bootstrap(scores: ArrayLike, baseline: ArrayLike, seed: int = 0) -> Interval:
    """The mean gain of `scores` over `baseline`: one score a sequence each, in the same order."""
    a, b = np.asarray(scores, np.float64), np.asarray(baseline, np.float64)
    if a.ndim != 1 or a.shape != b.shape or not a.size:
        raise KeepsightError(f"Pairing needs two equally long lists of scores, not {a.shape} and {b.shape}.")
    return bootstrap(a - b, seed)
