"""A tracker's folder of results: box files as the field's toolkits have them, and our details beside them."""

import base64
import hashlib
import json
import logging
import math
import os
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keepsight.core.atomic import write_atomic
from keepsight.core.errors import KeepsightError, unknown
from keepsight.core.masks import PackedMask
from keepsight.datasets import Sequence, name_key
from keepsight.datasets.files import entries, pixel_shift, subfolders
from keepsight.evaluation.metrics import Floats
from keepsight.evaluation.protocols import PROTOCOLS, Start, starts
from keepsight.evaluation.running import Run
from keepsight.evaluation.scoring import SequenceScore, score_sequence
from keepsight.formats.boxes import read_boxes

DETAILS = "details"
PER_FRAME = ("confidence", "lost", "seconds", "cpu_seconds")


class Results:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def save(self, sequence: Sequence, start: Start, run: Run, stamp: dict[str, Any]) -> None:
        """`stamp` says what the run depended on."""
        path = self._path(sequence, start)
        text = box_text(run.boxes[_file_rows(run)] + pixel_shift(sequence.origin)).encode()
        values = {name: _as_json(getattr(run, name)[run.frames]) for name in PER_FRAME}
        details: dict[str, Any] = {"stamp": stamp, "boxes": hashlib.sha256(text).hexdigest(), **values}
        if run.masks:
            details["masks"] = [
                (row, mask.size, mask.bounds, base64.b64encode(mask.bits).decode())
                for row, mask in run.masks.items()
            ]
        # The details name the boxes by their hash, so a stop between the two writes is found out.
        write_atomic(_details_path(path), json.dumps(details).encode())
        write_atomic(path, text)

    def is_current(self, sequence: Sequence, start: Start, stamp: dict[str, Any]) -> bool:
        return _details(self._path(sequence, start)).get("stamp") == stamp

    def read(self, sequence: Sequence, protocol: str = "ope") -> list[Run]:
        return [run for run, _ in self._read(sequence, protocol)]

    def score(self, sequences: Iterable[Sequence], protocol: str = "ope") -> list[SequenceScore]:
        scores = []
        versions: dict[str, str] = {}
        for sequence in sequences:
            runs, stamps = zip(*self._read(sequence, protocol), strict=True)
            versions |= {stamp["tracker"]: sequence.name for stamp in stamps if stamp}
            scores.append(score_sequence(sequence, *runs))
        if len(versions) > 1:
            pair = " and ".join(list(versions.values())[:2])
            raise KeepsightError(
                f"{self.folder} mixes runs with different settings or weights ({pair}). Run eval again."
            )
        return scores

    def _read(self, sequence: Sequence, protocol: str) -> list[tuple[Run, dict[str, Any] | None]]:
        found = []
        for start in starts(sequence, protocol):
            for path in self._find(sequence, start):
                run, details = Run.blank(len(sequence.truth), start), _details(path)
                rows = _file_rows(run)
                run.boxes[rows] = _read_rows(path, sequence, len(rows))
                for name in PER_FRAME:
                    if len(details.get(name, ())) == len(run.frames):
                        getattr(run, name)[run.frames] = np.array(details[name], np.float64)
                for row, size, bounds, bits in details.get("masks", ()):
                    run.masks[row] = PackedMask(tuple(size), tuple(bounds), base64.b64decode(bits))
                found.append((run, details.get("stamp")))
        return found

    def _path(self, sequence: Sequence, start: Start) -> Path:
        if start.protocol == "ope":
            return self.folder / f"{sequence.name}.txt"
        return self.folder / start.protocol / f"{sequence.name}.{start.variant}.txt"

    def _find(self, sequence: Sequence, start: Start) -> list[Path]:
        """Our own file, one under another spelling, or the repeats of GOT-10k's layout."""
        path = self._path(sequence, start)
        if path.is_file():
            return [path]
        if start.protocol == "ope":
            spelt = self._by_key.get(name_key(sequence.name))
            if spelt and len(spelt) > 1:
                raise KeepsightError(f"Both {spelt[0]} and {spelt[1].name} are results for {sequence.name}.")
            repeats = (self.folder / sequence.name).glob("*_[0-9][0-9][0-9].txt")
            if paths := spelt or sorted(file for file in repeats if not file.name.startswith(".")):
                return paths
        rows = len(_file_rows(Run.blank(len(sequence.truth), start)))
        raise KeepsightError(
            f"{sequence.name} has {rows} frames, but {self.folder.name} has 0 boxes: there is no {path}."
        )

    @cached_property
    def _by_key(self) -> dict[str, list[Path]]:
        files: dict[str, list[Path]] = {}
        for path in entries(self.folder):
            if path.suffix.lower() == ".txt":
                files.setdefault(name_key(path.stem), []).append(path)
        return files


