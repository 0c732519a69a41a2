"""What the papers' long runs share: checks on held-out clips, when to stop, and which runs may resume."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from keepsight.core.settings import Settings
from keepsight.core.tracking import Tracker
from keepsight.evaluation import metrics
from keepsight.evaluation.protocols import STARTS, Start
from keepsight.training.clips import Clip

# A third of the protocol's: in longer runs, one early loss decides more of the score.
RUN_FRAMES = 100

type Check = Mapping[str, float]


def run_scores(tracker: Tracker, clips: Sequence[Clip]) -> Iterator[float]:
    """The success AUC of each run of the `starts` protocol, cut short."""
    for clip in clips:
        for first in clip.present[np.linspace(0, len(clip.present) - 1, STARTS).round().astype(int)]:
            way = Start(int(first), "starts").frames(len(clip))[:RUN_FRAMES]
            tracker.init(clip.frame(first), clip.truth[first])
            boxes = [tracker.update(clip.frame(index)).box for index in way[1:]]
            yield metrics.auc([clip.truth[first], *boxes], clip.truth[way])


def held_out_auc(tracker: Tracker, clips: Sequence[Clip]) -> float:
    return round(float(np.mean(list(run_scores(tracker, clips)))), 2)


def unless_default(settings: Settings, *later: str) -> dict[str, Any]:
    """For a checkpoint's identity. At their defaults the `later` fields are None, as older ones lack them."""
    values = settings.as_dict()
    return values | {name: None for name in later if values[name] == getattr(type(settings), name)}


def best_check(checks: Sequence[Check]) -> Check:
    """Of equals, and without validation, the latest."""
    return max(reversed(checks), key=lambda check: check.get("auc", 0))


def is_flat(checks: Sequence[Check], patience: int) -> bool:
    """Whether the last `patience` checks have all failed to beat an earlier one. With 0, never."""
    scores = [check["auc"] for check in checks if "auc" in check]
    return 0 < patience < len(scores) and max(scores[-patience:]) <= max(scores[:-patience])
