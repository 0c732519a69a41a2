"""What the segmenter remembers of one object."""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keepsight.core.frames import FloatArray

# Recent ones, beside the first. The model takes 6 and 15, but on crops more are slower and no better.
VIEWS, POINTERS = 1, 7
PROMPTED = 6  # the slot of the first view


class Memory:
    """The first view for good, and the latest few. Ages count views, however many frames lay between them."""

    def __init__(self, view: FloatArray, pointer: FloatArray) -> None:
        self._first, self._first_pointer = view, pointer
        self._views: deque[FloatArray] = deque(maxlen=VIEWS)
        self._pointers: deque[FloatArray] = deque(maxlen=POINTERS)

    def add(self, view: FloatArray, pointer: FloatArray) -> None:
        self._views.appendleft(view)
        self._pointers.appendleft(pointer)

    def inputs(self) -> list[NDArray[Any]]:
        """For the attention graph: views and their slots, then pointers and their ages."""
        count = len(self._pointers)
        return [
            np.stack([self._first, *self._views]),
            np.array([PROMPTED, *range(len(self._views))], np.int64),
            np.stack([*self._pointers, self._first_pointer]),
            np.arange(1, count + 2, dtype=np.float32),
        ]
