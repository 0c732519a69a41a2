"""Tracks whatever the work lacks, and follows the work as it is edited meanwhile."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from keepsight.core.errors import KeepsightError
from keepsight.pipeline.sweep import Leg
from keepsight.ui.ledger import Ledger
from keepsight.ui.takes import Take
from keepsight.ui.view import View
from keepsight.ui.worker import Order, Report, Worker

# Each batch can only show that more objects belong in it. After this many, all are tracked together.
_MOST_TRIES = 3


@dataclass
class _Job:
    #: Until the worker has it.
    order: Order | None
    takes: list[Take]
    #: How many rows each leg is to have.
    lengths: list[int]

    @property
    def is_correction(self) -> bool:
        return self.takes[0].course.correction


class Runner:
    def __init__(self, ledger: Ledger, worker: Worker) -> None:
        self._ledger, self._worker = ledger, worker
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._wanted = False
        # They outlast a stop, as the worker's trackers do.
        self._batch: _Job | None = None
        self._correction: _Job | None = None
        self._tries: Counter[Hashable] = Counter()
        self._done = 0
        #: None unless a run is going on.
        self.status: dict[str, Any] | None = None
        self.error = ""

    def start(self) -> None:
        with self._lock:
            self._wanted, self.error = True, ""
            if self.status is None:
                self.status = {"share": 0, "frame": None, "seconds": None, "catchingUp": False}
                self._thread = threading.Thread(target=self._run, name="keepsight-runner")
                self._thread.start()

    def stop(self) -> None:
        """The run ends once its last rows are saved."""
        self._wanted = False

    @property
    def is_stopping(self) -> bool:
        return self.status is not None and not self._wanted

    def wait(self, seconds: float | None = None) -> None:
        if self._thread:
            self._thread.join(seconds)

    def close(self) -> None:
        self.stop()
        self.wait(2)
        self._worker.close()
        self.wait()

    def _run(self) -> None:
        self._done, began = 0, None
        self._tries.clear()
        try:
            while True:
                view = self._ledger.view()
                if self._wanted and (job := self._next_job(view)):
                    report = self._advance(job, view)
                    # The first report includes the loading of the tracker.
                    began = began or (time.monotonic(), self._done)
                    self.status = self._status(job, report, *began)
                    continue
                self._ledger.put_away()
                with self._lock:
                    # Unless another run was asked for meanwhile.
                    if not self._wanted or self._ledger.view().is_tracked:
                        self.status = None
                        return
        except Exception as error:
            if not isinstance(error, KeepsightError | OSError):
                logging.getLogger(__name__).exception("Tracking failed")
            with self._lock:
                self._batch = self._correction = self.status = None
                self.error = str(error) or type(error).__name__

    def _next_job(self, view: View) -> _Job | None:
        """Corrections go first, since they are short and someone is waiting for them."""
        if self._correction and self._correction.takes[0].course in view.unfinished:
            return self._correction
        self._correction = None
        for course, need in view.needs.items():
            self._count_try(view, course)
            leg = Leg(course.begin, None, need.box)
            order = Order(view.tracker.spec, True, course.direction, [leg], need.reference)
            self._correction = _Job(order, self._ledger.begin([course], True), [len(need.reference)])
            return self._correction
        if self._batch and not view.is_tracked and any(self._lengths(self._batch, view).values()):
            return self._batch
        self._batch = None
        for direction in (-1, 1):
            if courses := self._ledger.to_track(view, direction):
                if self._count_try(view, direction) > _MOST_TRIES:
                    courses = [course for course in view.wanted if course.direction == direction]
                legs = [Leg(leg.begin, leg.end, leg.box) for leg in map(view.legs.__getitem__, courses)]
                order = Order(view.tracker.spec, view.independent, direction, legs)
                takes = self._ledger.begin(courses, view.independent)
                self._batch = _Job(order, takes, [view.wanted[course] for course in courses])
                return self._batch
        return None

    def _count_try(self, view: View, what: Hashable) -> int:
        self._tries[view.work, what] += 1
        if self._tries[view.work, what] > 2 * _MOST_TRIES:
            raise KeepsightError("Tracking cannot reach the end: the video has fewer frames than it states.")
        return self._tries[view.work, what]

    def _lengths(self, job: _Job, view: View) -> dict[int, int]:
        """For each unfinished leg, by its place, the rows worth having: 0 if it is of no more use."""
        lengths = {}
        for place, (take, length) in enumerate(zip(job.takes, job.lengths, strict=True)):
            if (count := len(take.rows)) < length:
                wanted = view.wanted.get(take.course, 0)
                holds = view.latest.takes.get(take.course) is take and view.latest.valid[take.course] == count
                lengths[place] = wanted if holds and count < wanted <= length else 0
        return lengths

    def _advance(self, job: _Job, view: View) -> Report:
        ends = {}
        for place, length in ({} if job.order or job.is_correction else self._lengths(job, view)).items():
            if length < job.lengths[place]:
                course, job.lengths[place] = job.takes[place].course, length
                ends[place] = course.begin + course.direction * (length - 1)
        order, job.order = job.order, None
        report = self._worker.advance(job.is_correction, order, ends)
        met: dict[Take, dict[int, tuple[int, int]]] = {}
        for pair, frames in report.met.items():
            for own, other in (pair, pair[::-1]):
                met.setdefault(job.takes[own], {})[job.takes[other].number] = frames
        self._ledger.extend(dict(zip(job.takes, report.rows, strict=True)), report.masks, met)
        self._done += sum(map(len, report.rows))
        if report.error:
            raise KeepsightError(report.error)
        if report.finished:
            self._batch, self._correction = (
                (self._batch, None) if job.is_correction else (None, self._correction)
            )
        return report

    def _status(self, job: _Job, report: Report, began: float, done_then: int) -> dict[str, Any]:
        view, batch = self._ledger.view(), self._batch
        cast = view.latest if batch else view.cast
        left = sum(length - cast.valid.get(course, 0) for course, length in view.wanted.items())
        left += sum(len(need.reference) for need in view.needs.values()) // 10
        rate = (self._done - done_then) / max(time.monotonic() - began, 1e-3)
        return {
            "share": 1 - left / max(left + max(self._done, sum(cast.valid.values())), 1),
            "frame": report.frame,
            "seconds": left / rate if rate and not job.is_correction else None,
            # After a restart the trackers run through the saved rows again, to come back to their state.
            "catchingUp": not job.is_correction and view.cast is not view.latest,
        }
