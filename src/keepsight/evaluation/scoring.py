"""Scores runs against a sequence's truth, by its benchmark's rules, and sums them up over a data set."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keepsight.box import overlaps
from keepsight.core.errors import KeepsightError
from keepsight.datasets import Sequence
from keepsight.datasets.files import pixel_shift
from keepsight.evaluation import metrics
from keepsight.evaluation.mask_metrics import contour_accuracy, region_similarity
from keepsight.evaluation.metrics import Detections, Floats
from keepsight.evaluation.protocols import starts, undo_start
from keepsight.evaluation.running import AnyTracker, Run, run_starts

WRONG_BELOW = 0.1  # IoU


@dataclass(frozen=True)
class SequenceScore:
    """One tracker on one sequence. Runs are averaged under `starts`, and otherwise pooled over frames."""

    sequence: Sequence
    runs: list[Run]
    frames: int  # how many count towards the curves
    success_curve: Floats
    precision_curve: Floats
    normalised_curve: Floats
    false_lost: float  # flagged lost, in percent of the frames that show the target
    wrong_unflagged: float  # off the target and not flagged, likewise
    pooled_auc: float  # with each frame weighing the same, under any protocol
    timelines: list[Floats]  # each run's overlap on each frame; NaN outside it, and where there is no truth
    later_overlaps: Floats  # GOT-10k's: without start frames, and clipped to the image if its size is known
    detections: Detections
    j: float | None = None  # DAVIS's region similarity, in percent, if both the runs and the truth have masks
    f: float | None = None  # and its contour accuracy

    @property
    def timeline(self) -> Floats:
        return self.timelines[0]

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
type Scores = Mapping[str, list[SequenceScore]]

MEANS = (
    *("auc", "false_lost", "wrong_unflagged", "precision", "success_50", "success_60"),
    *("normalised_precision", "normalised_precision_auc"),
)


def score_sequence(sequence: Sequence, *runs: Run) -> SequenceScore:
    """Frames without a true box are left out, except where the benchmark's own toolkit counts them."""
    by_run = runs[0].plan.protocol == "starts"
    rows = np.concatenate([run.frames for run in runs])
    owner = np.repeat(np.arange(len(runs)), [len(run.frames) for run in runs])
    later = np.diff(owner, prepend=-1) == 0
    boxes = np.concatenate([_boxes(sequence, run) for run in runs])
    lost = np.concatenate([_lost(run) for run in runs]) & later
    truth, visible = sequence.truth[rows], sequence.visible[rows]
    overlap = overlaps(boxes, truth)
    errors, normalised = metrics.centre_errors(boxes, truth), metrics.normalised_errors(boxes, truth)
    counted, success = visible, overlap
    if sequence.benchmark in ("lasot", "uav123") and not by_run:
        counted, waived = np.ones_like(visible), _waived(sequence)[rows]
        success, errors, normalised = (np.where(waived, 0, each) for each in (overlap, errors, normalised))

    def average(measure: Callable[[Any], Any], values: Any, among: Any = counted) -> Any:
        parts = [among & (owner == number) for number in range(len(runs))] if by_run else [among]
        return np.mean([measure(values[part]) for part in parts], axis=0)

    timelines = np.full((len(runs), len(sequence.truth)), np.nan)
    timelines[owner, rows] = np.where(visible, overlap, np.nan)
    clipped = overlap
    if sequence.size:
        clipped = overlaps(*(metrics.clip_to_image(each, sequence.size) for each in (boxes, truth)))
    known = later & (visible | sequence.absent[rows])
    confidence = np.concatenate([run.confidence[run.frames] for run in runs])
    # A tracker that gives no confidence is sure whenever it is not lost.
    confidence = np.where(np.isnan(confidence), ~lost, confidence)
    return SequenceScore(
        sequence,
        list(runs),
        frames=int(counted.sum()),
        success_curve=average(metrics.success_curve, success),
        precision_curve=average(metrics.precision_curve, errors),
        normalised_curve=average(
            partial(metrics.precision_curve, thresholds=metrics.NORMALISED_THRESHOLDS),
            normalised,
        ),
        false_lost=100 * float(average(np.mean, lost, visible)),
        wrong_unflagged=100 * float(average(np.mean, (overlap < WRONG_BELOW) & ~lost, visible)),
        pooled_auc=100 * float(metrics.success_curve(success[counted]).mean()),
        timelines=list(timelines),
        later_overlaps=clipped[later & visible],
        detections=Detections(overlap[known], confidence[known], int((later & visible).sum())),
        **_mask_scores(sequence, runs),
    )


