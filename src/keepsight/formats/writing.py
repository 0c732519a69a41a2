"""Choose a track's format and write it. Those with a line for each row are here."""

import csv
import io
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

from keepsight.core.errors import KeepsightError, unknown
from keepsight.core.prompts import Prompt
from keepsight.formats.coco import write_coco
from keepsight.formats.cvat import write_cvat
from keepsight.formats.mlt import write_mlt
from keepsight.formats.output import Output
from keepsight.formats.rows import TRACK_COLUMNS, Footage, Keyframe, Row, label_to_cell, rounded_confidence
from keepsight.formats.sampling import Sampler
from keepsight.formats.yolo import write_yolo


def _csv_line(*cells: object) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(cells)
    return line.getvalue()


def _box(row: Row, origin: int = 0) -> str:
    return f"{row.x + origin:.3f},{row.y + origin:.3f},{row.w:.3f},{row.h:.3f}"


def _write_csv(output: Output, rows: Iterable[Row], footage: Footage) -> None:
    labelled = any(footage.labels.values())
    output.write(_csv_line(*TRACK_COLUMNS, *["label"] * labelled, *["absent"] * footage.has_absences))
    cells = {text: _csv_line("", label_to_cell(text))[:-1] * labelled for text in footage.labels.values()}
    for row in rows:
        start = f"{row.frame},{row.time:.6f},{row.id},{_box(row)},{rounded_confidence(row.confidence):.3f}"
        absent = f",{row.absent:d}" if footage.has_absences else ""
        output.write(f"{start},{row.lost:d}{cells[footage.labels[row.id]]}{absent}\n")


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


_WRITERS: dict[str, Callable[[Output, Iterable[Row], Footage], None]] = {
    "csv": _write_csv,
    "jsonl": _write_jsonl,
    "otb": _write_otb,
    "mot": _write_mot,
    "cvat": write_cvat,
    "mlt": write_mlt,
}
TRAINING_FORMATS = ("coco", "yolo")
FORMATS = (*_WRITERS, *TRAINING_FORMATS)
_BY_SUFFIX = {".jsonl": "jsonl", ".ndjson": "jsonl", ".xml": "cvat", ".json": "coco", ".mlt": "mlt"}
# These names promise a format that Keepsight does not write, and CSV under one would not open.
_FOREIGN = re.compile(
    r"\.(tsv|xlsx?|ods|numbers|parquet|feather|arrow|np[yz]|mat|h5|hdf5|pkl|pickle|pt|db|sqlite3?|ya?ml|toml"
    r"|json5|geojson|html?|pdf|docx?|svg|srt|vtt|ass|kdenlive|fcpxml|edl|zip|gz|bz2|xz|zst|tar|7z)"
)


def choose_format(path: str | os.PathLike[str] | None, format: str | None, objects: int) -> str:
    """Check `format`, or take it from the file's name."""
    suffix = Path(path or "").suffix.lower()
    if not format and _FOREIGN.fullmatch(suffix):
        raise KeepsightError(
            f"Keepsight writes no {suffix} files. Name it .csv, or give --format: {', '.join(FORMATS)}."
        )
    format = format.lower() if format else _BY_SUFFIX.get(suffix, "csv")
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    if format == "otb" and objects > 1:
        raise KeepsightError(f"An OTB file holds one object, and there are {objects}. Use csv or mot.")
    if format == "yolo" and path is None:
        raise KeepsightError("YOLO's format is a folder for one video: use `track --format yolo -o DIR`.")
    return format


def write_rows(
    rows: Iterable[Row],
    path: str | os.PathLike[str] | None,
    format: str | None,
    footage: Footage,
    sampler: Sampler | None = None,
) -> None:
    """Write rows, in frame order, as they come. If they end in an error, the file is still valid.

    `sampler` chooses the frames for the `TRAINING_FORMATS`.
    """
    format = choose_format(path, format, len(footage.labels))
    # A run that fails before its first row leaves no file.
    rest: Iterator[Row] = iter(rows)
    first = next(rest, None)
    rows = chain([first], rest) if first else ()
    if format == "yolo":
        write_yolo(Path(path or ""), rows, footage, sampler or Sampler())
        return
    with closing(Output(path)) as output:
        if format == "coco":
            write_coco(output, rows, footage, sampler or Sampler())
        else:
            _WRITERS[format](output, rows, footage)


def keyframes_csv(keyframes: Sequence[Keyframe]) -> str:
    """The table that `--keyframes` reads. Columns after the label appear only if some row needs them."""
    records = list(map(_keyframe_cells, keyframes))
    optional = ("absent", "correction", "points", "avoid")
    header = ["frame", *"xywh", "id", "label", *(name for name in optional if any(r[name] for r in records))]
    return _csv_line(*header) + "".join(_csv_line(*map(record.get, header)) for record in records)


def _keyframe_cells(key: Keyframe) -> dict[str, object]:
    prompt = key.box if isinstance(key.box, Prompt) else Prompt(0, 0, 0, 0)
    return {
        "frame": key.frame,
        **(dict(zip("xywh", key.box, strict=True)) if key.box and prompt.boxed else {}),
        "id": key.id,
        "label": label_to_cell(key.label),
        "absent": int(key.box is None),
        "correction": int(key.correction),
        "points": " ".join(f"({x} {y})" for x, y in prompt.points),
        "avoid": " ".join(f"({x} {y})" for x, y in prompt.avoid),
    }
