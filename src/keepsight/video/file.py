"""A video file, read from any frame with exact numbers and times."""

from collections.abc import Generator
from contextlib import ExitStack, closing, suppress
from fractions import Fraction
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import av

from keepsight.core.errors import EndedEarlyError, KeepsightError
from keepsight.video.damage import DamageError
from keepsight.video.decoding import Clock, decode, open_file, video_stream
from keepsight.video.display import Display
from keepsight.video.index import FrameIndex, read_index
from keepsight.video.source import Picture, Pictures, Recording
from keepsight.video.spool import Spool

_OPENING_FRAMES = 8

# A frame's number, its time in seconds, and the decoder's output.
_Decoded = Generator[tuple[int, float, av.VideoFrame]]


class VideoFile(Recording):
    def __init__(self, path: Path, threads: int = 1) -> None:
        self.path = path
        self.name = str(path)
        self._threads = threads
        with ExitStack() as on_failure:
            container = on_failure.enter_context(open_file(path))
            stream = video_stream(container, self.name, threads)
            frames = decode(container, stream)
            try:
                self._first = next(frames)
            except DamageError, StopIteration:
                raise KeepsightError(f"{path} holds no frame that can be decoded.") from None
            self.fps = float(stream.average_rate or stream.guessed_rate or 30)
            self.time_base = stream.time_base or Fraction(1, 90_000)
            seconds = (container.duration or 0) / av.time_base
            self.expected_count = stream.frames or round(seconds * self.fps) or None
            shape = stream.sample_aspect_ratio or Fraction(1)
            on_failure.pop_all()
        # The first reading carries on from here: starting again takes as long as ten frames do.
        self._begun = [(container, chain([self._first], frames))]
        display = Display(self._first)
        self.width, self.height = display.width, display.height
        #: A pixel's displayed width over its height.
        self.pixel_shape = 1 / shape if display.transposed else shape
        #: The container's time of frame 0, in seconds.
        self.origin = float((self._first.pts or 0) * self.time_base)

    @cached_property
    def index(self) -> FrameIndex | None:
        opening = []
        with suppress(EndedEarlyError), closing(self._from_beginning()) as decoded:
            for _, _, frame in islice(decoded, _OPENING_FRAMES):
                opening.append(frame.pts)
        return read_index(self.path, opening or [self._first.pts])

    def count(self) -> int:
        if self.index is not None:
            return len(self.index.stamps)
        count = 0
        with suppress(EndedEarlyError):
            for _ in self._from_beginning():
                count += 1
        return count

    def frames(self, start: int = 0, stop: int | None = None) -> Pictures:
        if stop is not None and stop <= start:
            return
        display = Display(self._first)
        with closing(self._from(start)) as decoded:
            for number, time, frame in decoded:
                yield Picture(number, time, display.show(frame))
                if number + 1 == stop:
                    return

    def frames_backward(self, start: int, stop: int) -> Pictures:
        # Frames decode only forward, so each stretch from a keyframe is parked on disk.
        display = Display(self._first)
        with closing(Spool(display.canvases)) as spool:
            capacity = spool.capacity(display.show(self._first))
            while stop > start:
                entry = self.index.entry_before(stop - 1) if self.index else 0
                first = max(start, entry, stop - capacity)
                yield from spool.reverse(self.frames(first, stop))
                stop = first

    def _from(self, start: int) -> _Decoded:
        """Seek where the index allows; decode from the top where it does not, or proves wrong."""
        if start > _OPENING_FRAMES and self.index is not None:
            if start >= len(self.index.stamps):
                return
            if self.index.entry_before(start) > 0:
                with closing(self._from_keyframe(self.index, start)) as decoded:
                    for item in decoded:
                        yield item
                        start = item[0] + 1
                if start == len(self.index.stamps):
                    return
        with closing(self._from_beginning()) as decoded:
            yield from islice(decoded, start, None)

    def _from_beginning(self) -> _Decoded:
        number, clock = 0, Clock(self.fps)
        try:
            container, begun = self._begun.pop()
        except IndexError:
            container, begun = open_file(self.path), None
        with container:
            try:
                for frame in begun or decode(container, video_stream(container, self.name, self._threads)):
                    yield number, clock.tick(None if frame.pts is None else self._seconds(frame.pts)), frame
                    number += 1
            except DamageError as error:
                raise self._ended(number, error) from error

    def _from_keyframe(self, index: FrameIndex, start: int) -> _Decoded:
        """Frames from `start`, for as long as their timestamps are those of the index."""
        number = start
        entry = index.entry_before(start)
        with open_file(self.path) as container:
            stream = video_stream(container, self.name, self._threads)
            # Some containers seek by decoding time and overshoot: then aim a keyframe earlier.
            for aim in (entry, index.entry_before(entry - 1)):
                try:
                    container.seek(int(index.stamps[aim]), stream=stream)
                    for frame in decode(container, stream, int(index.stamps[start])):
                        if frame.pts is not None and frame.pts < index.stamps[start]:
                            continue
                        if number == len(index.stamps) or frame.pts != index.stamps[number]:
                            break
                        yield number, self._seconds(int(index.stamps[number])), frame
                        number += 1
                except av.FFmpegError:
                    return
                except DamageError as error:
                    if number > start:
                        raise self._ended(number, error) from error
                if number > start:
                    return

    def _seconds(self, stamp: int) -> float:
        return float((stamp - (self._first.pts or 0)) * self.time_base)

    def _ended(self, number: int, error: DamageError) -> EndedEarlyError:
        return EndedEarlyError(f"Stopped at frame {number}: {self.path} {error}.")
