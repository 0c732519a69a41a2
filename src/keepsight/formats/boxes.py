"""Annotation and result files: a box a line."""

import os
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from keepsight.formats.table import read_table

BOX_COLUMNS = ("x", "y", "w", "h")


def read_boxes(path: str | os.PathLike[str], widths: Sequence[int] = (4,)) -> NDArray[np.float64]:
    """The file's numbers as they stand, (rows, width), NaN included. Every line has one of `widths`."""
    layouts = [BOX_COLUMNS if width == 4 else [f"value {i + 1}" for i in range(width)] for width in widths]
    table = read_table(path, BOX_COLUMNS, headerless=layouts)
    return np.column_stack([table.numbers(name, finite=False) for name in table.columns])
