"""Carry out a plan: a backward pass if any stretch needs one, then a forward pass, with rows in order."""

import heapq
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from keepsight.core.errors import EndedEarlyError, KeepsightError
from keepsight.core.tracking import Tracker
from keepsight.formats.rows import Row
from keepsight.pipeline.merge import Track, merge
from keepsight.pipeline.multi import MultiTracker
from keepsight.pipeline.plan import Gap, Stretch
from keepsight.pipeline.progress import Progress
from keepsight.pipeline.sweep import Leg, spans, sweep
from keepsight.video.ahead import read_ahead
from keepsight.video.source import Picture, Pictures, Recording, Source


class Passes:
    def __init__(
        self,
        source: Source,
        stretches: list[Stretch],
        labels: Mapping[int, str],
        tracker: Tracker,
        threads: int,
        progress: Progress,
    ) -> None:
        self._source, self._labels, self._threads, self._progress = source, labels, threads, progress
        self._group = MultiTracker(tracker, threads=threads)
        self._failure: BaseException | None = None
        self._forward: dict[Leg, Stretch] = {}
        self._backward: dict[Stretch, Leg] = {}
        for stretch in stretches:
            last_row = None if stretch.stop is None else stretch.stop - 1
            # Between keyframes on neighbouring frames there is nothing to track.
            if stretch.last and stretch.stop and not (stretch.first and stretch.start == last_row):
                self._backward[stretch] = Leg(stretch.stop, stretch.start, stretch.last)
            if isinstance(stretch, Gap):
                self._forward[Leg(stretch.start, last_row, stretch.held, tracked=False)] = stretch
            elif stretch.first:
                end = stretch.stop if stretch in self._backward else last_row
                self._forward[Leg(stretch.start, end, stretch.first)] = stretch

    @property
    def single_pass(self) -> bool:
        """Whether watchers get each picture once, in order, with all of its rows."""
        return not self._backward

    def expected_total(self) -> int | None:
        """About how many pictures both passes will take."""
        total = 0
        for start, stop in spans(list(self._backward.values())) + spans(list(self._forward)):
            stops = [limit for limit in (stop, self._source.expected_count) if limit]
            if not stops:
                return None
            total += max(min(stops) - start, 0)
        return total

    def rows(self) -> Generator[Row]:
        with self._keeping_rows():
            for picture, _ in self._pass(list(self._backward.values()), -1):
                self._progress.report(picture)
        heads = [self._backward_rows(stretch, 0) for stretch in self._backward if not stretch.first]
        latest: dict[int, Row] = {}
        for row in heapq.merge(*heads, self._forward_rows()):
            if row.absent and row.id in latest:
                row = row._replace(**latest[row.id].box._asdict())
            latest[row.id] = row
            yield row
        if self._failure:
            raise self._failure

    def _forward_rows(self) -> Iterator[Row]:
        # Rows wait in `ready` while any object is between two keyframes, for those rows are not yet known.
        ready: list[Row] = []
        unmerged = {leg: stretch for leg, stretch in self._forward.items() if stretch in self._backward}
        with self._keeping_rows():
            for picture, legs in self._pass([] if self._failure else list(self._forward), 1):
                known_until = picture.index + 1
                for leg in legs:
                    stretch = self._forward[leg]
                    rows: Iterator[Row] = iter(())
                    if leg not in unmerged:
                        rows = self._as_rows(stretch, picture.index, leg.take())
                    elif picture.index == leg.end:
                        track = merge(leg.take(), self._backward[unmerged.pop(leg)].take()[::-1])
                        rows = self._as_rows(stretch, stretch.start, track[:-1])
                    else:
                        known_until = min(known_until, stretch.start)
                    for row in rows:
                        heapq.heappush(ready, row)
                completed = []
                while ready and ready[0].frame < known_until:
                    completed.append(heapq.heappop(ready))
                self._progress.picture = picture
                yield from completed
                self._progress.report(picture, completed)
            if self._forward and not self._progress.done:
                start = min(leg.begin for leg in self._forward)
                raise KeepsightError(f"{self._source.name} ended before frame {start}.")
        for leg, stretch in unmerged.items():
            track = leg.take()
            ready += self._as_rows(stretch, stretch.start, track)
            ready += self._backward_rows(stretch, stretch.start + len(track))
        yield from sorted(ready)

    def _backward_rows(self, stretch: Stretch, start: int) -> Iterator[Row]:
        """The backward track alone, from frame `start` or from as far back as it got."""
        leg = self._backward[stretch]
        track = leg.take()[:0:-1]
        first = leg.begin - len(track)
        return self._as_rows(stretch, max(first, start), track[max(start - first, 0) :])

    def _as_rows(self, stretch: Stretch, start: int, track: Track) -> Iterator[Row]:
        label, absent = self._labels[stretch.id], isinstance(stretch, Gap) and stretch.absent
        for frame, (time, x, y, w, h, confidence, lost) in enumerate(map(np.ndarray.tolist, track), start):
            yield Row(frame, time, stretch.id, x, y, w, h, confidence, bool(lost), label, absent)

    def _pass(self, legs: list[Leg], direction: int) -> Iterator[tuple[Picture, list[Leg]]]:
        pictures = self._pictures(legs, direction)
        # A live source has a thread of its own, and a queue would only add delay.
        if legs and self._threads > 1 and not self._source.live:
            pictures = read_ahead(pictures)
        return sweep(pictures, legs, self._group, direction)

    def _pictures(self, legs: list[Leg], direction: int) -> Pictures:
        for start, stop in spans(legs)[::direction]:
            if direction > 0:
                yield from self._source.frames(start, stop)
            else:
                assert isinstance(self._source, Recording) and stop is not None
                yield from self._source.frames_backward(start, stop)

    @contextmanager
    def _keeping_rows(self) -> Iterator[None]:
        """Hold back an early end until the rows so far are out."""
        try:
            yield
        except (EndedEarlyError, OSError) as error:
            self._failure = error
