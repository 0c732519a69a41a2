"""The records that track files hold."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, Protocol

from keepsight.box import Box
from keepsight.core.errors import KeepsightError
from keepsight.core.masks import BoolArray, PackedMask

MAX_LABEL = 200
MAX_KEYFRAMES = 100_000
TRACK_COLUMNS = ("frame", "time", "id", "x", "y", "w", "h", "confidence", "lost")
#: The class of an object with no label, in the formats that need one.
UNNAMED = "object"

# A spreadsheet runs a cell that starts like this as a formula. A leading apostrophe keeps it text.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
# XML cannot hold these, and a line break would split a row.
_UNWRITABLE = re.compile("[\x00-\x1f\x7f\x85\u2028\u2029\ud800-\udfff\ufffe\uffff]")


class Row(NamedTuple):
    """One object in one frame. `label` is empty if it has none.

    It is tracked, or `lost` (the tracker does not know), or `absent` (a person said so; `lost` is set too).
    """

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
    absent: bool = False

    @property
    def box(self) -> Box:
        return Box(self.x, self.y, self.w, self.h)

    @property
    def has_confidence(self) -> bool:
        """False for a row from a file that gives none."""
        return not math.isnan(self.confidence)

    @property
    def packed_mask(self) -> PackedMask | None:
        return getattr(self, "_mask", None)

    @property
    def mask(self) -> BoolArray | None:
        """The object's pixels, (H, W), in a new array. None where there is no mask."""
        return self.packed_mask.array() if self.packed_mask else None

    def with_mask(self, mask: PackedMask | None) -> Row:
        """The mask is no column: rows compare, unpack and tabulate without it, and `_replace` drops it."""
        if mask is None:
            return Row(*self)
        row = _MaskedRow(*self)
        row._mask = mask
        return row


class _MaskedRow(Row):
    _mask: PackedMask


class Keyframe(NamedTuple):
    """A box that starts object `id` at `frame`, or corrects it there.

    None marks the object absent from `frame` until its next box. A `correction` changes only the stretch
    in which the object's track is wrong, where any other box starts the track afresh.
    """

    frame: int
    box: Box | None
    id: int = 1
    label: str = ""
    correction: bool = False


class Video(Protocol):
    """What a reader needs to know of the video that a track belongs to."""

    width: int
    height: int

    def count(self) -> int | None: ...


class Footage(NamedTuple):
    """What some formats say beside the rows."""

    width: int
    height: int
    #: Every object's id, with its label or "".
    labels: Mapping[int, str]
    #: Gives the number of frames, if known. Called only where needed, since it reads the whole file.
    frame_count: Callable[[], int | None]
    #: Whether any row is absent. A CSV header has to say so before the rows come.
    has_absences: bool = False
    #: The rate that the file states. MLT counts frames by it, even where their times are uneven.
    fps: float = 30
    #: A pixel's displayed width over its height.
    pixel_shape: Fraction = Fraction(1)
    #: The video's file, if it is one.
    path: Path | None = None
    #: Each frame's file name, if it has one.
    names: Sequence[str] = ()

    def classes(self) -> tuple[list[str], dict[int, int]]:
        """The different labels, and each object's place among them."""
        names = list(dict.fromkeys(label or UNNAMED for label in self.labels.values()))
        return names, {id: names.index(label or UNNAMED) for id, label in self.labels.items()}

    def clipped(self, row: Row) -> Box | None:
        """The part of a tracked row's box that is in the picture, if that is a pixel each way or more."""
        left, right = max(row.x, 0), min(row.x + row.w, self.width)
        top, bottom = max(row.y, 0), min(row.y + row.h, self.height)
        shows = not row.lost and min(right - left, bottom - top) >= 1
        return Box(left, top, right - left, bottom - top) if shows else None


def picture_names(video: Video) -> list[str]:
    """The file names of a folder's frames, if their stems tell them apart. Labels are filed under those."""
    paths = getattr(video, "paths", ())
    distinct = paths and len({path.stem.casefold() for path in paths}) == video.count()
    return [path.name for path in paths] if distinct else []


def rounded_confidence(confidence: float) -> float:
    """To three places, and never up to 1, which is the sign of a box that a person gave."""
    return min(round(confidence, 3), 0.999) if confidence < 1 else confidence


def check_keyframe_count(count: int, holder: object = "The list") -> None:
    if count > MAX_KEYFRAMES:
        raise KeepsightError(f"{holder} has too many keyframes: the limit is {MAX_KEYFRAMES:,}.")


def check_label(label: object) -> str:
    if not isinstance(label, str) or len(label) > MAX_LABEL or _UNWRITABLE.search(label):
        raise KeepsightError(f"A label is one line of text, up to {MAX_LABEL} characters, not {label!r:.80}.")
    # macOS and some editors write "é" as two characters, and both spellings are one label.
    return unicodedata.normalize("NFC", label).strip()


def label_to_cell(label: str) -> str:
    return f"'{label}" if _FORMULA.match(label) else label


def label_from_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
