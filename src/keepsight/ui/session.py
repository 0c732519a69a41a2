"""One open video, with its work, as all tabs share it."""

import os
import threading
import time
from contextlib import ExitStack, closing, nullcontext
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from keepsight.box import Box
from keepsight.core.errors import unknown
from keepsight.core.masks import PackedMask
from keepsight.formats.rows import Keyframe
from keepsight.pipeline.plan import set_apart
from keepsight.ui import edits
from keepsight.ui.background import Foreground
from keepsight.ui.document import Document, Step, Work
from keepsight.ui.exports import Exports
from keepsight.ui.folders import work_folder
from keepsight.ui.ledger import Ledger
from keepsight.ui.migration import migrate
from keepsight.ui.previews import Previews, picture_at, to_jpeg
from keepsight.ui.proxy import Proxy
from keepsight.ui.runner import Runner
from keepsight.ui.takes import Takes
from keepsight.ui.trackers import OFFERED, for_clicks
from keepsight.ui.worker import Setup, Worker
from keepsight.video.source import Recording


class Session:
    def __init__(
        self, source: Recording, root: Path, setup: Setup, tracker: str | None = None, copied: bool = False
    ) -> None:
        """`tracker` replaces the work's own. If `copied`, the source is a file that a browser sent."""
        self.source, self.folder = source, work_folder(root, source)
        #: Names this opening in requests, so that none that was meant for another video acts on this one.
        self.key = os.urandom(6).hex()
        self._editing, self._picking = threading.RLock(), threading.Lock()
        self._make = cache(setup.make)
        # Each further click is on the same frame.
        self._picture = lru_cache(1)(partial(picture_at, source))
        self._foreground, self._slow_jump = Foreground(), setup.slow_jump
        with ExitStack() as stack:
            self._document = stack.enter_context(closing(Document(self.folder / "work.db")))
            self.takes = stack.enter_context(closing(Takes(self.folder / "tracks.db")))
            if self._document.is_new:
                migrate(self.folder, source, self._document, self.takes)
            self.ledger = Ledger(source, self._document, self.takes, self._make)
            self._trackers = OFFERED | {
                spec: (spec, "As named on the command line.")
                for spec in (tracker, self._document.work.settings["tracker"])
                if spec and spec not in OFFERED
            }
            if tracker and not self._document.work.objects:
                self._document.start_from({"tracker": tracker})
            elif tracker:
                self.edit("command", edits.ChooseTracker(kind="tracker", name=tracker))
            self.ledger.put_away()
            stack.callback(self.ledger.put_away)
            self._previews = stack.enter_context(closing(Previews(source)))
            self._proxy = stack.enter_context(closing(Proxy(source.path, setup.fps, self._foreground)))
            worker = Worker(source.path, setup, self._foreground)
            self.runner = stack.enter_context(closing(Runner(self.ledger, worker)))
            self.exports = stack.enter_context(
                closing(Exports(source, self.ledger, self.takes, setup, copied))
            )
            self._exit = stack.pop_all()

    def edit(self, tab: str, request: edits.Request) -> Step | edits.Edit | None:
        """It is on disk when this returns. Gives what was done, if anything."""
        if isinstance(request, edits.ChooseTracker) and request.name not in self._trackers:
            raise unknown("tracker", request.name, self._trackers)
        if isinstance(request, edits.Click):
            # The first click may wait for a download, and other edits must not.
            request.check_frame(self.source)
            self.prepare_click(request.frame)
        with self._editing, self._foreground.first():
            if isinstance(request, edits.Travel):
                return self._document.travel(tab, request.kind == "undo")
            context = edits.Context(self._document.work, self.source, self._document.free_id(tab), self._pick)
            edit = request.edit(context)
            if edit.id == context.free_id:
                self.ledger.forget(context.free_id)
            self._document.apply(tab, edit)
            return edit

    def jpeg(self, frame: int, halvings: int, playing: bool) -> bytes:
        # Playback asks without a break, and would bring the run to a halt.
        with nullcontext() if playing else self._foreground.first():
            began, far = time.monotonic(), not self._previews.is_near(frame, halvings)
            jpeg = self._previews.get(frame, halvings)
        if far and not playing and time.monotonic() - began > self._slow_jump:
            self._proxy.start()
        return jpeg

    def rough_jpeg(self, frame: int, halvings: int) -> bytes | None:
        """The proxy's picture of that frame, if it has one and the video's own would take a seek."""
        if self._previews.is_near(frame, halvings):
            return None
        with self._foreground.first():
            canvas = self._proxy.get(frame)
            return to_jpeg(canvas, 0) if canvas else None

    def prepare_click(self, frame: int) -> None:
        """Do all that does not depend on where the click will be."""
        with self._picking:
            # A run goes on during a download.
            engine = self._make(for_clicks(self._trackers)).engine
            with self._foreground.first():
                engine.expect_clicks(self._picture(frame).frame)

    def sketch(self, frame: int, point: tuple[float, float]) -> PackedMask | None:
        self.prepare_click(frame)
        with self._foreground.first():
            return self._make(for_clicks(self._trackers)).engine.sketch(self._picture(frame).frame, point)

    def state(self, tab: str) -> dict[str, Any]:
        """All but the rows. `version` changes whenever those may have."""
        # In this order, a run that is said to have ended has all its rows in that version.
        run = self.runner.status and self.runner.status | {"stopping": self.runner.is_stopping}
        with self._editing:
            work, revision = self._document.work, self._document.revision
            undo, redo = (self._document.next_step(tab, undo) for undo in (True, False))
        source, tracker = self.source, self.ledger.choose(work.settings["tracker"])
        return {
            "video": {
                "key": self.key,
                "name": source.path.resolve().name,
                "count": source.count(),
                "fps": source.fps,
                "width": source.width,
                "height": source.height,
                "pixelShape": float(source.pixel_shape),
            },
            "revision": revision,
            "version": f"{revision}.{self.ledger.version}",
            "settings": work.settings,
            "trackers": self._trackers,
            "masks": tracker.gives_masks,
            "objects": _objects(work),
            "undo": undo and undo.title,
            "redo": redo and redo.title,
            "run": run,
            "error": self.runner.error,
            "export": self.exports.state(),
        }

    def close(self) -> None:
        self._exit.close()

    def _pick(self, frame: int, prompt: Box) -> tuple[Box, int]:
        found = self._make(for_clicks(self._trackers)).segment(self._picture(frame).frame, prompt)
        assert found.packed_mask
        return found.box, self.takes.add_mask(found.packed_mask)


def _objects(work: Work) -> list[dict[str, Any]]:
    """Each box says whether it acts as a correction, and whether it could be `either` kind."""
    objects = []
    for id, keys in work.objects.items():
        marked = [
            Keyframe(frame, key["box"], id, "", key.get("correction", False)) for frame, key in keys.items()
        ]
        corrections = {key.frame for key in set_apart(marked, work.settings["backward"])[1]}
        shown, tracked = {}, False
        for frame, key in keys.items():
            shown[frame] = key | {
                "correction": frame in corrections,
                "either": tracked or frame in corrections,
            }
            tracked = bool(key["box"])
        objects.append({"id": id, "label": work.label(id), "keys": shown})
    return objects
