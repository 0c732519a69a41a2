"""The document and the takes together, for the threads that edit, track and look."""

import threading
from collections.abc import Callable, Mapping
from functools import cache, partial

from keepsight.pipeline.merge import Track
from keepsight.pipeline.sweep import Masks
from keepsight.ui.casting import Casting
from keepsight.ui.document import Document
from keepsight.ui.takes import Course, Take, Takes
from keepsight.ui.trackers import Choice, Make, choose
from keepsight.ui.view import View
from keepsight.video.source import Recording


class Ledger:
    """An edit takes no lock of this class, so it never waits for a view to be made."""

    def __init__(self, source: Recording, document: Document, takes: Takes, make: Make) -> None:
        self._source, self._document, self._takes = source, document, takes
        self.choose: Callable[[str], Choice] = cache(partial(choose, make=make))
        self._casting, self._lock = Casting(), threading.RLock()
        self._view: View | None = None
        #: Rises whenever rows come.
        self.version = 0

    def view(self) -> View:
        with self._lock:
            work = self._document.work
            if self._view is None or self._view.work is not work:
                tracker = self.choose(work.settings["tracker"])
                self._view = View(work, self._source, tracker, self._takes, self._casting)
            return self._view

    def to_track(self, view: View, direction: int) -> list[Course]:
        with self._lock:
            return self._casting.to_track(view.wanted, view.cast, direction)

    def begin(self, courses: list[Course], independent: bool) -> list[Take]:
        with self._lock:
            if not courses[0].correction:
                # So that the latest takes are those on show, with this batch laid over them.
                self._takes.use(self.view().used)
                self._view = None
            return self._takes.begin(courses, independent)

    def extend(
        self, rows: Mapping[Take, Track], masks: Masks, met: Mapping[Take, dict[int, tuple[int, int]]]
    ) -> None:
        with self._lock:
            self._takes.extend(rows, masks, met)
            self._view, self.version = None, self.version + 1

    def forget(self, id: int) -> None:
        """A new object must not show the rows of one that had its id."""
        if id in self._takes.earlier:
            with self._lock:
                self._takes.earlier.pop(id, None)
                self._takes.save_earlier()
                self._view = None

    def put_away(self) -> None:
        with self._lock:
            if (view := self.view()).is_tracked:
                self._takes.use(view.used)
            self._takes.save_earlier()
