"""Numbers as spreadsheets in any country write them: 1234.5, "1,234.5", 1.234,5 or 1 234,5."""

import re

_NUMBER = re.compile(r"[+-]?((\d+([.,]\d{3})*([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?%?|nan|inf)", re.I)
_SPACED_GROUPS = re.compile(r"[+-]?\d{1,3}([ '’\u00a0\u202f]\d{3})+([.,]\d*)?")
# One mark before three digits is either a decimal mark or a thousands separator.
_COUNT_IN_DOUBT = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
# No picture is 17,000 pixels wide, so 17,000 and up can only be decimals.
_MEASURE_IN_DOUBT = re.compile(r"[+-]?(1[0-6]|[1-9])[.,]\d{3}")


class AmbiguousNumberError(ValueError):
    pass


def _tidy(cell: str) -> str:
    cell = cell.strip().removeprefix("'").replace("−", "-")
    return re.sub(r"[^\d.,-]", "", cell) if _SPACED_GROUPS.fullmatch(cell) else cell


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(_tidy(cell)))


def decimal_mark(cell: str, count: bool) -> str | None:
    """The decimal mark that this cell proves, if any. A `count` may be far larger than a pixel measure."""
    cell = _tidy(cell)
    marks = re.findall("[.,]", cell)
    if not marks or not is_number(cell) or (_COUNT_IN_DOUBT if count else _MEASURE_IN_DOUBT).fullmatch(cell):
        return None
    return _other(marks[-1]) if marks.count(marks[-1]) > 1 else marks[-1]


def parse_number(cell: str, count: bool, usual_mark: str | None) -> float:
    """Read a cell. `usual_mark` is the file's decimal mark, which decides where the cell cannot."""
    cell = _tidy(cell)
    if not is_number(cell):
        raise ValueError(cell)
    if "." in cell or "," in cell:
        mark = decimal_mark(cell, count) or usual_mark
        if mark is None:
            raise AmbiguousNumberError(cell)
        if _other(mark) in cell and not re.fullmatch(r"[+-]?\d{1,3}(\D\d{3})+", cell.partition(mark)[0]):
            raise ValueError(cell)
        cell = cell.replace(_other(mark), "").replace(mark, ".")
    return float(cell[:-1]) / 100 if cell.endswith("%") else float(cell)


def _other(mark: str) -> str:
    return "," if mark == "." else "."
