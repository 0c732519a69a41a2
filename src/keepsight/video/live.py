"""Cameras and network streams."""

import os
import re
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from keepsight.core.errors import EndedEarlyError, KeepsightError
from keepsight.video.clock import Clock, is_untimed, longest_gap
from keepsight.video.damage import DamageError
from keepsight.video.decoding import (
    READING_OPTIONS,
    Packets,
    decode,
    main_stream,
    peek,
    stated_rate,
    use_stream,
)
from keepsight.video.display import Display
from keepsight.video.grading import choose_grade
from keepsight.video.source import Pictures, Source

#: Seconds to wait for a connection, and then for each packet.
TIMEOUT = 10.0
# A web address of unknown length is a file if it ends, or gives this many seconds of video, within the trial.
_HEAD_START, _TRIAL_SECONDS = 3.0, 0.5

type _Item = tuple[int, float, av.VideoFrame]


def _connect(name: str) -> InputContainer:
    if not name.isdecimal():
        # By default FFmpeg studies a stream for five seconds before it gives the first frame.
        options = {"analyzeduration": "200000", "fpsprobesize": "0"}
        # On a connection that is kept open, a missing last segment makes FFmpeg's HLS reader abort.
        options |= {"http_persistent": "0"}
        return av.open(name, options=options | READING_OPTIONS, timeout=TIMEOUT)
    if sys.platform == "win32":
        devices = av.device.enumerate_input_devices("dshow")
        cameras = [device for device in devices if "video" in device.media_types]
        return av.open(f"video={cameras[int(name)].name}", format="dshow")
    if sys.platform == "darwin":
        return av.open(f"{name}:none", format="avfoundation", options={"framerate": "30"})
    return av.open(f"/dev/video{name}", format="v4l2")


def _is_web(address: str) -> bool:
    return address.lower().startswith(("http:", "https:"))


def _is_live(container: InputContainer, stream: VideoStream, packets: Packets) -> tuple[bool, Packets]:
    """A file waits for its reader, so none of its frames need be dropped. Returns the packets again."""
    if container.format.name in ("hls", "dash"):
        return not container.duration, packets
    if (container.size or 0) > 0 or ("mp4" in container.format.name and stream.frames):
        return False, packets
    if not _is_web(container.name) or container.format.name == "mpjpeg":
        return True, packets
    if container.duration and container.format.name.startswith(("matroska", "flv")):
        return False, packets
    deadline, wanted = time.monotonic() + _TRIAL_SECONDS, _HEAD_START * stated_rate(container, stream)
    count = 0

    def enough(seen: list[av.Packet]) -> bool:
        nonlocal count
        count += seen[-1].stream_index == stream.index
        return count > wanted or time.monotonic() > deadline

    packets = peek(packets, enough)[1]
    return time.monotonic() > deadline, packets


def _surviving_frames(stream: VideoStream, packets: Packets) -> Iterator[av.VideoFrame]:
    """Lost packets are normal on a network, and the picture heals at the next keyframe."""
    for packet in packets:
        if packet.stream and packet.stream.index == stream.index:
            with suppress(av.InvalidDataError):
                yield from stream.decode(packet)


class LiveSource(Source):
    """Can be read once. Frames are numbered as they arrive, so those dropped leave gaps."""

    def __init__(self, address: str, fps: float | None = None) -> None:
        """`fps` times a raw stream in a file. A live one is timed by the arrival of its frames."""
        # Messages must not show a password or a token.
        self.name = f"camera {address}" if address.isdecimal() else re.sub(r"(?<=//).*@|\?.*", "", address)
        try:
            try:
                stream, frames, first = self._open(address)
            except DamageError:
                if not (_is_web(address) and "mp4" in self._container.format.name):
                    raise
                # An MP4's index may come last, and not every server can go back to the pictures.
                self._container.close()
                stream, frames, first = self._open(self._download(address))
        except (av.FFmpegError, DamageError, IndexError, StopIteration) as error:
            reason = (
                getattr(error, "strerror", None)
                or f"it {error if isinstance(error, DamageError) else 'gives no picture'}"
            )
            raise KeepsightError(f"Cannot open {self.name}: {reason}.") from None
        container, self._opened = self._container, time.monotonic()
        self._by_arrival = self.live and is_untimed(container)
        self.fps = (is_untimed(container) and fps) or stated_rate(container, stream)
        self._frames: Iterator[av.VideoFrame] | None = chain([first], frames)
        self._display = Display(first, choose_grade(first))
        self.width, self.height = self._display.width, self._display.height
        self.pixel_shape = self._display.pixel_shape(stream)

    def _open(self, address: str) -> tuple[VideoStream, Iterator[av.VideoFrame], av.VideoFrame]:
        self._container = container = _connect(address)
        stream, packets = main_stream(container, self.name)
        use_stream(container, stream.index)
        self.live, packets = _is_live(container, stream, packets)
        frames = _surviving_frames(stream, packets) if self.live else decode(container, stream, packets)
        return stream, frames, next(frames)

    def _download(self, address: str) -> str:
        """The path of a copy that lasts as long as this source."""
        handle, path = tempfile.mkstemp(prefix="keepsight-")
        weakref.finalize(self, Path(path).unlink, missing_ok=True)
        with os.fdopen(handle, "wb") as copy, av.open(address, "r", "data", timeout=TIMEOUT) as original:
            copy.writelines(map(bytes, original.demux()))
        return path

    def frames(self, start: int = 0, stop: int | None = None) -> Pictures:
        if self._frames is None:
            raise KeepsightError(f"{self.name} has been read already. Open it again.")
        frames, self._frames = self._frames, None
        items = self._numbered(frames, start, stop)
        for item in _newest(items) if self.live else items:
            yield self._display.show(*item)

    def _numbered(self, frames: Iterator[av.VideoFrame], start: int, stop: int | None) -> Iterator[_Item]:
        index, clock = 0, Clock(self.fps, longest_gap(self._container))
        try:
            for frame in frames:
                arrival = time.monotonic() if index else self._opened
                seconds = clock.tick(arrival if self._by_arrival else frame.time)
                if index >= start:
                    yield index, seconds, frame
                index += 1
                if index == stop:
                    return
        except av.FFmpegError, DamageError:
            raise EndedEarlyError(f"Stopped at frame {index}: {self.name} broke off.") from None
        finally:
            self._container.close()


def _newest(items: Iterator[_Item]) -> Iterator[_Item]:
    """The first item, which the boxes belong to, and from then on whichever is newest."""
    first = next(items, None)
    if first is None:
        return
    changed = threading.Condition()
    newest: list[_Item] = []
    ending: list[Exception | None] = []
    abandoned = threading.Event()

    def receive() -> None:
        failure = None
        try:
            for item in items:
                if abandoned.is_set():
                    break
                with changed:
                    newest[:] = [item]
                    changed.notify()
        except Exception as error:
            failure = error
        with changed:
            ending.append(failure)
            changed.notify()

    receiver = threading.Thread(target=receive, name="keepsight-live", daemon=True)
    receiver.start()
    try:
        yield first
        while True:
            with changed:
                changed.wait_for(lambda: newest or ending)
                if not newest:
                    break
                item = newest.pop()
            yield item
        if ending[0] is not None:
            raise ending[0]
    finally:
        abandoned.set()
        with suppress(PythonFinalizationError):
            receiver.join(1)
