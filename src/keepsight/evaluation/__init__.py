"""Running trackers over annotated sequences, storing their boxes, and scoring them."""

from keepsight.evaluation import metrics
from keepsight.evaluation.bootstrap import Interval, paired_bootstrap
from keepsight.evaluation.running import Run, run_sequence
from keepsight.evaluation.scoring import Scores, SequenceScore, score, score_all, score_sequence, summarise

__all__ = [
    "Interval",
    "Run",
    "Scores",
    "SequenceScore",
    "metrics",
    "paired_bootstrap",
    "run_sequence",
    "score",
    "score_all",
    "score_sequence",
    "summarise",
]
