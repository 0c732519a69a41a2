"""Tracks for the page, a moment at a time, in a process that gives way to the page's own work.

A job that is not advanced keeps its trackers as they are, which is how a stopped run goes on.
"""

import threading
import time
from collections.abc import Generator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from keepsight.core.errors import KeepsightError
from keepsight.core.parallel import CRASHED
from keepsight.pipeline.corrections import follow
from keepsight.pipeline.merge import Track
from keepsight.pipeline.multi import MultiTracker
from keepsight.pipeline.sweep import Leg, Masks, pictures_for, sweep
from keepsight.ui.background import CONTEXT, Foreground, give_way, set_apart
from keepsight.ui.trackers import Make
from keepsight.video import open_source
from keepsight.video.source import Picture, Recording

_NICENESS = 10


class Setup(NamedTuple):
    """How videos are opened and tracked."""

    make: Make
    threads: int = 1
    fps: float | None = None
    #: Whether tracking has a process of its own. In a thread it would hold up the page's requests.
    apart: bool = True
    #: Rows are saved, and edits heeded, this often.
    seconds: float = 0.3
    #: Once a frame has taken this many seconds to reach, a proxy of the video is made.
    slow_jump: float = 0.2


class Order(NamedTuple):
    """Plain keyframes' legs, side by side; or a correction's leg, with the track that it is to rejoin."""

    spec: str
    independent: bool
    direction: int
    legs: list[Leg]
    reference: Track | None = None


@dataclass
class Report:
    #: Each leg's new rows.
    rows: list[Track] = field(default_factory=list)
    masks: Masks = field(default_factory=dict)
    #: By two legs' places in the order: the first and the last frame in which they knew of each other.
    met: dict[tuple[int, int], tuple[int, int]] = field(default_factory=dict)
    frame: int | None = None
    finished: bool = False
    error: str = ""


class Worker:
    """It holds one job of each kind, so that a correction need not wait for a long run."""

    def __init__(self, path: Path, setup: Setup, foreground: Foreground) -> None:
        self._arguments, self._setup, self._foreground = (path, setup), setup, foreground
        self._pool: Executor | None = None

    def advance(self, correction: bool, order: Order | None, ends: dict[int, int]) -> Report:
        """Begin `order`, or go on with the last one. `ends` has earlier last frames for some of its legs."""
        if self._pool is None and self._setup.apart:
            self._pool = ProcessPoolExecutor(1, CONTEXT, set_apart, (self._foreground.waiting, _NICENESS))
        self._pool = self._pool or ThreadPoolExecutor(1, "keepsight-worker")
        try:
            return self._pool.submit(_advance, *self._arguments, correction, order, ends).result()
        except BrokenExecutor:
            self._pool = None
            raise KeepsightError(f"Tracking has stopped. {CRASHED}") from None

    def close(self) -> None:
        if isinstance(self._pool, ProcessPoolExecutor):
            # It holds nothing that is not saved, and may be in the middle of a download.
            self._pool.kill_workers()
        elif self._pool:
            self._pool.submit(lambda: vars(_state).clear())
            self._pool.shutdown()


class _Job:
    def __init__(self, source: Recording, setup: Setup, order: Order) -> None:
        self._order, self._report = order, Report()
        self._masks: Masks = {}
        tracker = _state.make(order.spec)
        if order.reference is None:
            self._pictures = self._sweep(
                source,
                MultiTracker(tracker, threads=setup.threads, independent=order.independent),
                setup.threads,
            )
        else:
            self._pictures = follow(
                source, tracker, order.legs[0], order.direction, order.reference, self._masks
            )

    def advance(self, ends: dict[int, int], seconds: float) -> Report:
        report, legs, direction = self._report, self._order.legs, self._order.direction
        for place, end in ends.items():
            leg = legs[place]
            if report.frame is not None and (report.frame - leg.begin) * direction >= 0:
                leg.end = max(end * direction, report.frame * direction + 1) * direction
            else:
                leg.end = max(end * direction, leg.begin * direction) * direction
        deadline = time.monotonic() + seconds
        try:
            for picture in self._pictures:
                report.frame = picture.index
                give_way()
                if time.monotonic() >= deadline:
                    break
            else:
                report.finished = True
        except (KeepsightError, OSError) as error:
            report.finished, report.error = True, str(error)
        report.rows, report.masks = [leg.take() for leg in legs], dict(self._masks)
        self._masks.clear()
        return report

    def close(self) -> None:
        self._pictures.close()

    def _sweep(self, source: Recording, group: MultiTracker, threads: int) -> Generator[Picture]:
        legs, direction, met = self._order.legs, self._order.direction, self._report.met
        pictures, places = pictures_for(source, legs, direction, threads), dict[int, int]()
        for picture, advanced in sweep(pictures, legs, group, direction, self._masks):
            places |= {leg.id: legs.index(leg) for leg in advanced if leg.id not in places}
            for a, b in group.met:
                pair = places[a], places[b]
                met[pair] = met.get(pair, [picture.index])[0], picture.index
            yield picture


_state = threading.local()


def _advance(path: Path, setup: Setup, correction: bool, order: Order | None, ends: dict[int, int]) -> Report:
    if not hasattr(_state, "jobs"):
        _state.source = open_source(path, setup.fps, threads=setup.threads)
        _state.make, _state.jobs = cache(setup.make), {}
    if order:
        if earlier := _state.jobs.pop(correction, None):
            earlier.close()
        _state.jobs[correction] = _Job(_state.source, setup, order)
    return _state.jobs[correction].advance(ends, setup.seconds)