def _mask_scores(sequence: Sequence, runs: tuple[Run, ...]) -> dict[str, float]:
    """As in DAVIS's toolkit, a run's first and last frames are left out."""
    if not any(run.masks for run in runs):
        return {}
    means = []
    for run in runs:
        scores = []
        for row in filter(sequence.mask_files.__contains__, run.frames[1:-1].tolist()):
            truth = sequence.true_mask(row)
            mask = run.masks[row].array() if row in run.masks else np.zeros_like(truth)
            if mask.shape != truth.shape:
                raise KeepsightError(f"The mask {sequence.mask_files[row]} is not of its frame's size.")
            scores.append((region_similarity(mask, truth), contour_accuracy(mask, truth)))
        means += [np.mean(scores, 0)] if scores else []
    return dict(zip("jf", (100 * np.mean(means, 0)).tolist(), strict=True)) if means else {}


def _waived(sequence: Sequence) -> NDArray[np.bool_]:
    """Frames that LaSOT's and UAV123's toolkits count as a miss in success, and yet a hit in precision.

    Those are the ones whose true box, counted from 1, is not four positive numbers.
    """
    waived = ~(sequence.truth + pixel_shift(1) > 0).all(1)
    return waived & ~sequence.absent if sequence.benchmark == "lasot" else waived


def _boxes(sequence: Sequence, run: Run) -> Floats:
    boxes = run.boxes[run.frames]
    if run.plan.protocol != "sre":  # There, a gap after the start holds the disturbed box.
        boxes[0] = sequence.truth[run.start]
    if sequence.benchmark == "got10k":
        boxes = np.where(metrics.is_box(boxes)[:, None], boxes, np.nan)
    else:
        # UAV123's toolkit fills no gap while the target is absent, so such a gap lasts past its return.
        boxes = metrics.hold_last(boxes, sequence.visible[run.frames] | (sequence.benchmark != "uav123"))
    boxes = undo_start(boxes, run.plan)
    boxes[0] = sequence.truth[run.start]
    return boxes


def _lost(run: Run) -> NDArray[np.bool_]:
    """Giving no box is the only way to say so in a plain file of boxes."""
    return (run.lost | ~metrics.is_box(run.boxes))[run.frames]


def summarise(scores: list[SequenceScore]) -> dict[str, Any]:
    """One tracker's figures on a data set, in percent. A figure that cannot be had is None."""
    summary: dict[str, Any] = {name: float(np.mean([getattr(one, name) for one in scores])) for name in MEANS}
    later = np.concatenate([one.later_overlaps for one in scores])
    pooled = {"ao": later, "sr_50": later > 0.5, "sr_75": later > 0.75}
    summary |= {name: 100 * float(values.mean()) if later.size else None for name, values in pooled.items()}
    tracked = [one.detections for one in scores if one.detections.visible]
    seconds = np.concatenate([run.seconds[run.frames[1:]] for one in scores for run in one.runs])
    return (
        summary
        | mask_means(scores)
        | {
            "pooled_auc": pooled_auc(scores),
            "f_score": metrics.long_term(tracked).f_score if tracked else None,
            "fps": float(len(seconds) / seconds.sum()) if seconds.sum() > 0 else None,
            "sequences": len(scores),
            "frames": sum(one.frames for one in scores),
        }
    )


def mask_means(scores: list[SequenceScore]) -> dict[str, float]:
    """`j`, `f` and `j_and_f`, over the sequences whose masks were scored. Empty if there are none."""
    if not (pairs := [(one.j, one.f) for one in scores if one.j is not None]):
        return {}
    j, f = np.array(pairs).mean(0).tolist()
    return {"j": j, "f": f, "j_and_f": (j + f) / 2}


def pooled_auc(scores: list[SequenceScore]) -> float:
    """Success AUC where each frame weighs the same, and not each sequence."""
    return float(np.average([one.pooled_auc for one in scores], weights=[one.frames for one in scores]))


def score_all(
    make_tracker: Callable[[], AnyTracker], sequences: Iterable[Sequence], protocol: str = "ope"
) -> list[SequenceScore]:
    """Run fresh trackers over each sequence, storing nothing."""
    scores = [score_sequence(one, *run_starts(make_tracker, one, starts(one, protocol))) for one in sequences]
    if not scores:
        raise KeepsightError("There are no sequences to score.")
    return scores


def score(
    make_tracker: Callable[[], AnyTracker], sequences: Iterable[Sequence], protocol: str = "ope"
) -> float:
    """The mean success AUC of `score_all`, in percent."""
    return float(np.mean([one.auc for one in score_all(make_tracker, sequences, protocol)]))
