"""Open what 0.3.0 saved: `work.json`, and a file of rows for each stretch. Those files stay as they are."""

import hashlib
import os
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from keepsight.box import overlaps
from keepsight.core.errors import KeepsightError
from keepsight.formats.rows import check_label
from keepsight.pipeline.merge import BOX, MASK, WIDTH, Track
from keepsight.pipeline.plan import Stretch, plan
from keepsight.pipeline.tracks import blank_track
from keepsight.ui.document import Cells, Document, Work, key_cell, label_cell
from keepsight.ui.takes import Course, Takes
from keepsight.ui.view import keyframes_of
from keepsight.video.source import Recording

# A file of rows is named by its stretch, and by the fingerprint that its tracker had then.
_FINGERPRINTS = {
    "default": "66d8b01d70cd1e6806eea21525d7c3184a86c686e8a5a372ea22b2b3ed9f47ef",
    "fast": "0c9597f79debb768f39382506810cbdb9e3bfbc5f3f6ba9a41b74a4020103ac0",
    "dcfnet": "3d60ec054012f886ccfb5611f18ff5364ecd382847c2698dc0650194f6f25c23",
    "cf-select": "70527112319d567a4bcfdc7d3d37f52dbafebc4520c2f22b5f2a2a930f4dafad",
    "qact": "dacf52c88e41051ef26373641782544a5a37964b377dee95fddd790669d312cd",
    "cotrack": "ff8c964c6b474a7a7099397b3dc817594e4cebea72370f5945772725549bfbbf",
}
# Left in the old folder, so that a video that later replaces this one does not inherit the work too.
_MOVED = "moved-to.txt"


class _Subject(BaseModel):
    label: str = ""
    keyframes: dict[int, tuple[float, float, float, float]]


class _OldWork(BaseModel):
    format: int = Field(ge=1, le=1)
    objects: dict[int, _Subject] = {}
    backward: bool = False


def migrate(folder: Path, source: Recording, document: Document, takes: Takes) -> None:
    """Fill a new document from the old work on this video, if there is any."""
    path = source.path.resolve()
    digest = hashlib.sha256(os.fsencode(path) + b"%d" % source.count() + source.signature()).hexdigest()
    old = folder.parent / f"{path.stem[:40]}-{digest[:12]}"
    if not (old / "work.json").exists() or (old / _MOVED).exists():
        return
    cells = _cells(old / "work.json")
    work = Work(cells)
    files = {file.stem: _rows(file) for file in (*old.glob("*.part"), *old.glob("*.rows"))}
    finished = {file.stem for file in old.glob("*.rows")}
    for stretch in plan(keyframes_of(work, source, False), work.settings["backward"], None):
        for tracker, fingerprint in _FINGERPRINTS.items():
            name = _name(stretch, fingerprint)
            # Between two keyframes, a stopped run left rows that were never merged.
            if name in files and (name in finished or not (stretch.first and stretch.last)):
                _add_takes(takes, tracker, stretch, files.pop(name)[1])
                cells["tracker"] = tracker
    for frames, rows in files.values():
        _add_stale(takes, work, source.count(), frames, rows)
    takes.save_earlier()
    document.start_from(cells)
    (old / _MOVED).write_text(f"{folder.name}\n", "utf-8")


def _cells(path: Path) -> Cells:
    try:
        work = _OldWork.model_validate_json(path.read_bytes())
    except ValidationError:
        raise KeepsightError(f"Cannot read the saved work in {path}. Move it to start afresh.") from None
    cells: Cells = {"backward": work.backward or None}
    for id, subject in work.objects.items():
        cells[label_cell(id)] = check_label(subject.label) or None
        cells |= {key_cell(id, frame): {"box": list(box)} for frame, box in subject.keyframes.items()}
    return {name: value for name, value in cells.items() if value is not None}


def _name(stretch: Stretch, fingerprint: str) -> str:
    frames = f"id={stretch.id}, start={stretch.start}, stop={stretch.stop}"
    text = f"{fingerprint}Stretch({frames}, first={stretch.first}, last={stretch.last})"
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def _rows(path: Path) -> tuple[list[int], Track]:
    """Their frames, and their values. A row was frame, time, x, y, w, h, confidence, lost."""
    values = np.fromfile(path, "<f8").reshape(-1, 8)
    rows = np.zeros((len(values), WIDTH))
    rows[:, :MASK] = values[:, 1:]
    return values[:, 0].astype(int).tolist(), rows


def _add_takes(takes: Takes, tracker: str, stretch: Stretch, rows: Track) -> None:
    """Two legs that agree merge to themselves, so the merged rows serve as both."""
    legs: dict[Course, Track] = {}
    if stretch.last and stretch.stop:
        rows = np.vstack([rows, (0, *stretch.last, 1, 0, 0)])
        legs[Course.of(tracker, stretch.id, stretch.stop, -1, stretch.last)] = rows[::-1]
    if stretch.first:
        legs[Course.of(tracker, stretch.id, stretch.start, 1, stretch.first)] = rows
    takes.extend(dict(zip(takes.begin(legs, True, batch=0), legs.values(), strict=True)), {}, {})


def _add_stale(takes: Takes, work: Work, count: int, frames: list[int], rows: Track) -> None:
    """Rows of an earlier plan, or of a tracker with settings, go to the object whose keyframe they touch."""
    if not frames:
        return
    ends = ((frames[0], rows[0, BOX]), (frames[-1] + 1, rows[-1, BOX]))
    fits = [
        (float(overlaps(keys[frame]["box"], box)), id)
        for id, keys in work.objects.items()
        for frame, box in ends
        if frame in keys
    ]
    if fits and max(fits)[0] > 0:
        takes.earlier.setdefault(max(fits)[1], blank_track(count))[frames] = rows
