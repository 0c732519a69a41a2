"""Rectangles as left, top, right, bottom, on the last axis of an array. NaN stands for none."""

import numpy as np
from numpy.typing import ArrayLike

from keepsight.hiding.tracks import Floats

#: The sign of a move away from the middle, for each edge.
OUTWARD = np.array([-1.0, -1.0, 1.0, 1.0])


def edges_of(boxes: Floats) -> Floats:
    return np.concatenate([boxes[..., :2], boxes[..., :2] + boxes[..., 2:]], -1)


def sizes(edges: Floats) -> Floats:
    """Width and height."""
    return np.maximum(edges[..., 2:] - edges[..., :2], 0)


def areas(edges: Floats) -> Floats:
    return sizes(edges).prod(-1)


def sides(edges: Floats) -> Floats:
    """Of squares with the same areas."""
    return np.sqrt(areas(edges))


def grown(edges: Floats, pixels: ArrayLike) -> Floats:
    return edges + np.multiply.outer(pixels, OUTWARD)


def hull(a: Floats, b: Floats) -> Floats:
    """The least rectangle that holds both, or the one that there is."""
    return np.fmax(a * OUTWARD, b * OUTWARD) * OUTWARD


def intersection(a: Floats, b: Floats) -> Floats:
    return np.minimum(a * OUTWARD, b * OUTWARD) * OUTWARD
