"""What every kind of source gives: numbered, timed pictures."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from fractions import Fraction
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from keepsight.core.errors import KeepsightError
from keepsight.core.frames import Frame
from keepsight.video.canvas import Canvas
from keepsight.video.planar import PlanarFrame

Image = NDArray[np.uint8]

MAX_PIXELS = 8192 * 8192
#: For pictures that have no times of their own.
DEFAULT_FPS = 30


class Picture:
    """One frame of a source. `index` counts from 0, and `time` is seconds from the first."""

    def __init__(self, index: int, time: float, frame: Frame) -> None:
        self.index = index
        self.time = time
        #: For trackers. A video's frame converts only the pixels that they look at.
        self.frame = frame

    @property
    def image(self) -> Image:
        """uint8 BGR, (height, width, 3), turned as a player shows it."""
        if isinstance(self.frame, PlanarFrame):
            self.frame = self.frame.whole()
        return self.frame.pixels

    @cached_property
    def canvas(self) -> Canvas:
        """For painting and encoding. What is painted on it does not show in `image`."""
        return Canvas.from_bgr(self.image)


Pictures = Generator[Picture]


class Source(ABC):
    """A run of pictures of one size. Each iteration starts afresh."""

    name: str
    width: int
    height: int
    #: Frames a second, on average.
    fps: float
    #: A pixel's displayed width over its height.
    pixel_shape = Fraction(1)
    #: The likely number of frames, for progress bars; None where nothing says.
    expected_count: int | None = None
    #: A live source cannot seek, and skips the frames that its reader is too slow for.
    live = False

    @abstractmethod
    def frames(self, start: int = 0, stop: int | None = None) -> Pictures:
        """The pictures with `start <= index < stop`, in order."""

    def count(self) -> int | None:
        """The exact number of frames, where that can be known."""
        return None

    def __iter__(self) -> Iterator[Picture]:
        return self.frames()


class Recording(Source):
    """A source on disk, which can be read from any frame and in either direction."""

    path: Path

    @abstractmethod
    def count(self) -> int: ...

    @abstractmethod
    def times(self) -> NDArray[np.float64]:
        """Each frame's `time`."""

    @abstractmethod
    def signature(self) -> bytes:
        """The first frame's pixels before grading. Saved work is filed under them: never change them."""

    def entry_before(self, frame: int) -> int:
        """The frame from which decoding has to start, to reach this one."""
        return frame

    @abstractmethod
    def frames_backward(self, start: int, stop: int) -> Pictures:
        """The pictures with `start <= index < stop`, last first, in bounded memory."""


def check_size(name: str, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise KeepsightError(
            f"{name} is {width}x{height}, past the limit of {MAX_PIXELS:,} pixels a frame "
            "(8192x8192). Scale it down first."
        )
