"""JSON and XML, with errors that name the place."""

import json
import re
import xml.etree.ElementTree as ET
from itertools import islice
from pathlib import Path
from typing import Any

from keepsight.core.errors import KeepsightError
from keepsight.formats.rows import check_keyframe_count
from keepsight.formats.table import Table, column_name
from keepsight.formats.track_table import OPTIONAL, REQUIRED, TrackTable


def parse_json(path: Path, text: str, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise KeepsightError(
            f"{path}, line {first_line + error.lineno - 1}: Bad JSON ({error.msg})."
        ) from None
    except (RecursionError, ValueError) as error:
        raise KeepsightError(f"{path}, line {first_line}: Bad JSON ({error}).") from None


def parse_xml(path: Path, text: str, most: int | None) -> ET.Element:
    if most:
        # Parsing 100 MB only to refuse it would take many seconds. These are CVAT's boxes and MLT's.
        check_keyframe_count(text.count("<box ") + text.count(" 1;"), path)
    try:
        return ET.fromstring(text.lstrip())
    except ET.ParseError as error:
        raise KeepsightError(f"{path} is not well-formed XML: {error}.") from None


def read_json_rows(path: Path, text: str, most: int | None) -> TrackTable:
    """JSON Lines, or the same objects in one array."""
    if text.lstrip().startswith("["):
        if most:
            check_keyframe_count(text.count('"frame"'), path)
        unit, numbered = "item", list(enumerate(parse_json(path, text), 1))
    else:
        lines = ((number, line) for number, line in enumerate(text.split("\n"), 1) if re.search(r"\S", line))
        kept = list(islice(lines, most))
        if most:
            check_keyframe_count(len(kept), path)
        unit, numbered = "line", [(number, parse_json(path, line, number)) for number, line in kept]
    records = []
    for number, record in numbered:
        if not isinstance(record, dict):
            raise KeepsightError(f"{path}, {unit} {number}: Expected an object with {', '.join(REQUIRED)}.")
        records.append({column_name(key): value for key, value in record.items()})
    names = [*REQUIRED, *(name for name in OPTIONAL if any(name in record for record in records))]
    values = ([record.get(name) for name in names] for record in records)
    return TrackTable(Table.of(path, names, values, unit, [number for number, _ in numbered]))
