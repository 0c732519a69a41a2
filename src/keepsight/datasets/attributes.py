"""Sequences' attributes from a table, for the data sets that are distributed without them."""

import re
from dataclasses import replace
from pathlib import Path

from keepsight.datasets.files import read_lines
from keepsight.datasets.sequence import Sequence, name_key
from keepsight.errors import KeepsightError


def with_attributes(sequences: list[Sequence], root: Path) -> list[Sequence]:
    """Apply `attributes.tsv` in the data set, or `<benchmark>-attributes.tsv` beside it."""
    tables = (root / "attributes.tsv", root.parent / f"{sequences[0].benchmark}-attributes.tsv")
    table = next((_read(path) for path in tables if path.is_file()), {})
    return [replace(one, attributes=table.get(name_key(one.name), one.attributes)) for one in sequences]


def _read(path: Path) -> dict[str, frozenset[str]]:
    """A name, a tab, and attributes with commas between. A header names no sequence, and does no harm."""
    rows = [[cell.strip(' "') for cell in line.split("\t")] for line in read_lines(path)]
    if all(len(row) < 2 for row in rows):
        raise KeepsightError(f"{path} should have a sequence's name, a tab and its attributes on each line.")
    cells = {name_key(row[0]): re.split("[,;]", row[1]) for row in rows if len(row) > 1}
    return {key: frozenset(filter(None, map(str.strip, names))) for key, names in cells.items()}
