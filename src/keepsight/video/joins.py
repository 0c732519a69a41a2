"""Keep sound with its pictures in recordings that were joined end to end, each with its own clock."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import av

from keepsight.video.clock import longest_gap
from keepsight.video.decoding import open_file, use_stream
from keepsight.video.file import VideoFile


class Part(NamedTuple):
    #: The byte at which its first picture starts.
    position: int
    #: The container's time at which its pictures end.
    last: float
    #: Added to the container's times, this gives seconds from the file's frame 0.
    shift: float


def find_parts(file: VideoFile) -> list[Part]:
    """The same shifts that `Clock` gives to the frames, found without decoding."""
    parts = [Part(0, file.origin, -file.origin)]
    if file.index is not None:
        return parts
    with open_file(file.path) as container, suppress(av.FFmpegError):
        gap, previous = longest_gap(container), None
        for packet in container.demux(use_stream(container, file.stream_index)):
            if packet.pts is None or packet.dts is None:
                continue
            shown, decoded = float(packet.pts * packet.time_base), float(packet.dts * packet.time_base)
            if previous is not None and not 0 <= decoded - previous <= gap:
                shift = parts[-1].last + parts[-1].shift - shown
                parts.append(Part(packet.pos or 0, shown, shift))
            parts[-1] = parts[-1]._replace(last=max(parts[-1].last, shown + 1 / file.stated_fps))
            previous = decoded
    return parts


def aligned(
    packets: Iterable[av.Packet], parts: list[Part], start: float
) -> Iterator[tuple[float, av.Packet]]:
    """Packets of sound, each with its time in seconds after `start`. Damage ends them."""
    part, position, stated, previous = 0, 0, 0.0, None
    with suppress(av.FFmpegError):
        for packet in packets:
            if not packet.size:
                continue
            if packet.pts is not None:
                stated = float(packet.pts * packet.time_base)
            position = packet.pos or position
            while part + 1 < len(parts) and position >= parts[part + 1].position:
                part, previous = part + 1, None
            # A part's first sound may be stored before its first picture.
            if part + 1 < len(parts) and previous is not None and not 0 <= stated - previous < 1:
                here, following = parts[part].position, parts[part + 1].position
                if following - position < (position - here) / 4:
                    part += 1
            previous = stated
            yield stated + parts[part].shift - start, packet
            stated += float((packet.duration or 0) * packet.time_base)
