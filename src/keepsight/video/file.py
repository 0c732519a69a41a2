"""A video file, read from any frame with exact numbers and times."""

import math
from array import array
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from fractions import Fraction
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream
from numpy.typing import NDArray

from keepsight.core.errors import EndedEarlyError, KeepsightError
from keepsight.video.clock import Clock, is_untimed, longest_gap
from keepsight.video.damage import DamageError
from keepsight.video.decoding import decode, main_stream, open_file, stated_rate, use_stream
from keepsight.video.display import Display
from keepsight.video.grading import choose_grade
from keepsight.video.index import FrameIndex, read_index
from keepsight.video.source import Pictures, Recording
from keepsight.video.spool import Spool

_OPENING_FRAMES = 8
# Where to measure the exposure, as shares of the file's length.
_SAMPLED = (0.25, 0.5, 0.75)
# A declared rate above this is more often a clock's than a camera's.
_PLAUSIBLE_FPS = 120

# A frame's number, its time in seconds, and the decoder's output.
type _Decoded = Generator[tuple[int, float, av.VideoFrame]]


class VideoFile(Recording):
    def __init__(self, path: Path, threads: int = 1, fps: float | None = None) -> None:
        """`fps` times a raw stream. Other files have times of their own."""
        self.path = path
        self.name = str(path)
        self._threads = threads
        with ExitStack() as on_failure:
            container = on_failure.enter_context(open_file(path))
            stream, packets = main_stream(container, self.name)
            self.stream_index, self._reorder_depth = stream.index, stream.codec_context.reorder_depth
            # These containers say all else that a probe would find.
            described = container.format.name.startswith(("mov", "matroska"))
            self._needs_probe = not (described and stream.codec_context.name == "h264")
            frames = decode(container, self._stream(container), packets)
            try:
                self._first = next(frames)
            except (DamageError, StopIteration) as error:
                cause = f": it {error}" if str(error) else ""
                raise KeepsightError(f"{path} holds no frame that can be decoded{cause}.") from None
            #: The rate that times the frames which have no time of their own.
            self.stated_fps = (is_untimed(container) and fps) or stated_rate(container, stream)
            self.time_base = stream.time_base or Fraction(1, 90_000)
            self._length = (container.duration or 0) / av.time_base
            stated_count = stream.frames
            self._grade = choose_grade(self._first, self._samples())
            on_failure.pop_all()
        # The first reading carries on from here: starting again takes as long as ten frames do.
        self._begun = [(container, chain([self._first], frames))]
        self._spare: deque[tuple[InputContainer, VideoStream]] = deque(maxlen=1)
        self._decoded_times: NDArray[np.float64] | None = None
        display = Display(self._first, self._grade)
        self.width, self.height = display.width, display.height
        self.pixel_shape = display.pixel_shape(stream)
        #: The container's time of frame 0, in seconds.
        self.origin = float((self._first.pts or 0) * self.time_base)
        if self._first.pts is None:
            self.time_base = Fraction(1, 90_000)
        self.expected_count = stated_count or round(self._length * self.stated_fps) or None
        if not stated_count and self.stated_fps > _PLAUSIBLE_FPS and self._length:
            self.expected_count = self.count()

    @cached_property
    def index(self) -> FrameIndex | None:
        if self._first.pts is None:
            return None
        opening = []
        with suppress(EndedEarlyError), closing(self._from_beginning()) as decoded:
            for _, _, frame in islice(decoded, _OPENING_FRAMES):
                opening.append(frame.pts)
        with self._reopen() as container:
            return read_index(container, self.stream_index, opening or [self._first.pts])

    @cached_property
    def fps(self) -> float:  # type: ignore[override]
        """The declared rate if the frames bear it out. Browsers declare their clock's."""
        if self.index is None or len(times := self.times()) < 2:
            return self.stated_fps
        measured = float((len(times) - 1) / times[-1])
        return self.stated_fps if math.isclose(measured, self.stated_fps, rel_tol=0.02) else measured

    def count(self) -> int:
        return len(self.times() if self.index is None else self.index.stamps)

    def times(self) -> NDArray[np.float64]:
        if self.index is not None:
            return self._seconds(self.index.stamps)
        if self._decoded_times is None:
            with suppress(EndedEarlyError):
                deque(self._from_beginning(), 0)
        assert self._decoded_times is not None
        return self._decoded_times

    def shown_until(self, time: float) -> tuple[float, bool]:
        """When the frame at `time` leaves the screen, and whether it is known to be the last."""
        times = self._decoded_times if self.index is None else self.times()
        if times is not None and (following := np.searchsorted(times, time + 1e-7)) < len(times):
            return float(times[following]), False
        end = 0 if self.index is None else self._seconds(self.index.end)
        return end if end > time else time + 1 / self.stated_fps, times is not None

    def signature(self) -> bytes:
        with self._reopen() as container:
            first = next(decode(container, self._stream(container)))
        return Display(first, lambda frame: frame).show(0, 0, first).image.tobytes()

    def frames(self, start: int = 0, stop: int | None = None) -> Pictures:
        if stop is not None and stop <= start:
            return
        display = Display(self._first, self._grade)
        with closing(self._from(start)) as decoded:
            for number, time, frame in decoded:
                yield display.show(number, time, frame)
                if number + 1 == stop:
                    return

    def entry_before(self, frame: int) -> int:
        return self.index.entry_before(frame) if self.index else 0

    def frames_backward(self, start: int, stop: int) -> Pictures:
        # Frames decode only forward, so each stretch from a keyframe is parked on disk.
        display = Display(self._first, self._grade)
        with closing(Spool(display.buffers)) as spool:
            capacity = spool.capacity(display.show(0, 0, self._first).frame)
            while stop > start:
                first = max(start, self.entry_before(stop - 1), stop - capacity)
                yield from spool.reverse(self.frames(first, stop))
                stop = first

    def _reopen(self) -> InputContainer:
        return open_file(self.path, probe=self._needs_probe)

    def _stream(self, container: InputContainer) -> VideoStream:
        stream = use_stream(container, self.stream_index, self._threads)
        stream.codec_context.reorder_depth = self._reorder_depth
        return stream

    @contextmanager
    def _seekable(self) -> Iterator[tuple[InputContainer, VideoStream]]:
        """A reader that stops early leaves its decoder to the next, which saves a seventh of a seek."""
        with ExitStack() as stack:
            try:
                container, stream = self._spare.pop()
                stack.enter_context(container)
            except IndexError:
                container = stack.enter_context(self._reopen())
                stream = self._stream(container)
            try:
                yield container, stream
            except GeneratorExit:
                stack.pop_all()
                self._spare.append((container, stream))
                raise

    def _samples(self) -> Iterator[av.VideoFrame]:
        """Keyframes from all over the file."""
        with self._reopen() as container:
            stream = self._stream(container)
            for share in _SAMPLED:
                with suppress(av.FFmpegError, DamageError):
                    container.seek((container.start_time or 0) + round(share * self._length * av.time_base))
                    yield from islice(decode(container, stream), 1)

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
        times = array("d")
        try:
            container, begun = self._begun.pop()
        except IndexError:
            container, begun = self._reopen(), None
        with container:
            clock = Clock(self.stated_fps, longest_gap(container))
            try:
                for frame in begun or decode(container, self._stream(container)):
                    times.append(clock.tick(None if frame.pts is None else self._seconds(frame.pts)))
                    yield len(times) - 1, times[-1], frame
            except DamageError as error:
                self._decoded_times = np.array(times)
                raise self._ended(len(times), error) from error
            self._decoded_times = np.array(times)

    def _from_keyframe(self, index: FrameIndex, start: int) -> _Decoded:
        """Frames from `start`, for as long as their timestamps are those of the index."""
        number = start
        entry = index.entry_before(start)
        with self._seekable() as (container, stream):
            # Some containers seek by decoding time and overshoot: then aim a keyframe earlier.
            for aim in (entry, index.entry_before(entry - 1)):
                try:
                    container.seek(int(index.stamps[aim]), stream=stream)
                    for frame in decode(container, stream, wanted=int(index.stamps[start])):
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

    def _seconds(self, stamps: Any) -> Any:
        """For one timestamp or an array of them."""
        return (stamps - (self._first.pts or 0)) * self.time_base.numerator / self.time_base.denominator

    def _ended(self, number: int, error: DamageError) -> EndedEarlyError:
        return EndedEarlyError(f"Stopped at frame {number}: {self.path} {error}.")
