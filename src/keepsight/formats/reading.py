"""Read keyframes and saved tracks."""

import os
import re
from operator import attrgetter

import numpy as np

from keepsight.box import as_box
from keepsight.core.errors import KeepsightError
from keepsight.core.frames import MAX_SIDE
from keepsight.formats.boxes import BOX_COLUMNS
from keepsight.formats.rows import Keyframe, Row, check_keyframe_count, check_label, label_from_cell
from keepsight.formats.table import Table, read_table

_REQUIRED = ("frame", *BOX_COLUMNS)
_OPTIONAL = ("time", "id", "confidence", "lost", "label")
_TRACK_COLUMNS = Row._fields[:-1]
_FLAGS = dict.fromkeys(("true", "yes", "y"), "1") | dict.fromkeys(("false", "no", "n", ""), "0")


def read_keyframes(path: str | os.PathLike[str], width: int, height: int) -> list[Keyframe]:
    """The keyframes for a video of this size. A saved track serves too: its lost rows are left out."""
    table = read_table(path, _REQUIRED, _OPTIONAL, headerless=[_REQUIRED])
    check_keyframe_count(len(table))
    keyframes = []
    for place, row in enumerate(_rows(table)):
        if not row.lost:
            try:
                keyframes.append(Keyframe(row.frame, as_box(row.box, width, height), row.id, row.label))
            except KeepsightError as error:
                raise table.error(place, str(error)) from None
    if not keyframes:
        raise KeepsightError(f"{path} holds no keyframes.")
    return keyframes


def read_track(path: str | os.PathLike[str]) -> list[Row]:
    """A saved track, by frame and id. Only `frame` and the box are required; `time` is NaN if absent."""
    table = read_table(path, _REQUIRED, _OPTIONAL, headerless=[_TRACK_COLUMNS])
    if not len(table):
        raise KeepsightError(f"{path} holds no rows.")
    return sorted(_rows(table), key=attrgetter("frame", "id"))


def _rows(table: Table) -> list[Row]:
    frames, labels = table.whole_numbers("frame"), _labels(table)
    if "id" in table and any(table.texts("id")):
        ids = table.whole_numbers("id")
    else:
        # Rows with different labels are different objects.
        numbers = {label: place for place, label in enumerate(dict.fromkeys(filter(None, labels)), 1)}
        if len(numbers) > 1:
            table.require(np.array(labels) != "", "label", "filled in, where there is no id column")
        ids = [numbers.get(label, 1) for label in labels]
    x, y, w, h = (_pixels(table, name) for name in BOX_COLUMNS)
    times, confidences = _optional(table, "time", np.nan), _optional(table, "confidence", 1.0)
    rows = list(map(Row, frames, times, ids, x, y, w, h, confidences, _lost(table), labels, strict=False))

    order = np.lexsort((ids, frames))
    repeats = np.flatnonzero((np.diff(np.array([frames, ids])[:, order]) == 0).all(0))
    for earlier, place in zip(order[repeats], order[repeats + 1], strict=True):
        if (row := rows[place]).box != rows[earlier].box:
            problem = f"Object {row.id} already has a box in frame {row.frame}. Give each object its own id."
            raise table.error(place, problem)
    return rows


def _pixels(table: Table, name: str) -> list[float]:
    values = table.numbers(name)
    table.require(np.abs(values) <= 4 * MAX_SIDE, name, "a number of pixels")
    if name in ("w", "h"):
        table.require(values > 0, name, "above 0")
    return values.tolist()


def _optional(table: Table, name: str, default: float) -> list[float]:
    """A column that rows typed in by hand may leave empty."""
    if name not in table:
        return [default] * len(table)
    table.columns[name] = [cell or str(default) for cell in table.texts(name)]
    return table.numbers(name, finite=False).tolist()


def _lost(table: Table) -> list[bool]:
    table.columns["lost"] = [_FLAGS.get(cell.lower(), cell) for cell in table.texts("lost")]
    values = table.numbers("lost")
    table.require((values == 0) | (values == 1), "lost", "0 or 1")
    return (values == 1).tolist()


def _labels(table: Table) -> list[str]:
    cells = table.texts("label")
    labels = {}
    for cell in dict.fromkeys(cells):
        try:
            labels[cell] = check_label(label_from_cell(re.sub(r"[\t\n]+", " ", cell)))
        except KeepsightError as error:
            raise table.error(cells.index(cell), str(error)) from None
    return [labels[cell] for cell in cells]
