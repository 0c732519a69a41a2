"""Reverse a run of pictures through a temporary file, so that memory does not grow with its length."""

import shutil
import tempfile
from collections.abc import Iterable

import numpy as np

from keepsight.core.frames import Frame, as_frame
from keepsight.video.planar import Buffers, PlanarFrame, Planes
from keepsight.video.source import Picture, Pictures

#: Enough for the 250 frames between x264's keyframes at 1080p. Longer stretches are decoded in parts.
MAX_BYTES = 2**30


def _arrays(frame: Frame) -> Planes:
    return frame.planes if isinstance(frame, PlanarFrame) else (frame.pixels,)


class Spool:
    def __init__(self, buffers: Buffers) -> None:
        self._buffers = buffers
        self._file = tempfile.TemporaryFile()  # noqa: SIM115

    def capacity(self, like: Frame) -> int:
        """How many such frames fit."""
        room = min(MAX_BYTES, shutil.disk_usage(tempfile.gettempdir()).free // 2)
        return max(1, room // sum(array.nbytes for array in _arrays(like)))

    def reverse(self, pictures: Iterable[Picture]) -> Pictures:
        self._file.seek(0)
        parked = []
        for picture in pictures:
            arrays = _arrays(picture.frame)
            parked.append((picture.index, picture.time, self._file.tell(), [array.shape for array in arrays]))
            self._file.writelines(np.ascontiguousarray(array).data for array in arrays)
        for index, time, offset, shapes in reversed(parked):
            self._file.seek(offset)
            arrays = tuple(np.empty(shape, np.uint8) for shape in shapes)
            for array in arrays:
                self._file.readinto(array.data)
            frame = as_frame(arrays[0]) if len(arrays) == 1 else PlanarFrame(arrays, self._buffers)
            yield Picture(index, time, frame)

    def close(self) -> None:
        self._file.close()
