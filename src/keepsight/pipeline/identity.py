"""One id a target: which objects claim the same one, and whose claim gives way."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence, Set

import numpy as np
from numpy.typing import NDArray

from keepsight.box import Box, overlap, overlaps, shared_area
from keepsight.core.tracking import SAME_TARGET, Estimate

type Pair = tuple[int, int]  # of ids, the lower first

INSIDE = 0.85  # the share of a box that lies in another, for it to be drawn inside that one
PARTED = 0.4  # the same share, under which it has left that one
# A box drawn this close to a tracker's is a correction of who is who, and not a part of that object.
TAKEN_OVER = 0.7


def near(a: NDArray[np.float64], b: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Whether one of two (..., 4) boxes lies in the other's search window, which reaches a side beyond it."""
    gaps = np.maximum(a[..., :2] - b[..., :2] - b[..., 2:], b[..., :2] - a[..., :2] - a[..., 2:])
    return gaps.max(-1) < np.sqrt(np.maximum(a[..., 2] * a[..., 3], b[..., 2] * b[..., 3]))


def meetings(status: Mapping[int, Estimate], before: Set[Pair]) -> set[Pair]:
    """The pairs that know of each other: those that are near, and those that did while one stays lost.

    No others affect each other. So it shows in two tracks whether tracking them together would change them.
    """
    ids, boxes = list(status), np.array([estimate.box for estimate in status.values()]).reshape(-1, 4)
    close = np.argwhere(np.triu(near(boxes[:, None], boxes), 1)).tolist() if len(ids) > 1 else []
    pairs = {(ids[i], ids[j]) for i, j in close if not (status[ids[i]].lost and status[ids[j]].lost)}
    return pairs | {
        (a, b) for a, b in before if a in status and b in status and (status[a].lost or status[b].lost)
    }


def sharing(boxes: Mapping[int, Box], ids: Sequence[int]) -> set[Pair]:
    """The pairs in which one of `ids` is on the other's target."""
    pairs = ((id, other) for id in ids for other in boxes if other != id)
    return {(min(a, b), max(a, b)) for a, b in pairs if overlap(boxes[a], boxes[b]) > SAME_TARGET}


def drawn_inside(box: Box, other: Box, both_drawn: bool) -> bool:
    """Whether the two may share a target, as a face and its head do. A far smaller part never would."""
    iou = overlap(box, other)
    return _inner_share(box, other) >= INSIDE and iou > SAME_TARGET / 2 and (both_drawn or iou < TAKEN_OVER)


def have_parted(box: Box | None, other: Box | None) -> bool:
    """Whether two that were drawn inside one another are now seen apart, and so only stood in line."""
    return bool(box and other and _inner_share(box, other) < PARTED)


def _inner_share(box: Box, other: Box) -> float:
    return shared_area(box, other) / min(box.w * box.h, other.w * other.h)


def losers(
    boxes: Mapping[int, Box],
    nested: Set[frozenset[int]],
    strength: Callable[[int], float],
) -> list[int]:
    """The ids whose box is on a target that has a stronger claim.

    `strength` is asked only about contested boxes. Of equal claims, the older id's holds.
    """
    ids, table = list(boxes), np.array(list(boxes.values()))
    rivals, beaten = defaultdict[int, list[int]](list), []
    for i, j in np.argwhere(overlaps(table[:, None], table) > SAME_TARGET).tolist():
        if i != j and frozenset((ids[i], ids[j])) not in nested:
            rivals[ids[i]].append(ids[j])
    winners: set[int] = set()
    for id in sorted(rivals, key=lambda id: (-strength(id), id)):
        if winners.isdisjoint(rivals[id]):
            winners.add(id)
        else:
            beaten.append(id)
    return beaten
