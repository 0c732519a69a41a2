"""The one reader of users' tables, whatever their separator, title lines and empty rows."""

import csv
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from keepsight.core.errors import KeepsightError
from keepsight.formats.numbers import AmbiguousNumberError, decimal_mark, is_number, parse_number

MAX_BYTES = 100 * 2**20

# The comma and the space come last, since numbers hold them too.
_SEPARATORS = (";", "\t", "|", ",", " ")
_TITLE_LINES = 50
_ALIASES = {
    **{"left": "x", "top": "y", "width": "w", "height": "h", "score": "confidence"},
    **dict.fromkeys(("frameno", "framenumber", "frameindex", "frameid"), "frame"),
    **dict.fromkeys(("trackid", "objectid", "track", "object"), "id"),
}
# Columns of other box conventions. Such a header must never pass for a title above x, y, w, h.
_OTHER_CONVENTIONS = re.compile(r"x2|xmax|xbr|right|cx|xc|xcent(er|re)|cent(er|re)x")
# A spreadsheet's #DIV/0! or #N/A is a broken value, and skipping its row would shift the others.
_COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A)")
_COUNTS = ("frame", "id")
_TEXTS = ("label", "points", "avoid")


@dataclass
class Table:
    path: Path
    #: Empty where the values come from JSON or XML.
    separator: str
    #: The cells of each wanted column that the file has.
    columns: dict[str, Sequence[str]]
    #: Each row's line in the file, from 1.
    lines: Sequence[int]
    headed: bool = True
    #: What `lines` counts.
    unit: str = "line"

    @classmethod
    def of(
        cls,
        path: Path,
        names: Sequence[str],
        records: Iterable[Sequence[object]],
        unit: str,
        lines: Sequence[int] = (),
    ) -> Table:
        """Values from a file that is no table, so that they get the same checks. None is an empty cell."""
        rows = [["" if value is None else str(value) for value in record] for record in records]
        columns: dict[str, Sequence[str]] = {name: [row[i] for row in rows] for i, name in enumerate(names)}
        return cls(path, "", columns, lines or range(1, len(rows) + 1), unit=unit)

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def error(self, row: int, problem: str) -> KeepsightError:
        return KeepsightError(f"{self.path}, {self.unit} {self.lines[row]}: {problem}")

    def texts(self, name: str) -> list[str]:
        """A column's cells; empty ones if the file lacks it."""
        return [cell.strip() for cell in self.columns[name]] if name in self else [""] * len(self)

    def numbers(self, name: str, *, finite: bool = True) -> NDArray[np.float64]:
        cells = self.columns[name]
        text = "".join(cells)
        values = None
        if "," not in text and "_" not in text and ("." not in text or self._decimal_mark == "."):
            with suppress(ValueError):
                values = np.array(cells, np.float64)
        if values is None:
            values = np.array([self._number(name, row) for row in range(len(self))], np.float64)
        self.require(np.isfinite(values) if finite else ~np.isinf(values), name, "a finite number")
        return values

    def whole_numbers(self, name: str, least: int = 0) -> list[int]:
        values = self.numbers(name)
        good = (values == values.round()) & (values >= least) & (values < 2**31)
        self.require(good, name, f"a whole number from {least} up")
        return values.astype(int).tolist()

    def require(self, good: NDArray[np.bool_], name: str, what: str) -> None:
        """Refuse the first row that is not `good`, quoting its cell in column `name`."""
        if not good.all():
            row = int(good.argmin())
            raise self.error(row, f"{name} must be {what}, not {self.columns[name][row].strip()!r:.40}.")

    def _number(self, name: str, row: int) -> float:
        cell = self.columns[name][row].strip()
        try:
            return parse_number(cell, name in _COUNTS, self._decimal_mark)
        except AmbiguousNumberError:
            whole, decimal = re.sub("[.,]", "", cell), cell.replace(",", ".")
            problem = f"{name} is {cell!r}, which could be {whole} or a decimal. Write {whole} or {decimal}0."
        except ValueError:
            problem = f"{name} must be a number, not {cell!r:.40}." if cell else f"{name} is empty."
        raise self.error(row, problem)

    @cached_property
    def _decimal_mark(self) -> str | None:
        numeric = {name: cells for name, cells in self.columns.items() if name not in _TEXTS}
        if self.separator in ("", ",", " ") and not any("," in "".join(cells) for cells in numeric.values()):
            return "."
        marks = (decimal_mark(cell, name in _COUNTS) for name, cells in numeric.items() for cell in cells)
        return next(filter(None, marks), None)


def read_table(
    path: str | os.PathLike[str],
    required: Sequence[str],
    optional: Sequence[str] = (),
    headerless: Iterable[Sequence[str]] = (),
) -> Table:
    """Read the named columns. `headerless` lists the layouts that a file of bare numbers may have."""
    return parse_table(Path(path), read_text(Path(path)), required, optional, headerless)


