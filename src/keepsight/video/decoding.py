"""Open a container, and decode its video stream."""

from collections.abc import Generator
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from keepsight.core.errors import KeepsightError
from keepsight.video.damage import DamageError, PacketWatch
from keepsight.video.source import check_size


class Clock:
    """Seconds from the first frame, which always rise."""

    def __init__(self, fps: float) -> None:
        self._period = 1 / fps
        self._time = -self._period
        self._shift: float | None = None

    def tick(self, stated: float | None) -> float:
        """The next frame's time, given its container's."""
        if stated is not None and self._shift is not None and stated + self._shift > self._time:
            self._time = stated + self._shift
        else:
            # Raw streams have no clock, and joined recordings restart theirs.
            self._time += self._period
            self._shift = None if stated is None else self._time - stated
        return self._time


def open_file(path: Path) -> InputContainer:
    try:
        # An absolute path, or FFmpeg would take the "12" of "12:30.mp4" for a protocol.
        return av.open(str(path.absolute()))
    except (av.InvalidDataError, av.EOFError) as error:
        raise KeepsightError(
            f"{path} is not a video, or is cut short before its index ({error.strerror})."
        ) from error
    except av.FFmpegError as error:
        raise KeepsightError(f"Cannot open {path}: {error.strerror}.") from error


def video_stream(container: InputContainer, name: str, threads: int = 1) -> VideoStream:
    """The first stream of moving pictures, which cover art is not."""
    for stream in container.streams.video:
        if stream.disposition & Disposition.attached_pic:
            continue
        # FFmpeg offers to draw a text file as a terminal would.
        if stream.codec_context is None or stream.codec_context.name == "ansi":
            continue
        check_size(name, stream.codec_context.width, stream.codec_context.height)
        stream.codec_context.thread_type = "AUTO"
        stream.codec_context.thread_count = threads
        return stream
    raise KeepsightError(f"{name} holds no video that can be decoded.")


def decode(
    container: InputContainer, stream: VideoStream, wanted: int | None = None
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
    untimed = container.format.name == "avi" and stream.codec_context.has_b_frames

    def checked(frame: av.VideoFrame) -> av.VideoFrame:
        if frame.is_corrupt:
            raise DamageError("is damaged")
        if untimed:
            frame.pts = None
        return frame

    try:
        for packet in container.demux():
            watch.check(packet)
            if packet.size and packet.stream_index == stream.index:
                if skipping and (packet.pts is None or packet.pts >= (wanted or 0)):
                    stream.codec_context.skip_frame, skipping = "DEFAULT", False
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
