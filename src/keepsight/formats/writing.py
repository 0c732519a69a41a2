"""Write tracks as CSV, JSON Lines, OTB, MOTChallenge or CVAT XML."""

import csv
import io
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from itertools import chain
from pathlib import Path

from keepsight.core.errors import KeepsightError, unknown
from keepsight.formats.cvat import write_cvat
from keepsight.formats.output import Output
from keepsight.formats.rows import Footage, Keyframe, Row, label_to_cell


def _csv_line(*cells: object) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(cells)
    return line.getvalue()


def _label_cells(labels: Mapping[int, str]) -> tuple[str, dict[int, str]]:
    """The end of the header, and of each object's lines."""
    if not any(labels.values()):
        return "\n", dict.fromkeys(labels, "\n")
    return ",label\n", {id: _csv_line("", label_to_cell(label)) for id, label in labels.items()}


def _box(row: Row, origin: int = 0) -> str:
    return f"{row.x + origin:.3f},{row.y + origin:.3f},{row.w:.3f},{row.h:.3f}"


def _write_csv(output: Output, rows: Iterable[Row], footage: Footage) -> None:
    header_end, ends = _label_cells(footage.labels)
    output.write(",".join(Row._fields[:-1]) + header_end)
    for row in rows:
        start = f"{row.frame},{row.time:.6f},{row.id}"
        output.write(f"{start},{_box(row)},{row.confidence:.3f},{row.lost:d}{ends[row.id]}")


def _write_jsonl(output: Output, rows: Iterable[Row], footage: Footage) -> None:
    labelled = any(footage.labels.values())
    for row in rows:
        record = row._asdict() | {"time": round(row.time, 6)}
        record |= {name: round(record[name], 3) for name in ("x", "y", "w", "h", "confidence")}
        if not labelled:
            del record["label"]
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
            output.write(f"{row.frame + 1},{row.id + shift},{_box(row, 1)},{row.confidence:.3f},-1,-1,-1\n")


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
    # An older file is replaced only once there is a row to put in its place.
    rest: Iterator[Row] = iter(rows)
    first = next(rest, None)
    with closing(Output(path)) as output:
        writer(output, chain([first], rest) if first else (), footage)


def keyframes_csv(keyframes: Iterable[Keyframe]) -> str:
    """The table that `--keyframes` reads."""
    lines = (_csv_line(key.frame, *key.box, key.id, label_to_cell(key.label)) for key in keyframes)
    return "frame,x,y,w,h,id,label\n" + "".join(lines)
