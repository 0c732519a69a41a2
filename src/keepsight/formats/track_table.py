"""From a table's cells to checked rows. Every track format is read through this."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from keepsight.core.errors import KeepsightError
from keepsight.core.frames import MAX_SIDE
from keepsight.formats.boxes import BOX_COLUMNS
from keepsight.formats.linking import link
from keepsight.formats.rows import TRACK_COLUMNS, Row, Video, check_label, label_from_cell
from keepsight.formats.table import Table, parse_table

REQUIRED = ("frame", *BOX_COLUMNS)
OPTIONAL = ("time", "id", "confidence", "lost", "label", "absent", "correction", "points", "avoid")

MOT_COLUMNS = ("frame", "id", *BOX_COLUMNS, "confidence", "column 8", "column 9", "column 10")
_FLAGS = dict.fromkeys(("true", "yes", "y", "x"), "1") | dict.fromkeys(("false", "no", "n", ""), "0")


@dataclass
class TrackTable:
    """A file's cells under Keepsight's column names, with what its format says about them."""

    table: Table
    #: What the file calls the first frame, and the first pixel.
    first_frame: int = 0
    first_pixel: int = 0
    #: Whether the format leaves out the frames in which an object is lost.
    sparse: bool = False
    #: The picture's width and height, if the file states them.
    size: tuple[int, int] | None = None
    #: Whether its labels are classes, so that without ids only their places tell objects apart.
    linked: bool = False

    def rows(self, taken: Mapping[int, str]) -> list[Row]:
        """A row for each of the table's. One that is lost or absent may have NaN for a box."""
        table = self.table
        frames = [frame - self.first_frame for frame in table.whole_numbers("frame", self.first_frame)]
        labels, absent = read_labels(table), read_flags(table, "absent")
        lost = read_flags(table, "lost") | absent
        clicked = np.array(table.texts("points")) != "" if "points" in table else False
        boxes = read_box_columns(table, optional=lost | clicked)
        boxes[:, :2] -= self.first_pixel
        if any(table.texts("id")):
            ids = table.whole_numbers("id")
        else:
            ids = link(frames, labels, boxes) if self.linked else _ids_by_label(table, labels, taken)
        confidences = _optional(table, "confidence")
        # A detector's raw score, or MOT's -1, says nothing on our scale.
        confidences[(confidences < 0) | (confidences > 1)] = np.nan

        order = np.lexsort((ids, frames))
        repeats = np.flatnonzero((np.diff(np.array([frames, ids])[:, order]) == 0).all(0))
        for earlier, place in zip(order[repeats], order[repeats + 1], strict=True):
            if absent[place] != absent[earlier]:
                problem = f"Object {ids[place]} is both boxed and marked absent in frame {frames[place]}."
                raise table.error(place, problem)
            if not np.array_equal(boxes[place], boxes[earlier], equal_nan=True):
                problem = f"Object {ids[place]} already has a box in frame {frames[place]}."
                raise table.error(place, f"{problem} Give each object its own id.")
        times, values = _optional(table, "time").tolist(), (*boxes.T.tolist(), confidences.tolist())
        return list(
            map(Row, frames, times, ids, *values, lost.tolist(), labels, absent.tolist(), strict=True)
        )


def parse_track_table(
    path: Path, text: str, video: Video | None, start: int | None, most: int | None
) -> TrackTable:
    """A table with a header, or bare numbers: OTB's four, a keyframe's five, MOT's or Keepsight's own."""
    layouts = [REQUIRED, BOX_COLUMNS, *(MOT_COLUMNS[:width] for width in (7, 9, 10))]
    table = parse_table(path, text, REQUIRED, OPTIONAL, layouts, most)
    if table.headed or not len(table) or len(table.columns) == len(REQUIRED):
        return TrackTable(table)
    if len(table.columns) == len(BOX_COLUMNS):
        return _as_otb(table, video, start, most)
    if _is_keepsights(table):
        table.columns = dict(zip((*TRACK_COLUMNS, "absent"), table.columns.values(), strict=False))
        return TrackTable(table)
    table.require(table.numbers("id") != -1, "id", "an object's (these are detections, not tracks)")
    if len(table.columns) == 9:
        # In MOT's ground truth, this column says whether a box is scored.
        del table.columns["confidence"]
    return TrackTable(table, first_frame=1, first_pixel=1, sparse=True)


