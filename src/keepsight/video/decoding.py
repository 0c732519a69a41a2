"""Open a container, and decode its video stream."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator
from itertools import chain
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Discard, Disposition
from av.video.stream import VideoStream

from keepsight.core.errors import KeepsightError
from keepsight.video.clock import is_untimed
from keepsight.video.damage import DamageError, PacketWatch
from keepsight.video.source import DEFAULT_FPS, check_size

type Packets = Iterator[av.Packet]

#: Joined transport streams may number their streams differently.
READING_OPTIONS = {"merge_pmt_versions": "1"}

_STILL = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image
# Enough packets to tell a thumbnail from a video.
_SAMPLE_PACKETS = 200
# `nal_ref_idc`, in the first byte of an H.264 unit.
_REFERRED_TO = 0x60


def open_file(path: Path, *, probe: bool = True) -> InputContainer:
    """FFmpeg decodes several frames to learn about H.264, which at 4K takes 0.3 s. `probe` allows that."""
    options = READING_OPTIONS if probe else READING_OPTIONS | {"skip_frame": "all"}
    try:
        # An absolute path, or FFmpeg would take the "12" of "12:30.mp4" for a protocol.
        return av.open(str(path.absolute()), options=options)
    except (av.InvalidDataError, av.EOFError) as error:
        raise KeepsightError(
            f"{path} is not a video, or is cut short before its index ({error.strerror})."
        ) from error
    except av.FFmpegError as error:
        raise KeepsightError(f"Cannot open {path}: {error.strerror}.") from error


def peek(packets: Packets, enough: Callable[[list[av.Packet]], bool]) -> tuple[list[av.Packet], Packets]:
    """The first packets, and all of them again. An error waits until the reader gets to it."""
    seen: list[av.Packet] = []

    def failing(error: Exception) -> Packets:
        yield from seen
        raise error

    try:
        for packet in packets:
            seen.append(packet)
            if enough(seen):
                break
    except av.FFmpegError as error:
        return seen, failing(error)
    return seen, chain(iter(seen), packets)


def main_stream(container: InputContainer, name: str) -> tuple[VideoStream, Packets]:
    """The largest stream of moving pictures, and the container's packets from the first."""
    # FFmpeg offers to draw a text file as a terminal would.
    streams = [
        one for one in container.streams.video if one.codec_context and one.codec_context.name != "ansi"
    ]
    streams = [one for one in streams if not one.disposition & _STILL]
    if not streams:
        raise KeepsightError(f"{name} holds no video that can be decoded.")
    packets: Packets = container.demux()
    if len(streams) > 1:
        # Few files flag their thumbnail as one, and it may be the larger picture.
        seen, packets = peek(packets, lambda seen: len(seen) == _SAMPLE_PACKETS)
        counts = Counter(packet.stream_index for packet in seen if packet.size)
        most = max(counts[one.index] for one in streams)
        streams = [one for one in streams if counts[one.index] >= min(most, max(2, most / 8))]
    stream = max(
        streams,
        key=lambda one: (
            one.codec_context.width * one.codec_context.height,
            one.disposition & Disposition.default,
        ),
    )
    check_size(name, stream.codec_context.width, stream.codec_context.height)
    return stream, packets


def use_stream(container: InputContainer, index: int, threads: int = 1) -> VideoStream:
    """Ready a video stream for decoding."""
    for stream in container.streams.video:
        if stream.index == index:
            chosen = stream
        # Or every variant would be downloaded.
        elif container.format.name in ("hls", "dash"):
            stream.discard = Discard.all
    chosen.codec_context.thread_type, chosen.codec_context.thread_count = "AUTO", threads
    return chosen


def stated_rate(container: InputContainer, stream: VideoStream) -> float:
    # A raw stream's average is FFmpeg's assumption, whatever its header says.
    header = stream.codec_context.framerate if is_untimed(container) else None
    return float(header or stream.average_rate or stream.guessed_rate or DEFAULT_FPS)


def is_disposable(packet: bytes, extradata: bytes | None) -> bool:
    """Whether an H.264 packet, framed as in MP4, holds only units that no other frame refers to."""
    if not extradata or len(extradata) < 5 or extradata[0] != 1:
        return False
    width, at = 1 + extradata[4] % 4, 0
    while at + width < len(packet) and not packet[at + width] & _REFERRED_TO:
        at += width + int.from_bytes(packet[at : at + width])
    return at == len(packet)


def decode(
    container: InputContainer, stream: VideoStream, packets: Packets | None = None, wanted: int | None = None
) -> Generator[av.VideoFrame]:
    """Frames in display order from the container's position, up to the first damaged one.

    Frames before the timestamp `wanted` may be left out.
    """
    # Only H.264 promises that no later frame depends on the frames that this skips.
    if skipping := wanted is not None and stream.codec_context.name == "h264":
        stream.codec_context.skip_frame = "NONREF"
    started = False
    watch = PacketWatch(container, stream)
    # AVI stores no display times, and FFmpeg's guess at them is wrong where frames are reordered.
    untimed = is_untimed(container) or (container.format.name == "avi" and stream.codec_context.has_b_frames)

    def checked(frame: av.VideoFrame) -> av.VideoFrame:
        if frame.is_corrupt:
            raise DamageError("is damaged")
        if untimed:
            frame.pts = None
        return frame

    try:
        for packet in packets or container.demux():
            watch.check(packet)
            if packet.size and packet.stream_index == stream.index:
                if skipping and (packet.pts is None or packet.pts >= (wanted or 0)):
                    stream.codec_context.skip_frame, skipping = "DEFAULT", False
                # The decoder would skip it too, but in the turn of a thread that could be at work.
                if skipping and is_disposable(bytes(packet), stream.codec_context.extradata):
                    continue
                try:
                    frames = stream.decode(packet)
                except av.InvalidDataError:
                    if started:
                        raise
                    continue  # A recording may begin between keyframes.
                started = started or bool(frames)
                yield from map(checked, frames)
        # Checked before the decoder is drained: its last frames may follow ones that are missing.
        watch.check_end()
        yield from map(checked, stream.decode(None))
    except av.FFmpegError as error:
        raise DamageError("is damaged or cut short") from error
