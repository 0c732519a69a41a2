"""Carry a file's sound into a rendered video."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from itertools import chain

import av
import numpy as np
from av.container import InputContainer, OutputContainer
from av.stream import Discard
from numpy.typing import NDArray

from keepsight.video.decoding import open_file
from keepsight.video.file import VideoFile
from keepsight.video.joins import Part, aligned, find_parts

_RATE = 48_000
# Sound that is this many samples early or late is put back in place. Less is a container's rounding.
_DRIFT = _RATE // 50
# Seconds of sound that a decoder needs before the first that is heard.
_LEAD_IN = 0.05

type _Timed = Iterator[tuple[float, av.Packet]]


def soundtracks(file: VideoFile, output: OutputContainer, stack: ExitStack) -> list[Soundtrack]:
    """One for each audio stream that FFmpeg can decode, added to `output`."""
    with open_file(file.path) as container:
        indices = [stream.index for stream in container.streams.audio if stream.codec_context]
    parts = find_parts(file) if indices else []
    # Each has a reader of its own, so that however the file interleaves them, none is held in memory.
    return [Soundtrack(stack.enter_context(open_file(file.path)), index, parts, output) for index in indices]


class Soundtrack:
    """Copied if every browser plays it from MP4, and otherwise encoded as AAC."""

    def __init__(
        self, source: InputContainer, index: int, parts: list[Part], output: OutputContainer
    ) -> None:
        self._source, self._parts, self._output = source, parts, output
        self._input = next(stream for stream in source.streams.audio if stream.index == index)
        for stream in source.streams:
            if stream.index != index:
                stream.discard = Discard.all
        codec = self._input.codec_context
        # MP4 needs AAC's header, and has no MP3 under 16 kHz.
        fits = bool(codec.extradata) if codec.name == "aac" else "mp3" in codec.name and codec.rate >= 16_000
        # Only these containers frame and time their packets as MP4 does.
        self._copied = fits and len(parts) == 1 and source.format.name.startswith(("mov", "matroska", "flv"))
        self._layout = {1: "mono", 6: "5.1"}.get(codec.channels, "stereo")
        if self._copied:
            self._stream = output.add_stream_from_template(self._input)
        else:
            self._stream = output.add_stream("aac", _RATE, layout=self._layout)
        self._stream.disposition = self._input.disposition
        self._stream.metadata.update(
            {key: text for key, text in self._input.metadata.items() if key in ("language", "title")}
        )
        self._packets: _Timed = iter(())
        self._next: tuple[float, av.Packet] | None = None

    def begin(self, time: float) -> None:
        """Start at `time` seconds after the source's frame 0."""
        packets = aligned(self._source.demux(self._input), self._parts, time)
        self._packets = self._copies(packets) if self._copied else self._encoded(packets)
        self._next = next(self._packets, None)

    def copy_until(self, time: float) -> None:
        """Write the sound that starts before `time`, in the output's seconds."""
        while self._next is not None and self._next[0] < time:
            self._output.mux(self._next[1])
            self._next = next(self._packets, None)

    def _copies(self, packets: _Timed) -> _Timed:
        latest = -_LEAD_IN
        for time, packet in packets:
            if time > latest:
                packet.dts = packet.pts = round(time / packet.time_base)
                packet.stream, latest = self._stream, time
                yield time, packet

    def _encoded(self, packets: _Timed) -> _Timed:
        written = 0
        for due, samples in self._decoded(packets):
            gap = due - written if not written or abs(due - written) > _DRIFT else 0
            # Where the source has no sound, the output has silence, a second at a time.
            silences = (
                np.zeros((len(samples), min(_RATE, gap - done)), np.float32) for done in range(0, gap, _RATE)
            )
            for piece in chain(silences, [samples[:, max(-gap, 0) :]]):
                if piece.size:
                    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(piece), "fltp", self._layout)
                    frame.sample_rate, frame.pts, frame.time_base = _RATE, written, Fraction(1, _RATE)
                    written += frame.samples
                    yield from map(_timed, self._stream.encode(frame))
        yield from map(_timed, self._stream.encode(None))

    def _decoded(self, packets: _Timed) -> Iterator[tuple[int, NDArray[np.float32]]]:
        """Runs of samples, (channels, length), each with the place of its first."""
        resampler, form = None, None
        for time, packet in packets:
            if time < -1:
                continue
            # A damaged packet leaves a gap. The pictures report the damage.
            with suppress(av.FFmpegError):
                stated = packet.pts
                for frame in self._input.decode(packet):
                    # Joined recordings may differ in rate and in channels.
                    if resampler is None or form != (frame.format.name, frame.layout.name, frame.rate):
                        resampler = av.AudioResampler("fltp", self._layout, _RATE)
                        form = frame.format.name, frame.layout.name, frame.rate
                    # A decoder may drop the first samples of a packet, or give several frames for one.
                    late = (
                        0 if None in (frame.pts, stated) else float((frame.pts - stated) * packet.time_base)
                    )
                    start = time + (late if abs(late) < 1 else 0)
                    frame.pts = None
                    for part in resampler.resample(frame):
                        yield round(start * _RATE), part.to_ndarray()
                        start += part.samples / _RATE


def _timed(packet: av.Packet) -> tuple[float, av.Packet]:
    return float(packet.pts * packet.time_base), packet
