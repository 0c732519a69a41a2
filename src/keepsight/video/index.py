"""Which timestamp each frame number has, found without decoding."""

from array import array
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream
from numpy.typing import NDArray

from keepsight.video.clock import longest_gap
from keepsight.video.decoding import use_stream
from keepsight.video.endings import is_cut


@dataclass(frozen=True)
class FrameIndex:
    #: Each frame's presentation timestamp, rising.
    stamps: NDArray[np.int64]
    #: The numbers of the frames that decoding can start from, rising from 0.
    entries: NDArray[np.int64]
    #: The timestamp until which the last frame is shown.
    end: int

    def entry_before(self, frame: int) -> int:
        """The last frame at or before `frame` that decoding can start from."""
        return int(self.entries[np.searchsorted(self.entries, frame, "right") - 1])


def read_index(container: InputContainer, stream_index: int, opening: list[int | None]) -> FrameIndex | None:
    """Index a file by its packets; None if they do not stand for its frames one to one.

    `opening` holds the timestamps of the first few decoded frames, which the index must predict.
    """
    stamps, keys = array("q"), array("q")
    last = (-(2**63), 0)
    stream = use_stream(container, stream_index)
    gap = longest_gap(container) / float(stream.time_base)
    end = _stated_end(container, stream)
    try:
        for packet in container.demux(stream):
            if not packet.size or packet.is_discard:
                continue
            # Joined recordings restart their clocks, so sorting would shuffle them.
            if packet.pts is None or (packet.is_keyframe and keys and packet.pts <= keys[-1]):
                return None
            stamps.append(packet.pts)
            if packet.is_keyframe:
                keys.append(packet.pts)
            last = max(last, (packet.pts, packet.duration or 0))
    except av.FFmpegError:
        pass  # Decoding reports the damage, if a run gets that far.
    ordered = np.sort(np.asarray(stamps, np.int64))
    ordered = ordered[ordered >= (opening[0] or 0)]
    steps = np.diff(ordered)
    if ordered[: len(opening)].tolist() != opening or not steps.all() or (steps > gap).any():
        return None
    if end is None or end <= ordered[-1]:
        # Where a packet states no length, FFmpeg takes it from the declared rate, which may be false.
        end = last[0] + max(last[1], int(steps.min()) if len(steps) else 0)
    return FrameIndex(ordered, np.union1d([0], np.searchsorted(ordered, keys)), end)


def _stated_end(container: InputContainer, stream: VideoStream) -> int | None:
    """Screen recorders hold the last frame by stating a length that no packet reaches."""
    kind = container.format.name.split(",")[0]
    if is_cut(Path(container.name), kind) is not False:
        return None
    if kind in ("mov", "avi") and stream.duration:
        return (stream.start_time or 0) + stream.duration
    if kind == "matroska" and container.duration and len(container.streams) == 1:
        return round(container.duration / av.time_base / float(stream.time_base))
    return None
