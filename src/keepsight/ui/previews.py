"""JPEG pictures of exact frames, fast enough to play and to scrub through."""

import io
import threading
import time
from collections.abc import Callable
from contextlib import closing

import PIL.Image

from keepsight.core.errors import KeepsightError
from keepsight.video.canvas import Canvas
from keepsight.video.source import Picture, Pictures, Recording

MAX_BYTES = 128 * 2**20
# So many frames are kept ready ahead of the last one asked for, and behind it.
_AHEAD, _BEHIND = 24, 48
# Decoding on to a frame this far ahead is quicker than seeking to it.
_SHORT_WAY = 24
# A jump keeps this many frames before its own, so that the first steps backward need no second seek.
_RUN_UP = 2
# After a jump, the cores are left to the browser and to the next jump, unless the user steps on.
_SETTLE_SECONDS, _REST_SECONDS = 0.1, 0.8


def to_jpeg(canvas: Canvas, halvings: int) -> bytes:
    for _ in range(halvings):
        canvas = canvas.halved()
    pixels, jpeg = canvas.to_bgr(), io.BytesIO()
    image = PIL.Image.frombytes("RGB", (canvas.width, canvas.height), pixels.tobytes(), "raw", "BGR")
    image.save(jpeg, "JPEG", quality=85)
    return jpeg.getvalue()


def picture_at(source: Recording, index: int) -> Picture:
    with closing(source.frames(index, index + 1)) as pictures:
        for picture in pictures:
            return picture
    raise KeepsightError(f"Frame {index} cannot be decoded.")


