"""Heads, from the outlines of whole bodies. People track faces more than anything, and no label has one."""

import numpy as np

from keepsight.training.still_labels import Instance, outlined

LEAST_HEIGHT = 18  # pixels
TALLNESS = 1.25  # a head's height over its width
SHOULDERS = 1.55  # the least width of what is below a head, over its own


def find_head(body: Instance) -> Instance | None:
    """The top of a mask, if it is round and stands on something wider. Bottles and towers have one too."""
    if body.mask is None:
        return None
    top = int(body.box.y)
    rows = body.mask[top : top + int(body.box.h)]
    widths = rows.sum(1)
    # The jaw and the shoulders begin at much the same height, so the width is taken above both.
    crowns = np.maximum.accumulate(widths)[(0.7 * np.arange(len(rows))).astype(int)]
    height = int(np.argmax((np.arange(len(rows)) >= TALLNESS * crowns) & (np.arange(len(rows)) > 4)))
    width = crowns[height]
    if (
        not LEAST_HEIGHT <= height < 0.65 * len(rows)
        or widths[height // 5] < 0.65 * width
        or widths[int(0.85 * height)] > 1.15 * width
        or widths[height : 2 * height].max() < SHOULDERS * width
    ):
        return None
    (columns,) = rows[: int(0.7 * height)].any(0).nonzero()
    # Wider than its widest row, it is two things, or a raised arm.
    if np.ptp(columns) > 1.2 * width:
        return None
    mask = np.zeros_like(body.mask)
    mask[top : top + height, columns[0] : columns[-1] + 1] = rows[:height, columns[0] : columns[-1] + 1]
    return next(outlined(mask))
