"""A co-tracker's accuracy, and how much of it the SVM was asked for."""

from collections.abc import Sequence

import numpy as np

from keepsight.core.tracking import Tracker
from keepsight.cotracking.engine import CotrackingEngine
from keepsight.training.clips import Clip
from keepsight.training.trials import run_scores


def validate(tracker: Tracker, clips: Sequence[Clip]) -> dict[str, float]:
    """The mean AUC, and the share of all samples that the SVM scored, both in percent."""
    engine = tracker.engine
    assert isinstance(engine, CotrackingEngine)
    runs = [(auc, engine.query_count, engine.sample_count) for auc in run_scores(tracker, clips)]
    auc, queries, samples = np.mean(runs, axis=0).tolist()
    return {"auc": round(auc, 2), "query_rate": round(100 * queries / max(samples, 1), 2)}
