"""Which timestamp each frame number has, found without decoding."""

from array import array
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from keepsight.video.decoding import open_file, video_stream


@dataclass(frozen=True)
class FrameIndex:
    #: Each frame's presentation timestamp, rising.
    stamps: NDArray[np.int64]
    #: The numbers of the frames that decoding can start from, rising from 0.
    entries: NDArray[np.int64]

    def entry_before(self, frame: int) -> int:
        """The last frame at or before `frame` that decoding can start from."""
        return int(self.entries[np.searchsorted(self.entries, frame, "right") - 1])


def read_index(path: Path, opening: list[int | None]) -> FrameIndex | None:
    """Index a file by its packets; None if they do not stand for its frames one to one.

    `opening` holds the timestamps of the first few decoded frames, which the index must predict.
    """
    stamps, keys = array("q"), array("q")
    with open_file(path) as container:
        try:
            for packet in container.demux(video_stream(container, str(path))):
                if not packet.size or packet.is_discard:
                    continue
                # Joined recordings restart their clocks, so sorting would shuffle them.
                if packet.pts is None or (packet.is_keyframe and keys and packet.pts <= keys[-1]):
                    return None
                stamps.append(packet.pts)
                if packet.is_keyframe:
                    keys.append(packet.pts)
        except av.FFmpegError:
            pass  # Decoding reports the damage, if a run gets that far.
    ordered = np.sort(np.asarray(stamps, np.int64))
    ordered = ordered[ordered >= (opening[0] or 0)]
    if ordered[: len(opening)].tolist() != opening or not np.diff(ordered).all():
        return None
    return FrameIndex(ordered, np.union1d([0], np.searchsorted(ordered, keys)))
