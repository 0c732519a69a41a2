"""One video's keyframes and tracks, as the page edits them."""

import hashlib
import heapq
import threading
from collections.abc import Iterator
from copy import replace
from pathlib import Path
from typing import Any

from keepsight.core.errors import KeepsightError
from keepsight.core.tracking import Tracker
from keepsight.formats.rows import Footage, Row
from keepsight.formats.writing import keyframes_csv, write_rows
from keepsight.pipeline.plan import Stretch, plan
from keepsight.pipeline.request import check_frames, check_keyframes
from keepsight.pipeline.run import Run
from keepsight.ui.previews import Previews
from keepsight.ui.store import Result, Store, Work
from keepsight.video.source import Recording

# Tracks are stored under the fingerprint of their tracker. An upgrade that improves a preset must not discard
# tracks that the user has checked, so these presets keep the fingerprints that they had in 0.3.0.
_LASTING_FINGERPRINTS = {
    "default": "66d8b01d70cd1e6806eea21525d7c3184a86c686e8a5a372ea22b2b3ed9f47ef",
    "fast": "0c9597f79debb768f39382506810cbdb9e3bfbc5f3f6ba9a41b74a4020103ac0",
}


class ConflictError(KeepsightError):
    """The request does not fit the session's present state."""


class Session:
    """Results are kept by stretch, so a correction re-runs only what lies next to it."""

    def __init__(self, source: Recording, tracker: Tracker, threads: int, root: Path, spec: str = "") -> None:
        """`spec` is the tracker as the user named it."""
        self.source = source
        self.count = source.count()
        self.store = Store(root, source)
        self._tracker, self._threads = tracker, threads
        self._fingerprint = _LASTING_FINGERPRINTS.get(spec) or tracker.fingerprint()
        self._lock = threading.RLock()
        self._work = self.store.load_work()
        self._stretches = self._plan(self._work)
        self._results = self.store.load_results()
        self._run: Run | None = None
        self._runner: threading.Thread | None = None
        self._notice = ""
        self.previews = Previews(source)

    def state(self) -> dict[str, Any]:
        with self._lock:
            stretches = []
            for key, stretch in self._stretches.items():
                result = self._results.get(key, _NO_RESULT)
                stretches.append(
                    {"key": key, "id": stretch.id, "start": stretch.start, "stop": stretch.stop or self.count}
                    | {"rows": len(result), "complete": result.complete, "serial": result.serial}
                )
            source, run = self.source, self._run
            return {
                "video": {"name": source.path.resolve().name, "count": self.count, "fps": source.fps}
                | {"width": source.width, "height": source.height, "pixelShape": float(source.pixel_shape)},
                "work": self._work.model_dump(),
                "stretches": stretches,
                "progress": min(run.progress.done / (run.progress.total or self.count), 1) if run else None,
                "notice": self._notice,
            }

    def edit(self, work: Work) -> None:
        if keyframes := check_keyframes(work.keyframes(), self.source):
            check_frames(keyframes, self.source, 0, None)
        work.objects = {id: subject for id, subject in work.objects.items() if subject.keyframes}
        with self._lock:
            if work.revision != self._work.revision:
                raise ConflictError("The work was changed in another tab. This page now shows that.")
            work.revision += 1
            self.store.save_work(work)
            self._work, self._stretches = work, self._plan(work)

    def track(self) -> None:
        """Start on the stretches that have no complete result."""
        with self._lock:
            if self._run:
                return
            kept = {key: self._results.get(key, _NO_RESULT) for key in self._stretches}
            keys = [key for key, result in kept.items() if not result.complete]
            # A stretch's place in the list stands in for its id, which says where each row belongs.
            stretches = [replace(self._stretches[key], id=place) for place, key in enumerate(keys)]
            labels = dict.fromkeys(range(len(keys)), "")
            self._run = Run(self.source, stretches, labels, self._tracker, self._threads)
            self._results, self._notice = kept | {key: Result() for key in keys}, ""
            self._runner = threading.Thread(target=self._collect, args=(self._run, keys, stretches))
            self._runner.start()

    def stop(self) -> None:
        run, runner = self._run, self._runner
        if run and runner:
            run.stop()
            runner.join()

    def close(self) -> None:
        self.stop()
        self.previews.close()

    def rows(self, key: str, skip: int) -> bytes:
        return self._results.get(key, _NO_RESULT).values[8 * skip :].tobytes()

    def export(self, path: Path, format: str, partial: bool) -> None:
        with self._lock:
            work = self._work
            results = [(one.id, self._results.get(key, _NO_RESULT)) for key, one in self._stretches.items()]
        if format == "keyframes":
            path.write_text(keyframes_csv(work.keyframes()), "utf-8")
            return
        if not any(len(result) for _, result in results):
            raise ConflictError("Nothing is tracked yet.")
        if not partial and not all(result.complete for _, result in results):
            raise ConflictError("Some frames are not tracked yet.")
        labels = {id: subject.label.strip() for id, subject in work.objects.items()}
        rows = heapq.merge(*(_rows(result, id, labels[id]) for id, result in results))
        write_rows(
            rows, path, format, Footage(self.source.width, self.source.height, labels, lambda: self.count)
        )

    def _plan(self, work: Work) -> dict[str, Stretch]:
        return {self._key(stretch): stretch for stretch in plan(work.keyframes(), work.backward, None)}

    def _key(self, stretch: Stretch) -> str:
        """Saved tracks are named by it, so its text must never change."""
        frames = f"id={stretch.id}, start={stretch.start}, stop={stretch.stop}"
        text = f"{self._fingerprint}Stretch({frames}, first={stretch.first}, last={stretch.last})"
        return hashlib.sha256(text.encode()).hexdigest()[:20]

    def _collect(self, run: Run, keys: list[str], stretches: list[Stretch]) -> None:
        results = [self._results[key] for key in keys]
        finished = False
        self.previews.pause(True)
        try:
            try:
                for row in run:
                    results[row.id].values.extend((row.frame, row.time, *row.box, row.confidence, row.lost))
                finished = True
            finally:
                for stretch, result in zip(stretches, results, strict=True):
                    # Between two keyframes, an unfinished run leaves rows that were never merged.
                    whole = len(result) == (stretch.stop or self.count) - stretch.start
                    result.complete = finished or (whole and not (stretch.first and stretch.last))
                self.store.save_results(self._results, set(keys))
        except (KeepsightError, OSError) as error:
            self._notice = str(error)
        finally:
            self.previews.pause(False)
            with self._lock:
                self._run = None


_NO_RESULT = Result()


def _rows(result: Result, id: int, label: str) -> Iterator[Row]:
    for start in range(0, len(result.values), 8):
        frame, time, x, y, w, h, confidence, lost = result.values[start : start + 8]
        yield Row(int(frame), time, id, x, y, w, h, confidence, bool(lost), label)
