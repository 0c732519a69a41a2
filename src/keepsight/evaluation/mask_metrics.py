"""DAVIS's region similarity J and contour accuracy F (Perazzi et al., "A Benchmark Dataset and Evaluation
Methodology for Video Object Segmentation")."""

import math

import numpy as np
from scipy import ndimage

from keepsight.core.masks import BoolArray

TOLERANCE = 0.008  # of the frame's diagonal, within which two boundaries match


def region_similarity(mask: BoolArray, truth: BoolArray) -> float:
    """Intersection over union; 1 if both are empty."""
    union = np.count_nonzero(mask | truth)
    return np.count_nonzero(mask & truth) / union if union else 1.0


def contour_accuracy(mask: BoolArray, truth: BoolArray) -> float:
    """The F-measure of the boundaries' pixels; 1 if neither has any."""
    ours, theirs = _boundary(mask), _boundary(truth)
    if not (ours.any() and theirs.any()):
        return float(ours.any() == theirs.any())
    reach, (part,) = (
        math.ceil(TOLERANCE * math.hypot(*mask.shape)),
        ndimage.find_objects((ours | theirs).view(np.uint8)),
    )
    precision, recall = (
        float((ndimage.distance_transform_edt(~other[part])[own[part]] <= reach).mean())
        for own, other in ((ours, theirs), (theirs, ours))
    )
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def _boundary(mask: BoolArray) -> BoolArray:
    """The pixels that differ from the next to the right, below, or below to the right."""
    padded = np.pad(mask, ((0, 1), (0, 1)), "edge")
    return (mask != padded[:-1, 1:]) | (mask != padded[1:, :-1]) | (mask != padded[1:, 1:])