def read_labels(table: Table) -> list[str]:
    cells = table.texts("label")
    labels = {}
    for cell in dict.fromkeys(cells):
        try:
            text = re.sub(r"[\t\n]+", " ", cell)
            labels[cell] = check_label(label_from_cell(text) if table.separator else text)
        except KeepsightError as error:
            raise table.error(cells.index(cell), str(error)) from None
    return [labels[cell] for cell in cells]


def read_flags(table: Table, name: str) -> NDArray[np.bool_]:
    if name not in table:
        return np.zeros(len(table), bool)
    flags = _FLAGS | {name: "1"}
    table.columns[name] = [flags.get(cell.lower(), cell) for cell in table.texts(name)]
    values = table.numbers(name)
    table.require((values == 0) | (values == 1), name, "0 or 1")
    return values == 1


def parse_points(cell: str) -> list[tuple[float, float]]:
    """`(120 45) (130.5 50)` is two points. The brackets keep a spreadsheet from seeing a number or a date."""
    pair = r"\(\s*(\d+\.?\d*)[\s,;]+(\d+\.?\d*)\s*\)"
    if re.sub(pair, "", cell).strip(" ,;"):
        raise KeepsightError(f"Points are written as (x y) (x y), not {cell!r:.40}.")
    return [(float(x), float(y)) for x, y in re.findall(pair, cell)]


def read_box_columns(table: Table, optional: NDArray[np.bool_]) -> NDArray[np.float64]:
    """(rows, 4). Where a box is `optional`, one that is left out or has no area is NaN."""
    columns = []
    for name in BOX_COLUMNS:
        if optional.any():
            cells = zip(table.texts(name), optional, strict=True)
            table.columns[name] = ["nan" if free and cell in ("", "-") else cell for cell, free in cells]
        values = table.numbers(name, finite=False)
        table.require(np.isfinite(values) | optional, name, "a finite number")
        table.require(~(np.abs(values) > 4 * MAX_SIDE), name, "a number of pixels")
        if name in ("w", "h"):
            table.require((values > 0) | optional, name, "above 0")
        columns.append(values)
    boxes = np.column_stack(columns)
    boxes[~_has_area(boxes)] = np.nan
    return boxes


def _has_area(boxes: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.isfinite(boxes.sum(1)) & (boxes[:, 2] > 0) & (boxes[:, 3] > 0)


def _optional(table: Table, name: str) -> NDArray[np.float64]:
    """A column that rows typed in by hand may leave empty."""
    if name not in table:
        return np.full(len(table), np.nan)
    table.columns[name] = [cell or "nan" for cell in table.texts(name)]
    return table.numbers(name, finite=False)


def _ids_by_label(table: Table, labels: list[str], taken: Mapping[int, str]) -> list[int]:
    """Each label is an object: the one in `taken` that has it, or else a new one."""
    names = list(dict.fromkeys(filter(None, labels)))
    if len(names) > 1:
        table.require(np.array(labels) != "", "label", "filled in, where there is no id column")
    ids, last = {}, max(taken, default=0)
    for name in names:
        owners = [id for id, label in taken.items() if label == name]
        if len(owners) > 1:
            problem = f"{len(owners)} boxes are labelled {name!r}. Add an id column to say which this is."
            raise table.error(labels.index(name), problem)
        last += not owners
        ids[name] = owners[0] if owners else last
    unlabelled = ids[names[0]] if names else 1
    return [ids.get(label, unlabelled) for label in labels]


def _is_keepsights(table: Table) -> bool:
    """Tells our columns without their header from MOT's: the seventh is a height, and the ninth a flag."""
    if "column 9" not in table:
        return False
    second, seventh, eighth, ninth = (
        table.numbers(name, finite=False) for name in ("id", "confidence", "column 8", "column 9")
    )
    fits = not ((eighth < 0) | (eighth > 1)).any() and np.isin(ninth, (0, 1)).all()
    return bool(fits and ((seventh > 1).any() or (second != second.round()).any()))


def _as_otb(table: Table, video: Video | None, start: int | None, most: int | None) -> TrackTable:
    count = video.count() if video else None
    if count and len(table) < count and len(table) != most and start is None:
        raise KeepsightError(
            f"{table.path} has no frame numbers, and {len(table)} boxes for the video's {count} frames. "
            "Give --start, the frame of its first line."
        )
    first = 0 if len(table) == count else start or 0
    boxes = np.column_stack([table.numbers(name, finite=False) for name in BOX_COLUMNS])
    table.columns["frame"] = list(map(str, range(first, first + len(table))))
    table.columns["lost"] = np.where(_has_area(boxes), "0", "1").tolist()
    return TrackTable(table, first_pixel=1)
