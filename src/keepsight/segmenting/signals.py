"""The evidence on which the policy acts and the arbiter judges."""

import math

import numpy as np

from keepsight.adaptive import signals as tracker_signals
from keepsight.adaptive.motion import distance
from keepsight.box import Box, overlap
from keepsight.core.frames import FloatArray, Frame
from keepsight.core.tracking import Estimate
from keepsight.segmenting.arbiter import Case, edges
from keepsight.segmenting.following import Follower, Sighting, Trace
from keepsight.segmenting.windows import mapped, visible

_BEFORE = ("relative_peak", "innovation", "usual_innovation", "relative_logit", "quality", "doubts", "lost")
#: The policy's input. It begins with signals of the default tracker.
NAMES = (
    *_BEFORE,
    "age",  # log of the frames since the segmenter was consulted
    "reshaping",  # how far the logs of the tracker's width and height have moved since then
    "disagreement",  # 1 less the overlap of the tracker's box and the chosen one, then
    "usual_disagreement",
    "chance",  # of the chosen box being on the target, then
    "side",  # log of the box's side in pixels
    "load",  # the segmenter's runs a frame, lately
    "price",  # of a consultation
)
INDEX = {name: i for i, name in enumerate(NAMES)}
_AFTER = ("logit", "relative_logit", "quality", "runner_up", "doubts", "relative_resemblance")
#: The arbiter's input. It too begins with the default tracker's, about that tracker's box.
EVIDENCE = (
    *_AFTER,
    "confidence",
    "lost",
    "mask_quality",
    "presence",
    "stability",
    "consensus",
    "cut",
    "solidity",  # the share of its box that the mask fills
    "first_likeness",  # of the features under the mask to the first mask's
    "likeness",  # and to the latest's
    "first_pointer",  # the same for the object pointers
    "pointer",
    "growth",  # how far the log of the mask's area is from the latest's
    "jump",  # log(1 + the distance from the latest mask, in its sides)
    "staleness",  # log of the frames since that mask
    "agreement",  # the overlap of the tracker's box and the fitted one
    "usual_agreement",
    "first_fit",  # the overlap of the user's box and the first mask's
    "side",
    "chance",  # at the last consultation
)
#: For each edge: how far outward a box's lies from another's, in the boxes' own width or height.
EDGE_EVIDENCE = (
    "fitted_from_tracker",
    "its_size",
    "its_last",
    "its_usual",
    "fitted_from_mask",
    "lax_from_mask",
    "core_from_mask",
    "at_border",  # 1 where the frame cuts the mask off
    "upright",  # 1 for the left and right edges
)
LAX = -2.5  # the threshold of the logits for the lax box
USUAL_RATE, LOAD_RATE = 0.25, 0.04  # for each consultation, and for each frame
_OUTWARD = np.array([-1, -1, 1, 1])


class History:
    """What the last consultations showed."""

    def __init__(self, box: Box, mask_box: Box) -> None:
        self.first_box, self.first_mask_box = box, mask_box
        self.tracked = self.chosen = box  # the tracker's box and the chosen one, at the last consultation
        self.age = self.staleness = 0
        self.chance, self.load = 1.0, 0.0
        self._disagreement = self._usual_disagreement = 0.15
        self._usual_agreement = 0.8
        self._offsets, self._usual_offsets = np.zeros((2, 4), np.float32)

    def mask_box(self, box: Box) -> Box:
        """Where the mask would be, if `box` were the user's."""
        return mapped(self.first_mask_box, self.first_box, box)

    def end_frame(self, runs: int) -> None:
        self.load += LOAD_RATE * (runs - self.load)

    def note(self, tracked: Box, chosen: Box, chance: float, case: Case | None) -> None:
        self.tracked, self.chosen, self.chance, self.age = tracked, chosen, chance, 0
        self._disagreement = 1 - overlap(tracked, chosen)
        self._usual_disagreement += USUAL_RATE * (self._disagreement - self._usual_disagreement)
        agreement = case.evidence[EVIDENCE.index("agreement")] if case else 0.0
        self._usual_agreement += USUAL_RATE * (float(agreement) - self._usual_agreement)
        if case:
            self._offsets = case.edge_evidence[:, 0]
            self._usual_offsets += USUAL_RATE * (self._offsets - self._usual_offsets)

    def signals(self, tracker_state: FloatArray, box: Box, price: float) -> FloatArray:
        """In the order of `NAMES`. `box` is the tracker's latest."""
        values = (
            *(tracker_state[tracker_signals.INDEX[name]] for name in _BEFORE),
            math.log(min(self.age + 1, 30)),
            abs(math.log(box.w / self.tracked.w)) + abs(math.log(box.h / self.tracked.h)),
            self._disagreement,
            self._usual_disagreement,
            self.chance,
            _side(box),
            self.load,
            price,
        )
        return np.array(values, np.float32)

    def case(
        self, frame: Frame, tracked: Estimate, verified: FloatArray, sighting: Sighting, follower: Follower
    ) -> Case:
        """`verified` is what the tracker's own verifier saw."""
        reading, outline, latest = sighting.reading, sighting.reading.outline, follower.latest
        mask = visible(sighting.box, frame)
        fitted = mapped(self.first_box, self.first_mask_box, mask)
        lax, core = (
            visible(one.box or mask, frame) for one in (outline.shifted(LAX), outline.without_specks())
        )
        boxes = np.array([edges(box) for box in (tracked.box, fitted, mask, lax, core)], np.float32)
        evidence = (
            *(verified[tracker_signals.EVIDENCE.index(name)] for name in _AFTER),
            tracked.confidence,
            tracked.lost,
            reading.quality,
            reading.presence,
            outline.stability,
            sighting.consensus,
            outline.cut,
            outline.area / sighting.box.side**2,
            *(float(sighting.appearance @ trace.appearance) for trace in (follower.first, latest)),
            *(_cosine(reading.pointer, trace) for trace in (follower.first, latest)),
            abs(math.log(outline.area / latest.area)),
            math.log1p(distance(latest.box, mask)),
            math.log(min(self.staleness, 30)),
            overlap(tracked.box, fitted),
            self._usual_agreement,
            overlap(self.first_box, self.first_mask_box),
            _side(fitted),
            self.chance,
        )
        sizes = np.tile(np.add(tracked.box[2:], fitted[2:]) / 2, 2)
        offsets, *from_mask = np.clip(
            _OUTWARD * (boxes[[1, 1, 3, 4]] - boxes[[0, 2, 2, 2]]) / sizes, -0.6, 0.6
        )
        at_border = np.abs(boxes[2] - (0, 0, frame.width, frame.height)) < 2
        columns = offsets, abs(offsets), self._offsets, self._usual_offsets, *from_mask, at_border
        return Case(boxes, np.array(evidence, np.float32), np.array([*columns, (1, 0, 1, 0)], np.float32).T)


def _side(box: Box) -> float:
    return math.log(min(box.side, 200))


def _cosine(pointer: FloatArray, trace: Trace) -> float:
    return float(pointer @ trace.pointer / (np.linalg.norm(pointer) * np.linalg.norm(trace.pointer) + 1e-6))
