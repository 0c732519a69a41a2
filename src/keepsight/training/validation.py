"""A quick score on decoded clips, for choosing between checkpoints."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from keepsight.core.tracking import Tracker
from keepsight.evaluation import metrics
from keepsight.training.clips import Clip

# One very long clip would take most of the time, and still count as one.
MAX_FRAMES = 300


def track_clip(tracker: Tracker, clip: Clip, limit: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The tracker's boxes and the true ones, for up to `limit` frames from the first box."""
    first = clip.present[0]
    truth = clip.truth[first : min(first + limit, clip.present[-1] + 1)]
    tracker.init(clip.frame(first), truth[0])
    boxes = [tracker.update(clip.frame(first + step)).box for step in range(1, len(truth))]
    return np.array([truth[0], *boxes]), truth


def clip_scores(tracker: Tracker, clips: Sequence[Clip], limit: int = MAX_FRAMES) -> NDArray[np.float64]:
    """Each clip's success AUC over its first `limit` frames."""
    return np.array([metrics.auc(*track_clip(tracker, clip, limit)) for clip in clips])