def find_results(folders: Iterable[Path], names: Iterable[str] = ()) -> dict[str, Results]:
    """The trackers in `RESULTS` folders, by name. A tracker's own folder will do too."""
    paths: list[Path] = []
    for folder in map(Path, map(os.path.abspath, folders)):
        if not folder.is_dir():
            raise KeepsightError(f"There is no folder of results at {folder}.")
        inner = [path for path in subfolders(folder) if _holds_results(path) and not _is_part(path)]
        if not inner and not _holds_results(folder):
            raise KeepsightError(
                f"{folder} holds no results. They go in {folder / 'TRACKER' / 'SEQUENCE.txt'}."
            )
        paths += [path for path in inner or [folder] if path not in paths]
    if names := list(names):
        if missing := [name for name in names if all(path.name != name for path in paths)]:
            raise unknown("tracker", missing[0], sorted({path.name for path in paths}))
        paths = [path for name in dict.fromkeys(names) for path in paths if path.name == name]
    labels = [path.name for path in paths]
    for longer in (lambda path: f"{path.parent.name}/{path.name}", str):
        labels = [
            longer(p) if labels.count(label) > 1 else label for p, label in zip(paths, labels, strict=True)
        ]
    return {label: Results(path) for label, path in zip(labels, paths, strict=True)}


def read_scores(
    sequences: list[Sequence], folders: Iterable[Path], names: Iterable[str] = (), protocol: str = "ope"
) -> dict[str, list[SequenceScore]]:
    """Score the stored results of the named trackers, or of all."""
    return {
        name: results.score(sequences, protocol) for name, results in find_results(folders, names).items()
    }


def folder_name(tracker: str) -> str:
    return re.sub(r'[/\\:*?"<>|]' if os.name == "nt" else r"[/\\]", "_", tracker).lstrip(". ")


def box_text(boxes: Floats) -> str:
    return "".join(f"{x:.3f},{y:.3f},{w:.3f},{h:.3f}\n" for x, y, w, h in boxes.tolist())


def _holds_results(folder: Path) -> bool:
    patterns = ("*.txt", "*/*_001.txt", *(f"{protocol}/*.txt" for protocol in PROTOCOLS[1:]))
    return any(next(folder.glob(pattern), None) for pattern in patterns)


def _is_part(folder: Path) -> bool:
    """Whether this belongs inside one tracker's folder."""
    return folder.name in ("times", *PROTOCOLS[1:]) or (folder / f"{folder.name}_001.txt").exists()


def _file_rows(run: Run) -> NDArray[np.intp]:
    """The frame of each line in a run's file. OPE's and SRE's have a line for every frame."""
    return np.arange(len(run.boxes)) if run.plan.protocol in ("ope", "sre") else run.frames


def _read_rows(path: Path, sequence: Sequence, rows: int) -> Floats:
    boxes = read_boxes(path)
    if len(boxes) == rows + sequence.dropped_rows:
        boxes = boxes[sequence.dropped_rows :]
    if sequence.benchmark == "lasot" and len(boxes) > rows:
        # Published results date from before monkey-17 was shortened.
        logging.getLogger(__name__).warning(
            "%s has %d boxes for %d frames. The rest are cut, as in LaSOT's toolkit.", path, len(boxes), rows
        )
        boxes = boxes[:rows]
    if len(boxes) != rows:
        raise KeepsightError(f"{sequence.name} has {rows} frames, but {path} has {len(boxes)} boxes.")
    return boxes - pixel_shift(sequence.origin)


def _as_json(column: Floats) -> list[float | None]:
    return [round(value, 6) if math.isfinite(value) else None for value in column.astype(float).tolist()]


def _details_path(path: Path) -> Path:
    return path.parent / DETAILS / f"{path.stem}.json"


def _details(path: Path) -> dict[str, Any]:
    """Empty unless they belong to the boxes as they are now."""
    try:
        details = json.loads(_details_path(path).read_bytes())
        return details if details["boxes"] == hashlib.sha256(path.read_bytes()).hexdigest() else {}
    except FileNotFoundError, ValueError, KeyError, TypeError:
        return {}