def parse_table(
    path: Path,
    text: str,
    required: Sequence[str],
    optional: Sequence[str] = (),
    headerless: Iterable[Sequence[str]] = (),
    most: int | None = None,
) -> Table:
    """`read_table` for text that is already read. It stops after `most` rows."""
    lines = text.split("\n")
    layouts = {len(names): names for names in headerless}
    separator, names, first, headed = _find_start(path, lines, required, layouts)
    wanted = [name for name in (*required, *optional) if name in names] if headed else names
    for name in wanted:
        if names.count(name) > 1:
            raise _error(path, first, f"Two columns are named {name}.")

    width, rows, numbers = len(names), [], []
    header = _split(lines[first - 1], separator) if headed else None
    for number, cells in _records(path, lines, first, separator):
        if len(cells) != width or cells == header or not cells[0].strip() or cells[0][0] == "#":
            cells = _trimmed(cells)
            if not cells or cells == header:
                continue
            # In a column of text, "#7" is a value.
            if _COMMENT.match(cells[0]) and (names[0] in (*_COUNTS, "x") or len(cells) < len(required)):
                continue
            if not headed and len(cells) != width:
                # Some published annotations change separator from line to line.
                cells = _bare_numbers(lines[number - 1], [width])[1] or cells
            if len(cells) > width or (not headed and len(cells) < width):
                hint = " Are there decimal commas?" if separator == "," and len(cells) > width else ""
                raise _error(path, number, f"Expected {width} values, but found {len(cells)}.{hint}")
            cells += [""] * (width - len(cells))
        rows.append(cells)
        numbers.append(number)
        if len(rows) == most:
            break
    places = {name: names.index(name) for name in wanted}
    columns: dict[str, Sequence[str]] = {name: [row[i] for row in rows] for name, i in places.items()}
    return Table(path, separator, columns, numbers, headed)


def read_text(path: Path) -> str:
    """A user's file, within the size limit, with plain line ends."""
    try:
        with path.open("rb") as file:
            too_long = os.fstat(file.fileno()).st_size > MAX_BYTES
            content = b"" if too_long else file.read(MAX_BYTES + 1)
    except OSError as error:
        raise KeepsightError(f"Cannot read {path}: {error.strerror}.") from error
    if too_long or len(content) > MAX_BYTES:
        raise KeepsightError(f"{path} is past the limit of {MAX_BYTES // 2**20} MB for a table. Split it.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise KeepsightError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    # DOS ends a file with Ctrl-Z.
    return text.removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def _find_start(
    path: Path, lines: list[str], required: Sequence[str], layouts: dict[int, Sequence[str]]
) -> tuple[str, Sequence[str], int, bool]:
    """The separator, the columns' names, the first data line's index, and whether a header names them."""
    near_miss = None
    filled = ((index, line) for index, line in enumerate(lines) if re.search(r"\w", line))
    for index, line in islice(filled, _TITLE_LINES):
        for separator in _SEPARATORS:
            names = [column_name(cell) for cell in _split(line, separator)]
            missing = ", ".join(name for name in required if name not in names)
            if not missing:
                return separator, names, index + 1, True
            if len(set(names) & set(required)) > 1 or any(map(_OTHER_CONVENTIONS.fullmatch, names)):
                problem = f"The header lacks {missing}. It needs {', '.join(required)}."
                near_miss = near_miss or _error(path, index + 1, problem)
        if not _looks_like_data(line):
            continue
        if near_miss:
            break
        separator, cells = _bare_numbers(line, layouts)
        if cells:
            return separator, layouts[len(cells)], index, False
        for separator in _SEPARATORS:
            # The right number of cells, so reading them will name the bad one.
            if (width := len(_split(line, separator))) in layouts and separator != " ":
                return separator, layouts[width], index, False
        bare = f", or {' or '.join(map(str, sorted(layouts)))} numbers" if layouts else ""
        raise _error(path, index + 1, f"Expected a header with {', '.join(required)}{bare}: {line!r:.80}")
    if near_miss:
        raise near_miss
    if layouts and not any(line.strip() for line in lines):
        return ",", next(iter(layouts.values())), 0, False
    raise KeepsightError(f"{path} has no table with the columns {', '.join(required)}.")


def _looks_like_data(line: str) -> bool:
    """Mistyped numbers count, since a first row taken for a title would shift all the others."""
    words = re.findall(r'[^\s,;|"]+', line)
    numeric = [word for word in words if word[0].isdigit() or is_number(word)]
    return not _COMMENT.match(line) and sum(map(is_number, numeric)) > 1 and len(numeric) > 0.7 * len(words)


def _bare_numbers(line: str, widths: Iterable[int]) -> tuple[str, list[str]]:
    """The separator that splits the line into one of `widths` numbers, and those; no cells if none does."""
    for separator in _SEPARATORS:
        cells = _split(line, separator)
        if len(cells) in widths and all(map(is_number, cells)):
            return separator, cells
    return "", []


def _records(path: Path, lines: list[str], first: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    blanks = " \t" if separator == " " else " "
    rest = (line.strip(blanks) + "\n" for line in islice(lines, first, None))
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
    number = first + 1
    try:
        for cells in reader:
            yield number, cells
            number = first + reader.line_num + 1
    except csv.Error as error:
        raise _error(path, number, f"A quotation mark is out of place ({error}).") from None


def _split(line: str, separator: str) -> list[str]:
    line = line.lstrip("# ")[: csv.field_size_limit()]
    return _trimmed(next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))


def _trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


@lru_cache
def column_name(cell: str) -> str:
    """`Width (px)` is `w`."""
    name = re.sub(r"\((px|pixels?|s)\)|\[(px|s)\]|[\W_]", "", cell.casefold())
    return _ALIASES.get(name, name)


def _error(path: Path, line: int, problem: str) -> KeepsightError:
    return KeepsightError(f"{path}, line {line}: {problem}")
