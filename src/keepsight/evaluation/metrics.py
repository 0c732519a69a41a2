"""The field's measures, on plain arrays. Boxes are (N, 4); curves are shares, and scores are in percent."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from keepsight.box import overlaps
from keepsight.datasets.files import is_box

type Floats = NDArray[np.float64]

OVERLAP_THRESHOLDS = np.linspace(0, 1, 21)
PIXEL_THRESHOLDS = np.arange(51.0)
NORMALISED_THRESHOLDS = np.arange(51) / 100
MAX_CONFIDENCE_THRESHOLDS = 1000


def hold_last(boxes: Floats, where: NDArray[np.bool_] | bool = True) -> Floats:
    """Give each row that is no box the row before it, as OTB's and LaSOT's toolkits do."""
    return boxes[np.maximum.accumulate(np.where(~is_box(boxes) & where, 0, np.arange(len(boxes))))]


def centre_offsets(boxes: Floats, truth: Floats) -> Floats:
    """(N, 2), in pixels."""
    return (boxes[:, :2] + boxes[:, 2:] / 2) - (truth[:, :2] + truth[:, 2:] / 2)


def centre_errors(boxes: Floats, truth: Floats) -> Floats:
    return np.linalg.norm(centre_offsets(boxes, truth), axis=1)


def normalised_errors(boxes: Floats, truth: Floats) -> Floats:
    """LaSOT's centre error, in true widths and heights."""
    return np.linalg.norm(centre_offsets(boxes, truth) / truth[:, 2:], axis=1)


def success_curve(frame_overlaps: Floats, thresholds: Floats = OVERLAP_THRESHOLDS) -> Floats:
    """The share of frames above each threshold. None is above 1, so the best mean is 20/21."""
    return (frame_overlaps[:, None] > thresholds).mean(0)


def precision_curve(errors: Floats, thresholds: Floats = PIXEL_THRESHOLDS) -> Floats:
    """The share of frames within each threshold. NaN is a miss."""
    return np.searchsorted(np.sort(errors), thresholds, side="right") / len(errors)


def auc(boxes: ArrayLike, truth: ArrayLike) -> float:
    """Success AUC of one run, over the frames that have a true box."""
    truth = np.asarray(truth, np.float64)
    return 100 * float(success_curve(overlaps(boxes, truth)[is_box(truth)]).mean())


def clip_to_image(boxes: Floats, size: tuple[int, int]) -> Floats:
    """GOT-10k's clipping: a box that crosses the left or top edge is moved in, where others cut it."""
    corner = np.clip(boxes[:, :2], 0, size)
    return np.hstack([corner, np.clip(boxes[:, 2:], 0, size - corner)])


class Detections(NamedTuple):
    """One sequence's frames, as the long-term measures see them."""

    overlaps: Floats  # 0 where the target is absent
    confidence: Floats
    visible: int  # how many of the frames show the target


class LongTerm(NamedTuple):
    f_score: float
    precision: float
    recall: float
    threshold: float


def long_term(sequences: Sequence[Detections]) -> LongTerm:
    """VOT's tracking precision and recall, averaged over sequences, at the confidence with the best F."""
    thresholds = np.unique(np.concatenate([one.confidence for one in sequences]))
    thresholds = thresholds[:: len(thresholds) // MAX_CONFIDENCE_THRESHOLDS + 1]
    precision, recall = np.mean([_precision_and_recall(one, thresholds) for one in sequences], axis=0)
    f_scores = 2 * precision * recall / np.maximum(precision + recall, 1e-12)
    best = f_scores.argmax()
    return LongTerm(100 * f_scores[best], 100 * precision[best], 100 * recall[best], thresholds[best])


def _precision_and_recall(one: Detections, thresholds: Floats) -> tuple[Floats, Floats]:
    order = np.argsort(-one.confidence)
    reported = np.searchsorted(-one.confidence[order], -thresholds, side="right")
    total = np.concatenate([[0], np.cumsum(one.overlaps[order])])[reported]
    return np.where(reported > 0, total / np.maximum(reported, 1), 1), total / max(one.visible, 1)
