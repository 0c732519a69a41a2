"""Carry out a plan: a backward pass if any stretch needs one, a forward pass, and then the corrections."""

import heapq
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager

from keepsight.core.errors import EndedEarlyError, KeepsightError
from keepsight.core.tracking import Tracker
from keepsight.formats.rows import Keyframe, Row
from keepsight.pipeline.corrections import correct, follow
from keepsight.pipeline.merge import MASK, Track, merge
from keepsight.pipeline.multi import MultiTracker
from keepsight.pipeline.plan import Stretch
from keepsight.pipeline.progress import Progress
from keepsight.pipeline.settling import settle
from keepsight.pipeline.sweep import Leg, Masks, legs_of, pictures_for, spans, sweep
from keepsight.pipeline.tracks import as_rows, rows_of, tracks_of
from keepsight.video.source import Picture, Recording, Source


class Passes:
    def __init__(
        self,
        source: Source,
        stretches: list[Stretch],
        labels: Mapping[int, str],
        tracker: Tracker,
        threads: int,
        progress: Progress,
        independent: bool = False,
    ) -> None:
        self._source, self._labels, self._threads, self._progress = source, labels, threads, progress
        self._stretches, self._tracker, self._independent = stretches, tracker, independent
        self._has_corrections = any(stretch.corrections for stretch in stretches)
        self._group = MultiTracker(tracker, threads=threads, independent=independent)
        self._masks: Masks = {}
        self._failure: BaseException | None = None
        self._forward: dict[Leg, Stretch] = {}
        self._backward: dict[Stretch, Leg] = {}
        for stretch in stretches:
            forward, backward = legs_of(stretch)
            if forward:
                self._forward[forward] = stretch
            if backward:
                self._backward[stretch] = backward

    @property
    def single_pass(self) -> bool:
        """Whether watchers get each picture once, in order, with all of its rows."""
        return not (self._backward or self._has_corrections)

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
        yield from self._corrected(self._plain_rows()) if self._has_corrections else self._plain_rows()
        if self._failure:
            raise self._failure

    def _plain_rows(self) -> Iterator[Row]:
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
                        rows = self._merged(stretch, leg, self._backward[unmerged.pop(leg)])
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

    def _merged(self, stretch: Stretch, *legs: Leg) -> Iterator[Row]:
        forward, backward = (leg.take() for leg in legs)
        yield from self._as_rows(stretch, stretch.start, merge(forward, backward[::-1])[:-1])
        for number in (*forward[:, MASK], *backward[:, MASK]) if self._masks else ():
            self._masks.pop(int(number), None)

    def _backward_rows(self, stretch: Stretch, start: int) -> Iterator[Row]:
        """The backward track alone, from frame `start` or from as far back as it got."""
        leg = self._backward[stretch]
        track = leg.take()[:0:-1]
        first = leg.begin - len(track)
        return self._as_rows(stretch, max(first, start), track[max(start - first, 0) :])

    def _as_rows(self, stretch: Stretch, start: int, track: Track) -> Iterator[Row]:
        return as_rows(stretch, start, track, self._labels[stretch.id], self._masks.pop)

    def _pass(self, legs: list[Leg], direction: int) -> Iterator[tuple[Picture, list[Leg]]]:
        pictures = pictures_for(self._source, legs, direction, self._threads)
        return sweep(pictures, legs, self._group, direction, self._masks)

    def _corrected(self, rows: Iterable[Row]) -> Iterator[Row]:
        """No row is final before the last correction is tracked, so they all wait."""
        tracks = tracks_of(rows, self._masks)
        changed = correct(tracks, self._stretches, self._follow)
        settle(tracks, self._stretches, changed, self._independent)
        return rows_of(tracks, self._stretches, self._labels, self._masks.get)

    def _follow(self, key: Keyframe, direction: int, reference: Track) -> Track | None:
        if self._failure:
            return None
        assert isinstance(self._source, Recording) and key.box
        leg = Leg(key.frame, None, key.box)
        with self._keeping_rows():
            for picture in follow(self._source, self._tracker, leg, direction, reference, self._masks):
                self._progress.total = max(self._progress.total or 0, self._progress.done + 1)
                self._progress.report(picture)
            return leg.take()
        return None

    @contextmanager
    def _keeping_rows(self) -> Iterator[None]:
        """Hold back an early end until the rows so far are out."""
        try:
            yield
        except (EndedEarlyError, OSError) as error:
            self._failure = error
