"""COCO's run-length encoding of a mask."""

from typing import Any

import numpy as np

from keepsight.core.masks import PackedMask


def encode(mask: PackedMask) -> dict[str, Any]:
    """The lengths of the runs of 0 and of 1, down the columns, as compressed text."""
    (width, height), (x, y, w, h) = mask.size, mask.bounds
    columns = np.zeros((w, height), bool)
    columns[:, y : y + h] = mask.patch().T
    changes = x * height + np.flatnonzero(np.diff(columns.ravel(), prepend=False, append=False))
    runs = np.trim_zeros(np.diff(changes, prepend=0, append=width * height), "b")
    # From the fourth on, a run is stored as its difference from the last of its kind.
    runs[3:] -= runs[1:-2].copy()
    return {"size": [height, width], "counts": "".join(map(_text, runs.tolist()))}


def _text(number: int) -> str:
    """Five bits a character, lowest first, in two's complement. The sixth bit says that more follow."""
    count = (number if number >= 0 else ~number).bit_length() // 5 + 1
    return "".join(chr(48 + (number >> 5 * place & 31) + 32 * (place < count - 1)) for place in range(count))
