"""Ids for boxes from a format that has none."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray


def link(frames: Sequence[int], labels: Sequence[str], boxes: NDArray[np.float64]) -> list[int]:
    """Each box continues the nearest earlier object with its label. Ids count from 1.

    A label gets as many objects as it has boxes in its fullest frame.
    """
    # A third of a second to import, which only these formats need.
    from scipy.optimize import linear_sum_assignment

    centres = np.nan_to_num(boxes[:, :2] + boxes[:, 2:] / 2)
    groups = defaultdict(list)
    for place in np.argsort(frames, kind="stable").tolist():
        groups[frames[place], labels[place]].append(place)
    ids, new_ids = [0] * len(frames), count(1)
    # For each label, the place of each object's latest box.
    latest: defaultdict[str, dict[int, int]] = defaultdict(dict)
    for (_, label), places in groups.items():
        known = list(latest[label])
        distances = np.linalg.norm(centres[places, None] - centres[list(latest[label].values())], axis=2)
        matches = dict(zip(*linear_sum_assignment(distances), strict=True))
        for index, place in enumerate(places):
            ids[place] = known[matches[index]] if index in matches else next(new_ids)
            latest[label][ids[place]] = place
    return ids
