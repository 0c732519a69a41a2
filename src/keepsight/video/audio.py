"""Carry a file's sound into a rendered video."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import OutputContainer
from numpy.typing import NDArray

from keepsight.video.file import VideoFile
from keepsight.video.joins import Part, TimedPackets, find_parts, sound_packets

_RATE = 48_000
# Sound that is this many samples early or late is put back in place. Less is a container's rounding.
_DRIFT = _RATE // 50
# Seconds before the start: what a player's decoder is given to settle on, and what ours is.
_LEAD_IN, _RUN_UP = 0.05, 1.0


def soundtracks(file: VideoFile, output: OutputContainer) -> list[Soundtrack]:
    """One for each audio stream that FFmpeg can decode, added to `output`."""
    parts, tracks = find_parts(file), list[Soundtrack]()
    for part in parts:
        # A scrap between two joins may be too short to open.
        with suppress(av.InvalidDataError, av.EOFError), part.open() as container:
            for stream in [one for one in container.streams.audio if one.codec_context][len(tracks) :]:
                tracks.append(Soundtrack(stream, len(tracks), parts, output))
    return tracks


class Soundtrack:
    """Copied if every browser plays it from MP4, and otherwise encoded as AAC, or for WebM as Opus.

    Each reads the file for itself, so that no track waits in memory, however the file interleaves them.
    """

    def __init__(self, like: AudioStream, track: int, parts: list[Part], output: OutputContainer) -> None:
        self._track, self._parts, self._output = track, parts, output
        codec = like.codec_context
        # MP4 needs AAC's header, and has no MP3 under 16 kHz.
        fits = bool(codec.extradata) if codec.name == "aac" else "mp3" in codec.name and codec.rate >= 16_000
        # Only these containers frame and time their packets as MP4 does.
        webm = output.format.name == "webm"
        self._copied = fits and not webm and like.container.format.name.startswith(("mov", "matroska", "flv"))
        self._layout = {1: "mono", 6: "5.1"}.get(codec.channels, "stereo")
        if self._copied:
            self._stream = output.add_stream_from_template(like)
        else:
            self._stream = output.add_stream("libopus" if webm else "aac", _RATE, layout=self._layout)
        self._stream.disposition = like.disposition
        for key in like.metadata.keys() & {"language", "title"}:
            self._stream.metadata[key] = like.metadata[key]
        self._packets: TimedPackets | None = None
        self._next: tuple[float, av.Packet] | None = None

    def begin(self, time: float) -> None:
        """Start at `time` seconds after the source's frame 0."""
        packets = sound_packets(self._parts, self._track, time)
        self._packets = self._copies(packets) if self._copied else self._encoded(packets)
        self._next = next(self._packets, None)

    def copy_until(self, time: float) -> None:
        """Write the sound that starts before `time`, in the output's seconds."""
        while self._packets and self._next and self._next[0] < time:
            self._output.mux(self._next[1])
            self._next = next(self._packets, None)

    def close(self) -> None:
        if self._packets:
            self._packets.close()

    def _copies(self, packets: TimedPackets) -> TimedPackets:
        latest = -_LEAD_IN
        for time, packet in packets:
            if time > latest:
                packet.dts = packet.pts = round(time / float(packet.time_base))
                packet.stream, latest = self._stream, time
                yield time, packet

    def _encoded(self, packets: TimedPackets) -> TimedPackets:
        written = 0
        for due, samples in _decoded(packets, self._layout):
            gap = due - written if not written or abs(due - written) > _DRIFT else 0
            # Where the source has no sound, the output has silence, a second at a time.
            lengths = (min(_RATE, gap - done) for done in range(0, gap, _RATE))
            silences = (np.zeros((len(samples), length), np.float32) for length in lengths)
            for piece in chain(silences, [samples[:, max(-gap, 0) :]]):
                if piece.size:
                    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(piece), "fltp", self._layout)
                    frame.sample_rate, frame.pts, frame.time_base = _RATE, written, Fraction(1, _RATE)
                    written += frame.samples
                    yield from map(_timed, self._stream.encode(frame))
        yield from map(_timed, self._stream.encode(None))


def _decoded(packets: TimedPackets, layout: str) -> Iterator[tuple[int, NDArray[np.float32]]]:
    """Runs of samples, (channels, length), each with the place of its first."""
    resampler, form = None, None
    for time, packet in packets:
        if time < -_RUN_UP:
            continue
        start = time
        # A damaged packet leaves a gap. The pictures report the damage.
        with suppress(av.FFmpegError):
            for frame in packet.decode():
                # A broadcast may change its rate or its channels midway.
                if resampler is None or form != (frame.format.name, frame.layout.name, frame.rate):
                    resampler = av.AudioResampler("fltp", layout, _RATE)
                    form = frame.format.name, frame.layout.name, frame.rate
                # A decoder may drop a packet's first samples, or give its sound one packet late.
                if frame.pts is not None and packet.pts is not None:
                    late = float((frame.pts - packet.pts) * packet.time_base)
                    start = time + (late if abs(late) < 1 else 0)
                frame.pts = None
                for run in resampler.resample(frame):
                    yield round(start * _RATE), np.asarray(run.to_ndarray(), np.float32)
                    start += run.samples / _RATE


def _timed(packet: av.Packet) -> tuple[float, av.Packet]:
    return float((packet.pts or 0) * packet.time_base), packet
