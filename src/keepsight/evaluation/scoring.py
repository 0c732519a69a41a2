"""Scores runs against a sequence's truth, by its benchmark's rules, and sums them up over a data set."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from keepsight.box import overlaps
from keepsight.core.errors import KeepsightError
from keepsight.datasets import Sequence
from keepsight.evaluation import metrics
from keepsight.evaluation.metrics import Detections, Floats
from keepsight.evaluation.running import AnyTracker, Run, run_sequence


@dataclass(frozen=True)
class SequenceScore:
    """One tracker on one sequence. Several runs (TRE, SRE, repeats) are pooled over their frames."""

    sequence: Sequence
    runs: list[Run]
    frames: int  # how many count towards the curves
    success_curve: Floats
    precision_curve: Floats
    normalised_curve: Floats
    timeline: Floats  # the first run's overlap on each frame; NaN where there is no truth
    later_overlaps: Floats  # GOT-10k's: without start frames, and clipped to the image if its size is known
    detections: Detections

    @property
    def auc(self) -> float:
        return 100 * float(self.success_curve.mean())

    @property
    def precision(self) -> float:
        return 100 * float(self.precision_curve[20])

    @property
    def success_50(self) -> float:
        return 100 * float(self.success_curve[10])

    @property
    def success_60(self) -> float:
        return 100 * float(self.success_curve[12])

    @property
    def normalised_precision(self) -> float:
        """At 0.2, LaSOT's official figure."""
        return 100 * float(self.normalised_curve[20])

    @property
    def normalised_precision_auc(self) -> float:
        return 100 * float(self.normalised_curve.mean())


# Each tracker's scores, on the same sequences in the same order.
Scores = Mapping[str, list[SequenceScore]]

MEANS = ("auc", "precision", "success_50", "success_60", "normalised_precision", "normalised_precision_auc")


def score_sequence(sequence: Sequence, *runs: Run) -> SequenceScore:
    """Frames without a true box are left out, except on LaSOT, which counts them as misses."""
    rows = np.concatenate([np.arange(run.start, len(sequence.truth)) for run in runs])
    later = np.concatenate([np.arange(len(sequence.truth) - run.start) > 0 for run in runs])
    boxes = np.concatenate([_boxes(sequence, run) for run in runs])
    truth, visible = sequence.truth[rows], sequence.visible[rows]
    overlap = overlaps(boxes, truth)
    counted = visible | (sequence.benchmark == "lasot")

    timeline = np.full(len(sequence.truth), np.nan)
    timeline[runs[0].start :] = np.where(visible, overlap, np.nan)[: len(timeline) - runs[0].start]
    clipped = overlap
    if sequence.size:
        clipped = overlaps(*(metrics.clip_to_image(each, sequence.size) for each in (boxes, truth)))
    known = later & (visible | sequence.absent[rows])
    confidence = np.concatenate([_confidence(run) for run in runs])
    normalised = metrics.normalised_errors(boxes, truth)[counted]
    return SequenceScore(
        sequence,
        list(runs),
        frames=int(counted.sum()),
        success_curve=metrics.success_curve(overlap[counted]),
        precision_curve=metrics.precision_curve(metrics.centre_errors(boxes, truth)[counted]),
        normalised_curve=metrics.precision_curve(normalised, metrics.NORMALISED_THRESHOLDS),
        timeline=timeline,
        later_overlaps=clipped[later & visible],
        detections=Detections(overlap[known], confidence[known], int((later & visible).sum())),
    )


def _boxes(sequence: Sequence, run: Run) -> Floats:
    boxes = run.boxes[run.start :].copy()
    boxes[0] = sequence.truth[run.start]
    if sequence.benchmark == "got10k":
        return np.where(metrics.is_box(boxes)[:, None], boxes, np.nan)
    return metrics.hold_last(boxes)


def _confidence(run: Run) -> Floats:
    """A tracker that gives no confidence is sure whenever it gives a box."""
    sure = metrics.is_box(run.boxes) & ~run.lost
    return np.where(np.isnan(run.confidence), sure, run.confidence)[run.start :]


def summarise(scores: list[SequenceScore]) -> dict[str, Any]:
    """One tracker's figures on a data set, in percent. A figure that cannot be had is None."""
    summary: dict[str, Any] = {name: float(np.mean([getattr(one, name) for one in scores])) for name in MEANS}
    later = np.concatenate([one.later_overlaps for one in scores])
    pooled = {"ao": later, "sr_50": later > 0.5, "sr_75": later > 0.75}
    summary |= {name: 100 * float(values.mean()) if later.size else None for name, values in pooled.items()}
    tracked = [one.detections for one in scores if one.detections.visible]
    seconds = np.concatenate([run.seconds[run.start + 1 :] for one in scores for run in one.runs])
    return summary | {
        "pooled_auc": pooled_auc(scores),
        "f_score": metrics.long_term(tracked).f_score if tracked else None,
        "fps": float(len(seconds) / seconds.sum()) if seconds.sum() > 0 else None,
        "sequences": len(scores),
        "frames": sum(one.frames for one in scores),
    }


def pooled_auc(scores: list[SequenceScore]) -> float:
    """Success AUC where each frame weighs the same, and not each sequence."""
    return float(np.average([one.auc for one in scores], weights=[one.frames for one in scores]))


def score_all(make_tracker: Callable[[], AnyTracker], sequences: Iterable[Sequence]) -> list[SequenceScore]:
    """Run a fresh tracker over each sequence, storing nothing."""
    scores = [score_sequence(sequence, run_sequence(make_tracker(), sequence)) for sequence in sequences]
    if not scores:
        raise KeepsightError("There are no sequences to score.")
    return scores


def score(make_tracker: Callable[[], AnyTracker], sequences: Iterable[Sequence]) -> float:
    """The mean success AUC of `score_all`, in percent."""
    return float(np.mean([one.auc for one in score_all(make_tracker, sequences)]))
