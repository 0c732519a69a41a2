"""One id a target: which objects claim the same one, and whose claim gives way."""

from collections.abc import Callable, Mapping, Sequence, Set

import numpy as np

from keepsight.box import Box, overlap, overlaps
from keepsight.core.tracking import SAME_TARGET

INSIDE = 0.85  # the share of a box that lies in another, for it to be drawn inside that one
# A box drawn this close to a tracker's is a correction of who is who, and not a part of that object.
TAKEN_OVER = 0.7


def drawn_inside(box: Box, other: Box, both_drawn: bool) -> bool:
    """Whether the two may share a target, as a face and its head do. A far smaller part never would."""
    iou, areas = overlap(box, other), (box.w * box.h, other.w * other.h)
    shared = iou * sum(areas) / (1 + iou)
    return shared >= INSIDE * min(areas) and iou > SAME_TARGET / 2 and (both_drawn or iou < TAKEN_OVER)


def losers(
    boxes: Mapping[int, Box],
    others: Sequence[Box],
    nested: Set[frozenset[int]],
    strength: Callable[[int], float],
) -> list[int]:
    """The ids whose box is on a target that has a stronger claim, or that is one of `others`.

    `strength` is asked only about contested boxes. Of equal claims, the older id's holds.
    """
    ids = list(boxes)
    table = np.array([*boxes.values(), *others]).reshape(-1, 4)
    rivals: dict[int, list[int]] = {}
    beaten = []
    for place, row in enumerate(overlaps(table[: len(ids), None], table) > SAME_TARGET):
        id, contested = ids[place], np.flatnonzero(row).tolist()
        if contested[-1] >= len(ids):
            beaten.append(id)
        elif own := [ids[i] for i in contested if i != place and frozenset((id, ids[i])) not in nested]:
            rivals[id] = own
    winners: set[int] = set()
    for id in sorted(rivals, key=lambda id: (-strength(id), id)):
        if winners.isdisjoint(rivals[id]):
            winners.add(id)
        else:
            beaten.append(id)
    return beaten
