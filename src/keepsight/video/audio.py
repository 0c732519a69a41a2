"""Carry a file's sound into a rendered video."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from typing import Any

import av
from av.container import InputContainer, OutputContainer

from keepsight.video.decoding import open_file
from keepsight.video.file import VideoFile

_RATE = 48_000


class Soundtrack:
    """The first audio stream: copied if every browser plays it from MP4, and otherwise encoded as AAC."""

    def __init__(self, source: InputContainer, origin: float, output: OutputContainer) -> None:
        self._source, self._origin, self._output = source, origin, output
        self._input = source.streams.audio[0]
        codec = self._input.codec_context
        # AAC from a transport stream has no header of its own, and MP4 needs one.
        self._copied = codec.name == "mp3" or (codec.name == "aac" and bool(codec.extradata))
        self._layout = "mono" if codec.channels == 1 else "stereo"
        if self._copied:
            self._stream = output.add_stream_from_template(self._input)
        else:
            self._stream = output.add_stream("aac", _RATE, layout=self._layout)
        self._pieces: Iterator[tuple[float, Any]] = iter(())
        self._next: tuple[float, Any] | None = None

    @classmethod
    def of(cls, file: VideoFile, output: OutputContainer, stack: ExitStack) -> Soundtrack | None:
        source = stack.enter_context(open_file(file.path))
        if not source.streams.audio or source.streams.audio[0].codec_context is None:
            return None
        return cls(source, file.origin, output)

    def begin(self, time: float) -> None:
        """Start at `time` seconds after the source's frame 0."""
        self._pieces = self._read(self._origin + time)
        self._next = next(self._pieces, None)

    def copy_until(self, time: float) -> None:
        """Write the sound that starts before `time`, in the output's seconds."""
        while self._next is not None and self._next[0] < time:
            piece = self._next[1]
            self._output.mux(piece if self._copied else self._stream.encode(piece))
            self._next = next(self._pieces, None)

    def finish(self, time: float) -> None:
        self.copy_until(time)
        if not self._copied:
            self._output.mux(self._stream.encode(None))

    def _read(self, start: float) -> Iterator[tuple[float, Any]]:
        """Packets to copy, or frames to encode, each with its time from `start`."""
        latest = -float("inf")
        resampler = av.AudioResampler("fltp", self._layout, _RATE)
        # Damage ends the sound; the pictures report their own.
        with suppress(av.FFmpegError, ValueError):
            for packet in self._source.demux(self._input):
                pieces: list[Any] = [packet]
                if not self._copied:
                    pieces = [part for frame in packet.decode() for part in resampler.resample(frame)]
                for piece in pieces:
                    if piece.pts is None:
                        continue
                    piece.pts -= round(Fraction(start) / piece.time_base)
                    time = float(piece.pts * piece.time_base)
                    # A decoder needs the packet before the first that is heard.
                    if time <= latest or time < (-0.05 if self._copied else 0):
                        continue
                    if self._copied:
                        piece.dts, piece.stream = piece.pts, self._stream
                    latest = time
                    yield time, piece
