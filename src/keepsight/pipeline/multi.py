"""Many objects in one video."""

import copy
import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from numbers import Integral
from typing import Any
from weakref import WeakSet

import numpy as np

from keepsight.box import Box
from keepsight.core.errors import KeepsightError
from keepsight.core.frames import Frame, as_frame
from keepsight.core.steps import finish_together
from keepsight.core.tracking import Estimate, Tracker
from keepsight.pipeline.identity import Pair, drawn_inside, have_parted, losers, meetings, sharing
from keepsight.presets import THREADED, check_threads, from_spec, preset_of

MAX_OBJECTS = 500


def count_threads(threads: int | None) -> int:
    """Check `threads`. None stands for every core that this process may use."""
    if count := check_threads(threads):
        return count
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def as_tracker(tracker: str | Tracker, threads: int | None = None, **options: Any) -> Tracker:
    """A tracker to make copies of, from its name or from one that `create` made."""
    if isinstance(tracker, str):
        return from_spec(tracker, threads=threads if preset_of(tracker) in THREADED else 1, **options)
    if not isinstance(tracker, Tracker):
        raise KeepsightError(f"The tracker must be a name or the result of create(), not {tracker!r}.")
    if options:
        raise KeepsightError(f"Give {', '.join(options)} to create(), since the tracker is already made.")
    return copy.copy(tracker)


