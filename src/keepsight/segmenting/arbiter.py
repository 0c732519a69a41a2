"""Whom to believe when the tracker and the segmenter have both answered."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from scipy.special import softmax

from keepsight.box import Box, overlap
from keepsight.core.frames import FloatArray
from keepsight.models.network import Network

#: The boxes whose edges are blended, in order.
SOURCES = (
    "tracker",
    "fitted",  # that which is to the mask's box as the user's first box was to the first mask's
    "mask",
    "lax",  # the mask's box at a lower threshold, which takes in thin parts
    "core",  # and at a higher one, without specks
)
APART = 0.2  # the overlap under which the tracker's box and the fitted one are on different things
ON_TARGET, GOOD = 0.25, 0.5  # overlaps with the truth


class Case(NamedTuple):
    boxes: FloatArray  # (sources, 4): left, top, right, bottom
    evidence: FloatArray  # see `signals.EVIDENCE`
    edge_evidence: FloatArray  # (4, n): see `signals.EDGE_EVIDENCE`


class Verdict(NamedTuple):
    tracker: float  # the chance that its box is on the target
    segmenter: float  # the same for the fitted box
    good: float  # the chance that the box which follows from this verdict is good
    weights: FloatArray  # (sources, 4): the logits of each source's share in each edge


type Arbiter = Callable[[Case], Verdict]


class NetworkArbiter:
    def __init__(self, path: Path) -> None:
        self._network = Network(path)

    def __call__(self, case: Case) -> Verdict:
        chances, weights = self._network(case.evidence[None], case.edge_evidence[None])
        tracker, segmenter, good = chances[0].tolist()
        return Verdict(tracker, segmenter, good, weights[0])


def edges(box: Box) -> tuple[float, float, float, float]:
    return box.x, box.y, box.x + box.w, box.y + box.h


def from_edges(values: FloatArray) -> Box:
    left, top, right, bottom = values.tolist()
    return Box(left, top, max(right - left, 1), max(bottom - top, 1))


def are_apart(case: Case) -> bool:
    return overlap(from_edges(case.boxes[0]), from_edges(case.boxes[1])) < APART


def decide(case: Case, verdict: Verdict, tracker_lost: bool) -> tuple[Box, float]:
    """The frame's box, and its chance of being on the target."""
    if not (tracker_lost or are_apart(case)):
        first, chance = 0, max(verdict.tracker, verdict.segmenter)
    elif tracker_lost or verdict.segmenter > verdict.tracker:
        first, chance = 1, verdict.segmenter
    else:
        return from_edges(case.boxes[0]), verdict.tracker
    return from_edges((softmax(verdict.weights[first:], 0) * case.boxes[first:]).sum(0)), chance
