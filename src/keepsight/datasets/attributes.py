"""Sequences' attributes from a table, for the data sets that are distributed without them."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from keepsight.datasets.sequence import Sequence, name_key
from keepsight.formats.table import read_table

# The codes of OTB, UAV123 and LaSOT.
MEANINGS = {
    "ARC": "Aspect ratio change",
    "BC": "Background clutter",
    "CM": "Camera motion",
    "DEF": "Deformation",
    "FM": "Fast motion",
    "FOC": "Full occlusion",
    "IPR": "In-plane rotation",
    "IV": "Illumination variation",
    "LR": "Low resolution",
    "MB": "Motion blur",
    "OCC": "Occlusion",
    "OPR": "Out-of-plane rotation",
    "OV": "Out of view",
    "POC": "Partial occlusion",
    "ROT": "Rotation",
    "SOB": "Similar object",
    "SV": "Scale variation",
    "VC": "Viewpoint change",
}


def meanings(attributes: Iterable[str]) -> dict[str, str]:
    """Of those that are a benchmark's codes."""
    return {code: MEANINGS[code] for code in attributes if code in MEANINGS}


def with_attributes(sequences: list[Sequence], root: Path) -> list[Sequence]:
    """Apply `attributes.tsv` in the data set, or `<benchmark>-attributes.tsv` beside it."""
    tables = (root / "attributes.tsv", root.parent / f"{sequences[0].benchmark}-attributes.tsv")
    table = next((_read(path) for path in tables if path.is_file()), {})
    return [replace(one, attributes=table.get(name_key(one.name), one.attributes)) for one in sequences]


def _read(path: Path) -> dict[str, frozenset[str]]:
    table = read_table(path, ("name", "attributes"))
    rows = zip(table.texts("name"), table.texts("attributes"), strict=True)
    return {name_key(name): frozenset(filter(None, re.split(r"\s*[,;]\s*", cell))) for name, cell in rows}
