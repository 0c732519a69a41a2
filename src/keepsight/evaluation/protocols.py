"""Where runs start and end: `starts`, and the three of Wu, Lim and Yang's "Object Tracking Benchmark"."""

import math
from typing import NamedTuple

import numpy as np

from keepsight.box import Box
from keepsight.core.errors import KeepsightError, unknown
from keepsight.datasets import Sequence
from keepsight.evaluation.metrics import Floats

PROTOCOLS = ("ope", "tre", "sre", "starts")
STARTS = 4
STARTS_LONGEST_RUN = 300
STARTS_SMALLEST_SIDE = 4
TRE_STARTS = 20
TRE_SHORTEST_RUN = 20

SHIFTS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
# OTB's four diagonal "shifts" pull one corner outwards, and leave the opposite one in place.
CORNERS = {"top-left": (-1, -1), "top-right": (1, -1), "bottom-left": (-1, 1), "bottom-right": (1, 1)}
SCALES = {"scale-080": 0.8, "scale-090": 0.9, "scale-110": 1.1, "scale-120": 1.2}


class Start(NamedTuple):
    frame: int
    protocol: str = "ope"
    variant: str = ""  # tells the runs of one sequence apart

    def frames(self, length: int) -> range:
        """The frames of its run in a sequence of `length`, in the order that they are tracked."""
        if self.protocol != "starts":
            return range(self.frame, length)
        way = range(self.frame, length) if self.frame < length / 2 else range(self.frame, -1, -1)
        return way[:STARTS_LONGEST_RUN]


def first_start(sequence: Sequence) -> Start:
    if not sequence.visible.any():
        raise KeepsightError(f"{sequence.name} has no box to start from.")
    return Start(int(sequence.visible.argmax()))


def starts(sequence: Sequence, protocol: str) -> list[Start]:
    first = first_start(sequence)
    if protocol == "ope":
        return [first]
    if protocol == "sre":
        return [Start(first.frame, protocol, variant) for variant in (*SHIFTS, *CORNERS, *SCALES)]
    if protocol == "tre":
        return [Start(frame, protocol, f"from-{frame}") for frame in _spread(sequence) or [first.frame]]
    if protocol == "starts":
        return [Start(frame, protocol, f"from-{frame}") for frame in _evenly_spaced(sequence)]
    raise unknown("protocol", protocol, PROTOCOLS)


def _evenly_spaced(sequence: Sequence) -> list[int]:
    """Always four, so a sequence with fewer boxes repeats some. Tiny boxes serve only if all are tiny."""
    large = (sequence.truth[:, 2:] >= STARTS_SMALLEST_SIDE).all(1)
    frames = np.flatnonzero(large if large.any() else sequence.visible)
    return frames[np.linspace(0, len(frames) - 1, STARTS).round().astype(int)].tolist()


def _spread(sequence: Sequence) -> list[int]:
    """Even steps through the frames whose box is fit to start from."""
    fit = sequence.visible & (sequence.truth[:, :2] >= 0).all(1)
    fit[max(len(fit) - TRE_SHORTEST_RUN + 1, 0) :] = False
    frames = np.setdiff1d(np.flatnonzero(fit), sequence.unfit_starts)
    if not len(frames):
        return []
    steps = np.minimum(np.arange(TRE_STARTS) * len(frames) // (TRE_STARTS - 1), len(frames) - 1)
    return np.unique(frames[steps]).tolist()


def start_box(sequence: Sequence, start: Start, width: int, height: int) -> Box:
    """The true box, or under SRE the disturbed one, rounded and kept in the frame as OTB's toolkit does."""
    box = Box(*sequence.truth[start.frame].tolist())
    if start.protocol != "sre":
        return box
    x, y, w, h = _disturb(box, start.variant)
    x, y = max(x, 0), max(y, 0)
    return Box(x, y, min(w, width - x), min(h, height - y))


def _disturb(box: Box, variant: str) -> Box:
    if variant in SHIFTS:
        dx, dy = SHIFTS[variant]
        return Box(box.x + dx * math.ceil(box.w / 10), box.y + dy * math.ceil(box.h / 10), box.w, box.h)
    if variant in CORNERS:
        dx, dy = CORNERS[variant]
        (x, w), (y, h) = _pull(box.x, box.w, dx), _pull(box.y, box.h, dy)
        return Box(x, y, w, h)
    scale = SCALES[variant]
    return Box(*map(_round, Box.from_centre(*box.centre, scale * box.w, scale * box.h)))


def undo_start(boxes: Floats, start: Start) -> Floats:
    """A run's boxes as they are scored. Under SRE, OTB's toolkit takes the start's scale out, and rounds."""
    if start.protocol != "sre":
        return boxes
    sides = boxes[:, 2:] / SCALES.get(start.variant, 1)
    # It counts pixels from 1, and puts a box's centre at x + (w - 1) / 2.
    scaled = np.hstack([boxes[:, :2] + 1 + (boxes[:, 2:] - 1 - sides) / 2, sides])
    return np.trunc(scaled + np.copysign(0.5, scaled)) - (1, 1, 0, 0)


def _pull(low: float, size: float, direction: int) -> tuple[float, float]:
    if direction > 0:
        return low, _round(low + size + size / 10) - low
    pulled = _round(low - size / 10)
    return pulled, low + size - pulled


def _round(value: float) -> float:
    """Halves go up, as in MATLAB; Python's go to the even number."""
    return float(math.floor(value + 0.5))
