"""Running trackers over annotated sequences, storing their boxes, and scoring them."""

from keepsight.evaluation import metrics
from keepsight.evaluation.bootstrap import Interval, paired_bootstrap
from keepsight.evaluation.experiment import evaluate
from keepsight.evaluation.results import read_scores
from keepsight.evaluation.running import Run, run_sequence
from keepsight.evaluation.scoring import Scores, SequenceScore, score, score_all, score_sequence, summarise

__all__ = [
    "Interval",
    "Run",
    "Scores",
    "SequenceScore",
    "evaluate",
    "metrics",
    "paired_bootstrap",
    "read_scores",
    "run_sequence",
    "score",
    "score_all",
    "score_sequence",
    "summarise",
]
