"""Exports that are no video: track files, training sets and the keyframes."""

import shutil
import tempfile
from collections.abc import Generator
from pathlib import Path

import numpy as np

from keepsight.core.errors import EndedEarlyError, KeepsightError
from keepsight.formats.rows import Row
from keepsight.formats.writing import TRAINING_FORMATS, keyframes_csv
from keepsight.pipeline.plan import Gap
from keepsight.pipeline.progress import Progress
from keepsight.pipeline.run import Run, footage_of
from keepsight.pipeline.saving import save
from keepsight.pipeline.tracks import has_row
from keepsight.ui.wishes import Snapshot

_ENDINGS = {
    "otb": ".otb.txt",
    "mot": ".mot.txt",
    "cvat": ".xml",
    "coco": ".json",
    "keyframes": ".keyframes.csv",
}
_OPENING_FRAMES, _OPENING_CHARACTERS = 12, 2000


def write(
    snapshot: Snapshot, folder: Path, progress: Progress, frames: range | None = None
) -> tuple[Path, str]:
    """Returns the file, which is a zip if the export is a folder, and what there is to say about it."""
    wish, frames = snapshot.wish, frames or snapshot.frames
    path = folder / snapshot.name(_ENDINGS.get(wish.kind, f".{wish.kind}"))
    if wish.kind == "keyframes":
        keys = [key for key in snapshot.view.keyframes if key.id in snapshot.labels]
        path.write_text(keyframes_csv(keys), "utf-8", newline="")
        return path, ""
    run = _replay(snapshot, frames, progress)
    inner = folder / "set"
    if wish.kind == "masks":
        save(run, inner / snapshot.name(".csv"), masks=inner)
        return snapshot.zipped(inner), ""
    if wish.kind not in TRAINING_FORMATS:
        save(run, path, wish.kind)
        return path, ""
    zipped = wish.kind == "yolo" or wish.pictures
    if wish.kind == "coco" and zipped:
        inner.mkdir()
    target = inner if wish.kind == "yolo" else inner / path.name if zipped else path
    sampler = save(
        run, target, wish.kind, frames=inner / "images" if wish.pictures else None, every=wish.every
    )
    assert sampler
    note = f"The set has {sampler.kept:,} frames."
    if sampler.left_out:
        note += f" {sampler.left_out:,} are left out, since an object is lost or not tracked in them."
    return snapshot.zipped(inner) if zipped else path, note


def opening(snapshot: Snapshot) -> str:
    """How the export begins."""
    frames, kind = snapshot.frames, snapshot.wish.kind
    shown = np.any(
        [has_row(snapshot.view.tracks[id][frames.start : frames.stop]) for id in snapshot.labels], 0
    )
    frames = frames[int(shown.argmax()) :][:_OPENING_FRAMES]
    plain = snapshot._replace(wish=snapshot.wish.model_copy(update={"pictures": False}))
    with tempfile.TemporaryDirectory() as folder:
        path, _ = write(plain, Path(folder), Progress(), frames)
        if path.suffix != ".zip":
            return path.read_text("utf-8")[:_OPENING_CHARACTERS]
        shutil.unpack_archive(path, inner := Path(folder, kind))
        files = sorted(file for file in inner.rglob("*") if file.is_file())
        if kind == "masks":
            return "\n".join(file.name for file in files)
        parts = (f"# {file.relative_to(inner).as_posix()}\n{file.read_text('utf-8')}" for file in files)
        return "\n".join(parts)[:_OPENING_CHARACTERS]


def _replay(snapshot: Snapshot, frames: range, progress: Progress) -> Run:
    source, labels = snapshot.source, snapshot.labels
    if next(snapshot.rows(frames), None) is None:
        raise KeepsightError(f"No object has a box in frames {frames[0]} to {frames[-1]}.")
    absences = any(
        isinstance(one, Gap) and one.absent and one.id in labels for one in snapshot.view.stretches
    )
    footage = footage_of(source, labels, absences)
    if snapshot.copied and footage.path:
        # Browsers do not tell where a video lies, so a project names it as lying in its own folder.
        footage = footage._replace(path=Path(footage.path.name))
    progress.total = len(frames)

    def rows() -> Generator[Row]:
        for row in snapshot.rows(frames):
            progress.done = row.frame - frames.start
            if progress.stopping:
                raise EndedEarlyError("Cancelled.")
            yield row

    return Run.of_rows(source, footage, rows(), snapshot.view.tracker.gives_masks)
