"""Keep sound with its pictures in recordings that were joined end to end, each with its own clock."""

import mmap
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer
from av.stream import Discard

from keepsight.video.clock import longest_gap
from keepsight.video.decoding import open_file, use_stream
from keepsight.video.file import VideoFile

# The start of a transport stream's table of programs, with which each recording opens.
_TABLE = b"G\x40\x00"
# That table lies at most this many bytes before the first picture.
_TABLE_REACH = 2**18
# Its clock wraps after this many seconds, and FFmpeg adds them where the clock goes far back.
_WRAP = 2**33 / 90_000

type TimedPackets = Generator[tuple[float, av.Packet]]


class Part(NamedTuple):
    """Bytes of a file that can be opened by themselves. Each may have sound of another kind, or none."""

    path: Path
    #: Added to the container's times, these give seconds from the file's frame 0: one for each clock.
    shifts: list[float]
    start: int = 0
    stop: int = 0

    def open(self) -> InputContainer:
        if not self.start and not self.stop:
            return open_file(self.path, probe=False)
        return av.open(f"subfile,,start,{self.start},end,{self.stop},,:{self.path.absolute()}", "r", "mpegts")


def find_parts(file: VideoFile) -> list[Part]:
    """The same shifts that `Clock` gives to the frames, found without decoding."""
    parts = [Part(file.path, [-file.origin])]
    if file.index is not None:
        return parts
    with open_file(file.path) as container, suppress(av.FFmpegError):
        gap, previous, reached, shift = longest_gap(container), None, 0.0, -file.origin
        for packet in container.demux(use_stream(container, file.stream_index)):
            if packet.pts is None or packet.dts is None:
                continue
            shown, decoded = float(packet.pts * packet.time_base), float(packet.dts * packet.time_base)
            if previous is not None and not 0 <= decoded - previous <= gap:
                shift = reached - shown
                if container.format.name == "mpegts" and (packet.pos or 0) > parts[-1].start:
                    start = _table_before(file.path, packet.pos or 0, parts[-1].start)
                    parts[-1:] = (
                        parts[-1]._replace(stop=start),
                        Part(file.path, [reached - shown % _WRAP], start),
                    )
                else:
                    parts[-1].shifts.append(shift)
            reached = max(reached, shown + shift + 1 / file.stated_fps)
            previous = decoded
    return parts


def sound_packets(parts: list[Part], track: int, start: float) -> TimedPackets:
    """One track's packets, each with its time in seconds after `start`. Damage ends a part's."""
    for part in parts:
        with suppress(av.FFmpegError), part.open() as container:
            for stream in [one for one in container.streams.audio if one.codec_context][track : track + 1]:
                for other in container.streams:
                    other.discard = Discard.default if other.index == stream.index else Discard.all
                gap, clock, stated, previous = longest_gap(container), 0, 0.0, None
                for packet in container.demux(stream):
                    if packet.pts is not None:
                        stated = float(packet.pts * packet.time_base)
                    if previous is not None and not 0 <= stated - previous <= gap:
                        clock = min(clock + 1, len(part.shifts) - 1)
                    if packet.size:
                        yield stated + part.shifts[clock] - start, packet
                    previous = stated
                    stated += float((packet.duration or 0) * packet.time_base)


def _table_before(path: Path, position: int, limit: int) -> int:
    """Where the recording begins whose first picture is at `position`."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        found = data.rfind(_TABLE, max(position - _TABLE_REACH, limit + 1), position)
    return position if found < 0 else found
