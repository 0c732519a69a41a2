"""The records that track files hold."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from keepsight.box import Box
from keepsight.core.errors import KeepsightError

MAX_LABEL = 200
MAX_KEYFRAMES = 100_000

# A spreadsheet runs a cell that starts like this as a formula. A leading apostrophe keeps it text.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
# XML cannot hold these, and a line break would split a row.
_UNWRITABLE = re.compile("[\x00-\x1f\x7f\x85\u2028\u2029\ud800-\udfff\ufffe\uffff]")


class Row(NamedTuple):
    """One object in one frame. `label` is empty if it has none."""

    frame: int
    time: float
    id: int
    x: float
    y: float
    w: float
    h: float
    confidence: float
    lost: bool
    label: str = ""

    @property
    def box(self) -> Box:
        return Box(self.x, self.y, self.w, self.h)


class Keyframe(NamedTuple):
    """A box that starts object `id` at `frame`, or corrects it there."""

    frame: int
    box: Box
    id: int = 1
    label: str = ""


class Footage(NamedTuple):
    """What some formats say beside the rows."""

    width: int
    height: int
    #: Every object's id, with its label or "".
    labels: Mapping[int, str]
    #: Gives the number of frames, if known. Called only where needed, since it reads the whole file.
    frame_count: Callable[[], int | None]


def check_keyframe_count(count: int) -> None:
    if count > MAX_KEYFRAMES:
        raise KeepsightError(f"There are {count:,} keyframes, and the limit is {MAX_KEYFRAMES:,}.")


def check_label(label: object) -> str:
    if not isinstance(label, str) or len(label) > MAX_LABEL or _UNWRITABLE.search(label):
        raise KeepsightError(f"A label is one line of text, up to {MAX_LABEL} characters, not {label!r:.80}.")
    return label.strip()


def label_to_cell(label: str) -> str:
    return f"'{label}" if _FORMULA.match(label) else label


def label_from_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
