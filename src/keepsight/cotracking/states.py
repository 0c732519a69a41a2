"""From a histogram of uncertainty to a row of the Q-table: its mean, variance and shape."""

from typing import NamedTuple

import numpy as np

from keepsight.core.frames import FloatArray
from keepsight.cotracking.uncertainty import BINS

SHAPES = ("certain", "uncertain", "two-peaked", "flat")
_CENTRES = (np.arange(BINS) + 0.5) / BINS
# Rows that take a histogram to its mean, its mean square, and its mass in each third.
_SUMS = np.stack([_CENTRES, _CENTRES**2, *((_CENTRES * 3).astype(int) == third for third in range(3))])


class Summary(NamedTuple):
    mean: float
    variance: float
    shape: int  # an index into SHAPES


def summarise(histogram: FloatArray) -> Summary:
    mean, square, low, middle, high = (_SUMS * histogram).sum(axis=1).tolist()
    if min(low, high) > middle:
        shape = "two-peaked"
    elif max(low, middle, high) < 0.5:
        shape = "flat"
    else:
        shape = "certain" if low >= 0.5 else "uncertain"
    return Summary(mean, square - mean**2, SHAPES.index(shape))


class States(NamedTuple):
    """Levels are quantiles of training footage: equal steps would put nearly every frame on the first."""

    mean_edges: FloatArray  # (means - 1,)
    # (means, variances - 1). Variance rises with the mean, so each level of the mean has its own edges.
    variance_edges: FloatArray

    @classmethod
    def fit(cls, histograms: list[FloatArray], means: int, variances: int) -> States:
        mean, variance, _ = np.array([summarise(histogram) for histogram in histograms]).T
        groups = np.array_split(variance[mean.argsort()], means)
        variance_edges = [np.quantile(group, np.arange(1, variances) / variances) for group in groups]
        mean_edges = np.quantile(mean, np.arange(1, means) / means)
        return cls(mean_edges.astype(np.float32), np.array(variance_edges, np.float32))

    @property
    def size(self) -> int:
        means, edges = self.variance_edges.shape
        return means * (edges + 1) * len(SHAPES)

    def row(self, histogram: FloatArray) -> int:
        mean, variance, shape = summarise(histogram)
        mean_level = int(self.mean_edges.searchsorted(mean))
        edges = self.variance_edges[mean_level]
        return (mean_level * (len(edges) + 1) + int(edges.searchsorted(variance))) * len(SHAPES) + shape
