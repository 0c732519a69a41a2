"""The main classifier's uncertainty, and the two rules by which the classifiers share the labelling.

Scores travel as log odds: the paper's h is their logistic function, and its threshold of 1/2 is their 0.
"""

import numpy as np
from numpy.typing import NDArray

from keepsight.core.frames import FloatArray
from keepsight.cotracking.sampling import Mask

BINS = 100
MARGINS = np.linspace(0, 0.5, 25)


def score(logits: FloatArray) -> FloatArray:
    """The paper's h, from 0 to 1."""
    return (1 + np.tanh(logits / 2)) / 2


def histogram(scores: FloatArray) -> FloatArray:
    """The share of samples in each of BINS equal bins of uncertainty, 1 - 2|h - 1/2|."""
    bins = np.minimum(((1 - 2 * np.abs(scores - 0.5)) * BINS).astype(np.intp), BINS - 1)
    return (np.bincount(bins, minlength=BINS) / len(scores)).astype(np.float32)


def queried(scores: FloatArray, margin: float | NDArray[np.float64]) -> Mask:
    """The samples that the main classifier passes on to the auxiliary one (Meshgi et al., eq. 3)."""
    return np.abs(scores - 0.5) <= np.float32(margin)


def nearest_action(margin: float) -> int:
    return int(np.abs(MARGINS - margin).argmin())


class ClassicRule:
    """Co-tracking (eq. 2): a classifier in doubt defers to the other, and otherwise the two vote."""

    DOUBT = 0.1
    FORGETTING = 0.1

    def __init__(self) -> None:
        self.agreement = np.ones(2, np.float32)

    def __call__(self, first: FloatArray, second: FloatArray) -> FloatArray:
        """Merge two classifiers' log odds, and reweigh each by how often it agrees with the result."""
        scores = score(np.stack([first, second]))
        sure = np.abs(scores - 0.5) > self.DOUBT
        weights = self.agreement[:, None] * (sure | ~sure.any(axis=0))
        merged = np.clip((weights * scores).sum(axis=0) / weights.sum(axis=0), 1e-6, 1 - 1e-6)
        # Plain background is left out: both are always right about it, so the weights would never move.
        contested = (scores > 0.5).any(axis=0)
        if contested.any():
            agreed = ((scores > 0.5) == (merged > 0.5))[:, contested].mean(axis=1)
            self.agreement += self.FORGETTING * (np.maximum(agreed, 0.01) - self.agreement)
        return np.log(merged / (1 - merged))
