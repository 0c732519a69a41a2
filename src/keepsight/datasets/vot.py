"""VOT's sequences. Polygons and masks are read as the upright boxes that enclose them."""

import re
from pathlib import Path

import numpy as np

from keepsight.core.errors import KeepsightError
from keepsight.datasets.files import as_truth, find_footage, read_integers, read_lines, truth_files
from keepsight.datasets.sequence import Sequence

NO_BOX = [np.nan] * 4


def matches(folder: Path) -> bool:
    return is_marked(folder) or ((folder.parent / "list.txt").exists() and find_footage(folder) == folder)


def is_marked(folder: Path) -> bool:
    """Whether it holds something that only VOT's sequences do."""
    return (folder / "sequence").is_file() or (folder / "color").is_dir() or bool(_tag_files(folder))


def read(folder: Path) -> list[Sequence]:
    """A sequence's attributes are the tags that any of its frames has."""
    tags = frozenset(path.stem for path in _tag_files(folder) if read_integers(path).any())
    sequences, length = [], _declared_length(folder)
    for path in truth_files(folder):
        suffix = path.stem[len("groundtruth") :]
        # The toolkit takes no object whose id starts with an underscore for a target: `_ignore` is a mask.
        if suffix.startswith("__") or suffix == "_ignore":
            continue
        rows = [_region(line, path, row) for row, line in enumerate(read_lines(path), 1)]
        if length not in (None, len(rows)):
            raise KeepsightError(
                f"{path} has {len(rows)} rows, but {folder / 'sequence'} says {length} frames."
            )
        truth = as_truth(np.array(rows, np.float64).reshape(-1, 4))
        name = folder.name + suffix.replace("_", ".", 1)
        sequences.append(Sequence(name, truth, find_footage(folder), "vot", attributes=tags))
    if not sequences:
        raise KeepsightError(f"{folder} has a mask of what to ignore, but no target's groundtruth.txt.")
    return sequences


def _declared_length(folder: Path) -> int | None:
    lines = read_lines(folder / "sequence") if (folder / "sequence").is_file() else []
    found = re.search(r"(?m)^length\s*=\s*(\d{1,9})$", "\n".join(lines))
    return int(found[1]) if found else None


def _tag_files(folder: Path) -> list[Path]:
    return [*folder.glob("[!.]*.tag"), *folder.glob("[!.]*.label")]


def _region(line: str, path: Path, row: int) -> list[float]:
    try:
        numbers = [float(word) for word in re.split(r"\s*,\s*|\s+", line.removeprefix("m"))]
        if line.startswith("m"):
            return _mask_bounds(numbers)
        if len(numbers) == 1:  # a code, such as 0 for "unknown"
            return NO_BOX
        if len(numbers) == 4:
            return numbers
        if len(numbers) >= 6:
            points = np.reshape(numbers, (-1, 2))
            return [*points.min(0), *np.ptp(points, axis=0)]
    except ValueError:
        pass
    raise KeepsightError(f"Row {row} of {path} is not a VOT box, polygon or mask: {line[:40]!r}.")


def _mask_bounds(numbers: list[float]) -> list[float]:
    """A mask is a window, then the lengths of its runs of pixels, row by row: off, on, off..."""
    x, y, width, _, *runs = numbers
    lengths, ends = np.array(runs[1::2]), np.cumsum(runs)[1::2]
    if not (width > 0 and lengths.any()):
        return NO_BOX
    top, left = np.divmod((ends - lengths)[lengths > 0], width)
    bottom, right = np.divmod(ends[lengths > 0] - 1, width)
    # A run that wraps to the next row touches both sides.
    first, last = (0, width - 1) if (bottom > top).any() else (left.min(), right.max())
    return [x + first, y + top[0], last - first + 1, bottom[-1] - top[0] + 1]
