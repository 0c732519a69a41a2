"""Put a sequence's file names in the order of the numbers in them."""

import re
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path

# Not part of a date or version, such as 2026.1.12. Python writes 0.00005 as 5e-05.
_DECIMAL = r"(?<!\d[.,])\d+(?:[.,]\d+(?![.,]?\d)(?:e[-+]\d\d\b)?|e[-+]\d\d\b)"
# A hyphen between words or numbers is no sign.
_MINUS = r"(?<![^_= ])-(?=\d)"


def in_order(paths: Iterable[Path]) -> list[Path]:
    """2.jpg comes before 10.jpg, t_0.05.jpg before t_0.1.jpg, and t_-2.jpg before t_-1.jpg."""
    stems = {path: path.stem.casefold() for path in paths}
    number = r"\d+" if _dots_separate(stems.values()) else rf"{_DECIMAL}|\d+"
    # Where every name has it, as in "clip -001", it is a dash.
    if not all(re.search(_MINUS, stem) for stem in stems.values()):
        number = rf"(?:{_MINUS})?(?:{number})"
    split = re.compile(f"({number})").split

    def key(path: Path) -> tuple[list[str | Decimal], str]:
        parts = enumerate(split(stems[path]))
        return [Decimal(part.replace(",", ".")) if i % 2 else part for i, part in parts], path.name

    return sorted(stems, key=key)


def _dots_separate(stems: Iterable[str]) -> bool:
    """Whether what follows a dot is a count, as in take1.9 and take1.10: no short decimal ends in a zero."""
    tails = {tail for stem in stems for tail in re.findall(r"(?<=\d[.,])\d+", stem) if len(tail) > 1}
    return any(tail.endswith("0") for tail in tails) and not any(tail.startswith("0") for tail in tails)
