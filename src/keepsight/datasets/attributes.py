"""Sequences' attributes from a table, for the data sets that are distributed without them."""

import re
from dataclasses import replace
from pathlib import Path

from keepsight.datasets.sequence import Sequence, name_key
from keepsight.formats.table import read_table


def with_attributes(sequences: list[Sequence], root: Path) -> list[Sequence]:
    """Apply `attributes.tsv` in the data set, or `<benchmark>-attributes.tsv` beside it."""
    tables = (root / "attributes.tsv", root.parent / f"{sequences[0].benchmark}-attributes.tsv")
    table = next((_read(path) for path in tables if path.is_file()), {})
    return [replace(one, attributes=table.get(name_key(one.name), one.attributes)) for one in sequences]


def _read(path: Path) -> dict[str, frozenset[str]]:
    table = read_table(path, ("name", "attributes"))
    rows = zip(table.texts("name"), table.texts("attributes"), strict=True)
    return {name_key(name): frozenset(filter(None, re.split(r"\s*[,;]\s*", cell))) for name, cell in rows}
