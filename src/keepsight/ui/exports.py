"""Exports: one at a time, in the background, from the very rows that the page shows."""

import logging
import shutil
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from keepsight.core.errors import KeepsightError
from keepsight.hiding import Cover
from keepsight.pipeline.progress import Progress
from keepsight.ui import effects, tables
from keepsight.ui.edits import ConflictError
from keepsight.ui.ledger import Ledger
from keepsight.ui.takes import Takes
from keepsight.ui.wishes import Snapshot, Wish
from keepsight.ui.worker import Setup
from keepsight.video.source import Recording


@dataclass
class _Job:
    number: int
    #: "cover" finds what a hiding effect will cover, and "file" writes the export.
    kind: str
    progress: Progress = field(default_factory=Progress)
    running: bool = True
    error: str = ""
    path: Path | None = None
    note: str = ""


class Exports:
    def __init__(self, source: Recording, ledger: Ledger, takes: Takes, setup: Setup, copied: bool) -> None:
        self._source, self._ledger, self._takes, self._setup, self._copied = (
            source,
            ledger,
            takes,
            setup,
            copied,
        )
        self._folder = tempfile.TemporaryDirectory(prefix="keepsight-", ignore_cleanup_errors=True)
        self._lock = threading.Lock()
        self._job: _Job | None = None
        self._thread: threading.Thread | None = None
        self._cover: tuple[Snapshot, Cover] | None = None
        # A crop's path takes a while to find, and is the same for every frame that is previewed.
        self._crop = lru_cache(1)(effects.crop_of)

    def start(self, wish: Wish, kind: str) -> None:
        snapshot = self._snapshot(wish)
        cover = self._cover_of(snapshot)
        if kind == "file" and wish.hides and not cover:
            raise ConflictError("The work has changed since its cover was checked. Check the cover again.")
        with self._lock:
            if self._job and self._job.running:
                raise ConflictError("Another export is under way. Wait for it, or cancel it.")
            if self._job and self._job.path:
                shutil.rmtree(self._job.path.parent, ignore_errors=True)
            self._job = job = _Job(self._job.number + 1 if self._job else 1, kind)
            work = (
                (lambda: self._find(job, snapshot))
                if kind == "cover"
                else lambda: self._write(job, snapshot, cover)
            )
            self._thread = threading.Thread(target=self._run, args=(job, work), name="keepsight-export")
            self._thread.start()

    def cancel(self) -> None:
        if self._job:
            self._job.progress.stop()

    def wait(self) -> None:
        if self._thread:
            self._thread.join()

    def file(self, number: int) -> Path | None:
        job = self._job
        return job.path if job and job.number == number else None

    def state(self) -> dict[str, Any] | None:
        if not (job := self._job):
            return None
        running, progress = job.running, job.progress
        return {
            "number": job.number,
            "kind": job.kind,
            "running": running,
            "done": progress.done,
            "total": progress.total,
            "cancelled": progress.stopping and not job.path,
            "error": job.error,
            "file": job.path and job.path.name,
            "note": job.note,
        }

    def describe(self, wish: Wish) -> dict[str, Any]:
        """What the dialog shows before the export is made."""
        snapshot = self._snapshot(wish)
        if not wish.is_video:
            return {"text": tables.opening(snapshot)}
        cover = self._cover_of(snapshot)
        wide = cover and [[one.id, one.frames[0], one.frames[-1], one.kind] for one in cover.stretches]
        return {"wide": wide}

    def picture(self, wish: Wish, frame: int) -> bytes:
        snapshot = self._snapshot(wish)
        return effects.preview(snapshot, frame, self._cover_of(snapshot), self._crop)

    def close(self) -> None:
        self.cancel()
        self.wait()
        self._folder.cleanup()

    def _snapshot(self, wish: Wish) -> Snapshot:
        view = self._ledger.view()
        if not view.tracks:
            raise ConflictError("There is nothing to export yet. Draw a box around an object first.")
        if missing := set(wish.ids) - view.tracks.keys():
            raise ConflictError(f"Object {min(missing)} has been removed.")
        snapshot = Snapshot(self._source, view, self._takes.mask, wish, self._copied)
        snapshot.check_masks()
        return snapshot

    def _cover_of(self, snapshot: Snapshot) -> Cover | None:
        """Only one that was found for just these rows: any other might leave an object showing."""
        found = self._cover
        return (
            found[1] if found and snapshot.wish.hides and effects.has_same_cover(found[0], snapshot) else None
        )

    def _find(self, job: _Job, snapshot: Snapshot) -> None:
        self._cover = snapshot, effects.cover_of(snapshot, self._setup, job.progress)

    def _write(self, job: _Job, snapshot: Snapshot, cover: Cover | None) -> None:
        folder = Path(self._folder.name, str(job.number))
        folder.mkdir()
        try:
            if snapshot.wish.is_video:
                job.path = effects.write(snapshot, folder, cover, self._setup.threads, job.progress)
            else:
                job.path, job.note = tables.write(snapshot, folder, job.progress)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise

    def _run(self, job: _Job, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            if not isinstance(error, KeepsightError | OSError):
                logging.getLogger(__name__).exception("The export failed")
            job.error = "" if job.progress.stopping else str(error) or type(error).__name__
        finally:
            job.running = False