class MultiTracker:
    """Follows several objects, and gives one target one id.

    `name` and `options` are those of `create`. The objects are shared out among `threads` threads, by
    default one for each core. With `independent`, each is followed exactly as a tracker of its own would.
    """

    def __init__(
        self,
        name: str | Tracker = "default",
        *,
        threads: int | None = None,
        independent: bool = False,
        **options: Any,
    ) -> None:
        self._threads = count_threads(threads)
        self._blank = as_tracker(name, threads, **options)
        self._trackers: dict[int, Tracker] = {}
        self._status: dict[int, Estimate] = {}
        self._independent = independent
        self._nested: set[frozenset[int]] = set()  # pairs that were drawn inside one another
        #: The pairs of objects that knew of each other in the last update. The rest were tracked as if alone.
        self.met: set[Pair] = set()
        self._drawn: set[int] = set()  # since the last update
        self._size: tuple[int, int] | None = None
        self._next_id = 1
        self.__setstate__({})

    def add(self, frame: Any, box: Any = None, **prompt: Any) -> int:
        """Start an object as `Tracker.init` does. Returns its id; ids count from 1 and are never reused."""
        with self._lock:
            if len(self) >= MAX_OBJECTS:
                raise KeepsightError(f"The limit is {MAX_OBJECTS} objects at a time.")
            id = self._next_id
            self._start(id, copy.copy(self._blank), frame, box, **prompt)
            self._next_id += 1
            return id

    def correct(self, id: int, frame: Any, box: Any = None, **prompt: Any) -> None:
        """Start object `id` afresh from `box` in `frame`."""
        with self._lock:
            self._start(id, self._trackers[self._known(id)], frame, box, **prompt)

    def remove(self, id: int) -> None:
        with self._lock:
            del self._trackers[self._known(id)], self._status[id]
            self._nested = {pair for pair in self._nested if id not in pair}

    def update(self, frame: Any) -> dict[int, Estimate]:
        """Find every object in the next frame."""
        with self._lock:
            checked = self.check(frame)
            before = self.status
            if not self._independent:
                self._introduce()
            self._status |= self._advance(checked)
            if not self._independent:
                self._settle(checked, before)
            self._drawn.clear()
            return self.status

    @property
    def status(self) -> dict[int, Estimate]:
        """Each object's latest estimate."""
        return dict(self._status)

    @property
    def gives_masks(self) -> bool:
        return self._blank.engine.gives_masks

    def __len__(self) -> int:
        return len(self._trackers)

    def __iter__(self) -> Iterator[int]:
        return iter(list(self._trackers))

    def _introduce(self) -> None:
        """Tell each engine where those are that it knows of."""
        self.met, seen = meetings(self._status, self.met), self._seen()
        neighbours: dict[int, list[Box]] = {id: [] for id in self._trackers}
        self._nested = {pair for pair in self._nested if not have_parted(*map(seen.get, pair))}
        for pair in self.met:
            for id, other in () if frozenset(pair) in self._nested else (pair, pair[::-1]):
                neighbours[id] += [seen[other]] if other in seen else []
        for id, tracker in self._trackers.items():
            tracker.engine.neighbours = np.array(neighbours[id], float).reshape(-1, 4)

    def _advance(self, frame: Frame) -> dict[int, Estimate]:
        # Doubtful objects take longest, so they are dealt out evenly and the threads end together.
        ids = sorted(self._trackers, key=lambda id: self._status[id].confidence)

        def work(turn: int) -> dict[int, Estimate]:
            return finish_together(
                {id: self._trackers[id].updating(frame) for id in ids[turn :: self._threads]}
            )

        helpers = [self._pool.submit(work, turn) for turn in range(1, min(self._threads, len(ids)))]
        try:
            estimates = work(0)
        finally:
            wait(helpers)
        for helper in helpers:
            estimates |= helper.result()
        return estimates

    def _settle(self, frame: Frame, before: dict[int, Estimate]) -> None:
        """Where two are on one target, the weaker claim gives way."""
        if len(seen := self._seen()) < 2:
            return

        def strength(id: int) -> float:
            return self._trackers[id].engine.claim(frame, self._status[id])

        beaten = losers(seen, self._nested, strength)
        self.met |= sharing(seen, beaten)
        for id in beaten:
            self._trackers[id].engine.concede(frame)
            self._status[id] = Estimate(before[id].box, 0.0, True)

    def _seen(self) -> dict[int, Box]:
        return {id: estimate.box for id, estimate in self._status.items() if not estimate.lost}

    def _start(self, id: int, tracker: Tracker, frame: Any, box: Any, **prompt: Any) -> None:
        checked = self.check(frame)
        first = tracker.init(checked, box, **prompt)
        self._nested = {pair for pair in self._nested if id not in pair} | {
            frozenset((id, other))
            for other, place in self._seen().items()
            if other != id and drawn_inside(first.box, place, other in self._drawn)
        }
        self._drawn.add(id)
        self._trackers[id], self._status[id] = tracker, first
        self._size = checked.width, checked.height

    def check(self, image: Any) -> Frame:
        """`image` as a frame, if it can be this group's next."""
        frame = as_frame(image, self._blank.channel_order)
        if self._trackers and self._size and self._size != (frame.width, frame.height):
            raise KeepsightError(
                f"The frame size changed from {self._size[0]}x{self._size[1]} to "
                f"{frame.width}x{frame.height}. Resize the frame, or remove the objects first."
            )
        return frame

    def _known(self, id: int) -> int:
        if not isinstance(id, Integral) or id not in self._trackers:
            raise KeepsightError(f"There is no object {id!r}. The ids are {list(self)}.")
        return id

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return copy.deepcopy({key: value for key, value in vars(self).items() if key not in _UNPICKLED})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._lock = threading.RLock()
        self._pool = ThreadPoolExecutor(self._threads, "keepsight-track")
        _GROUPS.add(self)


_UNPICKLED = ("_lock", "_pool")
_GROUPS: WeakSet[MultiTracker] = WeakSet()
_forking = threading.local()


def _before_fork() -> None:
    """Wait for updates in other threads, so that the child gets each group in a whole state."""
    _forking.groups = sorted(_GROUPS, key=id)
    for group in _forking.groups:
        group._lock.acquire()


def _in_parent() -> None:
    for group in vars(_forking).pop("groups"):
        group._lock.release()


def _in_child() -> None:
    """A pool's threads do not survive a fork, and work given to it would wait for ever."""
    for group in vars(_forking).pop("groups"):
        group.__setstate__({})


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)
