"""JPEG pictures of exact frames, fast enough to scrub through."""

import io
import threading
from contextlib import closing
from itertools import chain

import PIL.Image

from keepsight.core.errors import KeepsightError
from keepsight.video.source import Picture, Recording

MAX_BYTES = 256 * 2**20
_LONGEST_SIDE = 2048
# Frames this near are prepared first, on both sides, for stepping with the arrow keys.
_NEAR = 30
# Decoding on to a frame this far ahead is quicker than seeking to it.
_SHORT_WAIT = 8


class Previews:
    """A far frame can lie hundreds of frames past a keyframe, so a thread prepares those around the last
    one asked for, as many as fit in `MAX_BYTES`."""

    def __init__(self, source: Recording) -> None:
        self._source = source
        self._count = source.count()
        self._cache: dict[int, tuple[bytes, float]] = {}
        self._bytes = 0
        self._changed = threading.Condition()
        self._focus = 0
        self._pauses = 0
        # The frames that the thread is working through, and those that it cannot read.
        self._coming = range(0)
        self._unreadable: set[int] = set()
        self._closed = False
        self._thread = threading.Thread(target=self._prepare, name="keepsight-previews", daemon=True)
        self._thread.start()

    def get(self, index: int) -> tuple[bytes, float]:
        """A frame's JPEG and its time."""
        with self._changed:
            self._focus = index
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._pauses or index not in self._coming[:_SHORT_WAIT], 1)
            if found := self._cache.get(index):
                return found
            self.pause(True)
        try:
            for picture in self._source.frames(index, index + 1):
                return self._store(picture)
        finally:
            self.pause(False)
        raise KeepsightError(f"Frame {index} cannot be decoded.")

    def pause(self, paused: bool) -> None:
        """Leave the cores to more urgent work. Each pause needs its own end."""
        with self._changed:
            self._pauses += 1 if paused else -1
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._thread.join()

    def _prepare(self) -> None:
        while True:
            with self._changed:
                self._coming = range(0)
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._closed or (not self._pauses and self._missing()))
                if self._closed:
                    return
                self._coming = self._missing()
            try:
                if not self._work_through():
                    continue
            except KeepsightError, OSError:
                pass  # Whoever asks for that frame gets the message.
            self._unreadable.update(self._coming)

    def _work_through(self) -> bool:
        """Prepare the coming frames. False if the user has moved elsewhere first."""
        focus = self._focus
        with closing(self._source.frames(self._coming.start, self._coming.stop)) as pictures:
            for picture in pictures:
                self._store(picture)
                with self._changed:
                    self._coming = self._coming[1:]
                    self._changed.notify_all()
                    self._changed.wait_for(lambda: self._closed or not self._pauses)
                    following = abs(self._focus - picture.index) <= _NEAR
                    if self._closed or (self._focus != focus and not following):
                        return False
                    focus = self._focus
        return True

    def _missing(self) -> range:
        """The most useful run of frames that is not ready."""
        # Short of the whole budget, so that the thread never evicts what it is about to want.
        reach = int(0.4 * MAX_BYTES * len(self._cache) / self._bytes) if self._bytes else _NEAR
        focus, near = self._focus, min(_NEAR, reach)
        ahead, behind = range(focus, min(focus + reach, self._count)), range(max(focus - reach, 0), focus)

        def absent(index: int) -> bool:
            return index not in self._cache and index not in self._unreadable

        for part in (ahead[:near], behind[-near:], ahead, behind):
            if (start := next(filter(absent, part), None)) is not None:
                # Just behind the focus comes next, so a first run ahead is kept short.
                short = part == ahead[:near] and any(map(absent, behind[-near:]))
                limit = part.stop if short or start < focus else ahead.stop
                return range(start, next(chain((i for i in range(start, limit) if not absent(i)), [limit])))
        return range(0)

    def _store(self, picture: Picture) -> tuple[bytes, float]:
        size = self._source.width, self._source.height
        image = PIL.Image.frombuffer("RGB", size, picture.image, "raw", "BGR", 0, 1)
        if (factor := -(-max(size) // _LONGEST_SIDE)) > 1:
            image = image.reduce(factor)
        jpeg = io.BytesIO()
        image.save(jpeg, "JPEG", quality=82)
        entry = jpeg.getvalue(), picture.time
        with self._changed:
            if self._cache.setdefault(picture.index, entry) is entry:
                self._bytes += len(entry[0])
            while self._bytes > MAX_BYTES:
                farthest = max(self._cache, key=lambda index: abs(index - self._focus))
                self._bytes -= len(self._cache.pop(farthest)[0])
        return entry
