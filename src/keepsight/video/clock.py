"""Frame times that always rise, whatever a container states."""

import math

from av.container import InputContainer
from av.format import Flags

# Where a format's clock may jump, FFmpeg takes a gap of more seconds than this for a join.
_LONGEST_GAP = 10.0


def is_untimed(container: InputContainer) -> bool:
    """Whether the format stores no times, so that FFmpeg makes them up from an assumed rate."""
    return bool(container.format.flags & Flags.no_timestamps.value) or container.format.name.endswith("_pipe")


def longest_gap(container: InputContainer) -> float:
    """The most seconds between two frames of one recording."""
    return _LONGEST_GAP if container.format.flags & Flags.ts_discont.value else math.inf


class Clock:
    """Seconds from the first frame."""

    def __init__(self, fps: float, longest_gap: float = math.inf) -> None:
        self._period, self._longest_gap = 1 / fps, longest_gap
        self._time = -self._period
        self._shift: float | None = None

    def tick(self, stated: float | None) -> float:
        """The next frame's time, given its container's."""
        time = None if stated is None or self._shift is None else stated + self._shift
        if time is not None and 0 < time - self._time <= self._longest_gap:
            self._time = time
        else:
            # Raw streams have no clock, and joined recordings each have their own.
            self._time += self._period
            self._shift = None if stated is None else self._time - stated
        return self._time