class Previews:
    """One decoder goes to each frame that is asked for, and on from there. Another fills in behind it."""

    def __init__(self, source: Recording) -> None:
        self._source, self._count = source, source.count()
        # By frame and halvings.
        self._cache: dict[tuple[int, int], bytes] = {}
        self._bytes = 0
        self._unreadable: set[int] = set()
        self._changed = threading.Condition()
        self._focus = self._halvings = self._waiting = 0
        # When the last jump ended, and the direction of the last step since.
        self._jumped, self._heading = 0.0, 0
        self._started = self._closed = False
        self._decoding = threading.Lock()
        self._cursor: Pictures | None = None
        self._next = 0
        # The last few that the cursor gave, which cost nothing to keep until they are wanted.
        self._recent: dict[int, Picture] = {}
        self._threads = [
            threading.Thread(target=self._prepare, args=job, name="keepsight-previews", daemon=True)
            for job in ((self._lacking_ahead, self._fill_ahead), (self._lacking_behind, self._fill_behind))
        ]
        for thread in self._threads:
            thread.start()

    def get(self, index: int, halvings: int = 0) -> bytes:
        """The frame, with its width and height halved so many times."""
        with self._changed:
            if abs(step := index - self._focus) > _SHORT_WAY:
                self._jumped, self._heading = float("inf"), 0
            elif step:
                self._heading = 1 if step > 0 else -1
            self._focus, self._halvings, self._started = index, halvings, True
            found = self._cache.get((index, halvings))
            self._waiting += 1
        try:
            if found:
                return found
            if not (picture := self._recent.get(index)):
                with self._decoding:
                    if found := self._cache.get((index, halvings)):
                        return found
                    picture = self._decode(index)
            return self._store(picture, halvings)
        finally:
            with self._changed:
                self._waiting -= 1
                self._jumped = min(self._jumped, time.monotonic())
                self._changed.notify_all()

    def is_near(self, index: int, halvings: int) -> bool:
        """Whether `get` needs no seek, and need not wait for one."""
        ready = (index, halvings) in self._cache or index in self._recent
        return ready or (self._jumped < float("inf") and self._is_on_the_way(index))

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()
        with self._decoding:
            self._cursor = None

    def _decode(self, index: int) -> Picture:
        if index in self._recent:
            return self._recent[index]
        if self._cursor is None or not self._is_on_the_way(index):
            self._cursor, self._recent = self._source.frames(self._run_up(index)), {}
        try:
            for picture in self._cursor:
                kept = {
                    at: one
                    for at, one in self._recent.items()
                    if at >= picture.index - _RUN_UP or self._is_wanted(at)
                }
                self._recent, self._next = kept | {picture.index: picture}, picture.index + 1
                if picture.index == index:
                    return picture
            raise KeepsightError(f"Frame {index} cannot be decoded.")
        except BaseException:
            self._cursor = None
            raise

    def _is_on_the_way(self, index: int) -> bool:
        return 0 <= index - self._next <= _SHORT_WAY

    def _run_up(self, index: int) -> int:
        return max(index - _RUN_UP, self._source.entry_before(index))

    def _is_wanted(self, index: int) -> bool:
        return self._focus - _RUN_UP <= index <= self._focus

    def _prepare(self, lacking: Callable[[], tuple[range, float]], fill: Callable[[range], None]) -> None:
        while True:
            with self._changed:
                while not self._closed:
                    frames, delay = lacking() if self._started and not self._waiting else (range(0), 0)
                    if frames and (delay := self._jumped + delay - time.monotonic()) <= 0:
                        break
                    self._changed.wait(min(delay, 1) if frames else None)
                else:
                    return
            try:
                fill(frames)
            except KeepsightError, OSError:
                self._unreadable.update(frames)  # Whoever asks for one of them gets the message.

    def _lacking(self, frames: range) -> list[int]:
        return [
            i
            for i in frames
            if 0 <= i < self._count and (i, self._halvings) not in self._cache and i not in self._unreadable
        ]

    def _reach(self, most: int) -> int:
        """Short of the whole budget, so that nothing is dropped only to be prepared again."""
        size = len(self._cache.get((self._focus, self._halvings), b"")) or MAX_BYTES
        return min(most, MAX_BYTES // (8 * size))

    def _lacking_ahead(self) -> tuple[range, float]:
        lacking = self._lacking(range(self._focus + 1, self._focus + 1 + self._reach(_AHEAD)))
        if not lacking:
            return range(0), 0
        delay = _SETTLE_SECONDS if lacking[0] <= self._focus + _RUN_UP else _REST_SECONDS
        return range(lacking[0], lacking[0] + 1), 0 if self._heading > 0 else delay

    def _lacking_behind(self) -> tuple[range, float]:
        """Each refill costs a seek, so it waits until half of them are used up."""
        reach = self._reach(_BEHIND)
        lacking = self._lacking(range(self._focus - reach, self._focus))
        due = lacking and lacking[-1] >= self._focus - reach // 2 and self._heading <= 0
        return range(lacking[0], lacking[-1] + 1) if due else range(0), 0 if self._heading else _REST_SECONDS

    def _fill_ahead(self, frames: range) -> None:
        with self._decoding:
            if not self._waiting and 0 < frames.start - self._focus <= _AHEAD:
                self._store(self._decode(frames.start), self._halvings)

    def _fill_behind(self, frames: range) -> None:
        """From the nearest frame that decoding can start from, since those are needed first."""
        frames = range(
            max(frames.start, min(self._source.entry_before(frames[-1]), frames[-1] - _SHORT_WAY)),
            frames.stop,
        )
        halvings = self._halvings
        with closing(self._source.frames(frames.start, frames.stop)) as pictures:
            for index in frames:
                if (picture := next(pictures, None)) is None:
                    raise KeepsightError(f"Frame {index} cannot be decoded.")
                if self._closed or halvings != self._halvings or abs(self._focus - index) > 2 * _BEHIND:
                    return
                self._store(picture, halvings)

    def _store(self, picture: Picture, halvings: int) -> bytes:
        jpeg = to_jpeg(picture.canvas, halvings)
        with self._changed:
            if self._cache.setdefault((picture.index, halvings), jpeg) is jpeg:
                self._bytes += len(jpeg)
            while self._bytes > MAX_BYTES:
                farthest = max(
                    self._cache, key=lambda key: (key[1] != self._halvings, abs(key[0] - self._focus))
                )
                self._bytes -= len(self._cache.pop(farthest))
        return jpeg
