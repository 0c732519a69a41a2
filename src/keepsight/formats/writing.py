"""Write tracks as CSV, JSON Lines, OTB, MOTChallenge or CVAT XML."""

import csv
import io
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

from keepsight.core.errors import KeepsightError, unknown
from keepsight.formats.cvat import write_cvat
from keepsight.formats.output import Output
from keepsight.formats.rows import TRACK_COLUMNS, Footage, Keyframe, Row, label_to_cell, rounded_confidence


def _csv_line(*cells: object) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(cells)
    return line.getvalue()


def _box(row: Row, origin: int = 0) -> str:
    return f"{row.x + origin:.3f},{row.y + origin:.3f},{row.w:.3f},{row.h:.3f}"


def _write_csv(output: Output, rows: Iterable[Row], footage: Footage) -> None:
    labelled = any(footage.labels.values())
    output.write(_csv_line(*TRACK_COLUMNS, *["label"] * labelled, *["absent"] * footage.has_absences))
    labels = {id: _csv_line("", label_to_cell(text))[:-1] * labelled for id, text in footage.labels.items()}
    for row in rows:
        start = f"{row.frame},{row.time:.6f},{row.id},{_box(row)},{rounded_confidence(row.confidence):.3f}"
        absent = f",{row.absent:d}" if footage.has_absences else ""
        output.write(f"{start},{row.lost:d}{labels[row.id]}{absent}\n")


def _write_jsonl(output: Output, rows: Iterable[Row], footage: Footage) -> None:
    labelled = any(footage.labels.values())
    for row in rows:
        record = row._asdict() | {
            "time": round(row.time, 6),
            "confidence": rounded_confidence(row.confidence),
        }
        record |= {name: round(record[name], 3) for name in "xywh"}
        if not labelled:
            del record["label"]
        if not row.absent:
            del record["absent"]
        output.write(json.dumps(record, ensure_ascii=False) + "\n")


def _write_otb(output: Output, rows: Iterable[Row], footage: Footage) -> None:
    previous = None
    for row in rows:
        # A line stands for a frame, so frames that a live source dropped repeat the last box.
        skipped = f"{_box(previous, 1)}\n" * (row.frame - previous.frame - 1) if previous else ""
        output.write(f"{skipped}{_box(row, 1)}\n")
        previous = row


def _write_mot(output: Output, rows: Iterable[Row], footage: Footage) -> None:
    # MOTChallenge's ids start at 1, and a keyframe file's may start at 0.
    shift = int(0 in footage.labels)
    for row in rows:
        if not row.lost:
            confidence = rounded_confidence(row.confidence)
            output.write(f"{row.frame + 1},{row.id + shift},{_box(row, 1)},{confidence:.3f},-1,-1,-1\n")


FORMATS: dict[str, Callable[[Output, Iterable[Row], Footage], None]] = {
    "csv": _write_csv,
    "jsonl": _write_jsonl,
    "otb": _write_otb,
    "mot": _write_mot,
    "cvat": write_cvat,
}
_BY_SUFFIX = {".jsonl": "jsonl", ".ndjson": "jsonl", ".xml": "cvat"}


def choose_format(path: str | os.PathLike[str] | None, format: str | None, objects: int) -> str:
    """Check `format`, or take it from the file's name."""
    format = format.lower() if format else _BY_SUFFIX.get(Path(path or "").suffix.lower(), "csv")
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    if format == "otb" and objects > 1:
        raise KeepsightError(f"An OTB file holds one object, and there are {objects}. Use csv or mot.")
    return format


def write_rows(
    rows: Iterable[Row], path: str | os.PathLike[str] | None, format: str | None, footage: Footage
) -> None:
    """Write rows, in frame order, as they come. If they end in an error, the file is still valid."""
    writer = FORMATS[choose_format(path, format, len(footage.labels))]
    # A run that fails before its first row leaves no file.
    rest: Iterator[Row] = iter(rows)
    first = next(rest, None)
    with closing(Output(path)) as output:
        writer(output, chain([first], rest) if first else (), footage)


def keyframes_csv(keyframes: Sequence[Keyframe]) -> str:
    """The table that `--keyframes` reads."""
    header = ["frame", *"xywh", "id", "label", *["absent"] * any(key.box is None for key in keyframes)]
    records = (
        (key.frame, *(key.box or [""] * 4), key.id, label_to_cell(key.label), int(key.box is None))
        for key in keyframes
    )
    return "".join(_csv_line(*cells[: len(header)]) for cells in (header, *records))
