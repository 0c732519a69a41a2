"""Cameras and network streams."""

import re
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from keepsight.core.errors import EndedEarlyError, KeepsightError
from keepsight.video.damage import DamageError
from keepsight.video.decoding import Clock, decode, video_stream
from keepsight.video.display import Display
from keepsight.video.source import Picture, Pictures, Source

#: Seconds to wait for a connection, and then for each packet.
TIMEOUT = 10.0

_Item = tuple[int, float, av.VideoFrame]


def _connect(name: str) -> InputContainer:
    if not name.isdecimal():
        # By default FFmpeg studies a stream for five seconds before it gives the first frame.
        options = {"analyzeduration": "200000", "fpsprobesize": "3"}
        return av.open(name, options=options, timeout=TIMEOUT)
    if sys.platform == "win32":
        devices = av.device.enumerate_input_devices("dshow")
        cameras = [device for device in devices if "video" in device.media_types]
        return av.open(f"video={cameras[int(name)].name}", format="dshow")
    if sys.platform == "darwin":
        return av.open(f"{name}:none", format="avfoundation", options={"framerate": "30"})
    return av.open(f"/dev/video{name}", format="v4l2")


def _surviving_frames(container: InputContainer, stream: VideoStream) -> Iterator[av.VideoFrame]:
    """Lost packets are normal on a network, and the picture heals at the next keyframe."""
    for packet in container.demux(stream):
        with suppress(av.InvalidDataError):
            yield from stream.decode(packet)


class LiveSource(Source):
    """Can be read once. Frames are numbered as they arrive, so those dropped leave gaps."""

    def __init__(self, address: str) -> None:
        # Messages must not show a password or a token.
        self.name = f"camera {address}" if address.isdecimal() else re.sub(r"(?<=//).*@|\?.*", "", address)
        try:
            self._container = container = _connect(address)
            stream = video_stream(container, self.name)
            # A file behind a URL waits for its reader, so none of its frames need be dropped.
            playlist = container.format.name in ("hls", "dash")
            self.live = not (container.duration if playlist else (container.size or 0) > 0)
            frames = _surviving_frames(container, stream) if self.live else decode(container, stream)
            first = next(frames)
        except (av.FFmpegError, DamageError, IndexError, StopIteration) as error:
            reason = getattr(error, "strerror", "it gives no picture")
            raise KeepsightError(f"Cannot open {self.name}: {reason}.") from None
        self.fps = float(stream.average_rate or stream.guessed_rate or 30)
        self._frames: Iterator[av.VideoFrame] | None = chain([first], frames)
        self._display = Display(first)
        self.width, self.height = self._display.width, self._display.height

    def frames(self, start: int = 0, stop: int | None = None) -> Pictures:
        if self._frames is None:
            raise KeepsightError(f"{self.name} has been read already. Open it again.")
        frames, self._frames = self._frames, None
        items = self._numbered(frames, start, stop)
        for index, time, frame in _newest(items) if self.live else items:
            yield Picture(index, time, self._display.show(frame))

    def _numbered(self, frames: Iterator[av.VideoFrame], start: int, stop: int | None) -> Iterator[_Item]:
        index, clock = 0, Clock(self.fps)
        try:
            for frame in frames:
                time = clock.tick(frame.time)
                if index >= start:
                    yield index, time, frame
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
        receiver.join(1)
