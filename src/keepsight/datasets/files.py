"""The small files and folders that all layouts are made of."""

import os
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from keepsight.core.errors import KeepsightError
from keepsight.formats.boxes import read_boxes
from keepsight.video.folder import SUFFIXES

VIDEO_SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm"}
IMAGE_FOLDERS = ("img", "color", "images", "frames")


def read_truth(path: Path, origin: int = 0) -> NDArray[np.float64]:
    return as_truth(read_boxes(path), origin)


def as_truth(rows: NDArray[np.float64], origin: int = 0) -> NDArray[np.float64]:
    """0-based boxes, with NaN for every way of writing "no box", such as 0,0,0,0."""
    return np.where(is_box(rows)[:, None], rows - pixel_shift(origin), np.nan)


def pixel_shift(origin: int) -> NDArray[np.float64]:
    """What a 0-based box gains where pixels count from `origin`."""
    return np.array([origin, origin, 0, 0], np.float64)


def is_box(rows: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which rows are finite and have an area."""
    return np.isfinite(rows.sum(1)) & (rows[:, 2] > 0) & (rows[:, 3] > 0)


def read_lines(path: Path) -> list[str]:
    """The lines that are not empty."""
    lines = path.read_text("utf-8-sig", errors="replace").splitlines()
    return [line.strip() for line in lines if line.strip()]


def read_integers(path: Path, count: int | None = None) -> NDArray[np.int64]:
    """Flags or labels, on one line or on many."""
    words = re.findall(r"[^\s,;]+", " ".join(read_lines(path)))
    if wrong := next((word for word in words if not word.isdecimal() or len(word) > 9), None):
        raise KeepsightError(f"{path} should hold whole numbers, but has {wrong[:20]!r}.")
    if count is not None and len(words) != count:
        raise KeepsightError(f"{path} has {len(words)} values, but {count} are expected.")
    return np.array(words, np.int64)


def entries(folder: Path) -> list[Path]:
    """A folder's content by name, without what file managers and archivers leave behind."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))


def subfolders(folder: Path) -> list[Path]:
    return [path for path in entries(folder) if path.is_dir()]


def truth_files(folder: Path) -> list[Path]:
    return sorted(folder / name for name in _names(folder) if re.fullmatch(r"(?i)groundtruth.*\.txt", name))


def find_footage(folder: Path) -> Path:
    """A sequence's video or folder of images. Where there is none, the place to put one."""
    for name in IMAGE_FOLDERS:
        if (folder / name).is_dir():
            return folder / name
    names = _names(folder)
    videos = sorted(name for name in names if name[name.rfind(".") :].lower() in VIDEO_SUFFIXES)
    videos = [name for name in videos if Path(name).stem.lower() == "video"] or videos
    if len(videos) > 1:
        raise KeepsightError(f"{folder} has several videos. Name the annotated one 'video', as in video.mp4.")
    if videos:
        return folder / videos[0]
    return folder if any(name[name.rfind(".") :].lower() in SUFFIXES for name in names) else folder / "img"


def _names(folder: Path) -> list[str]:
    # Plain strings: GOT-10k keeps 1.4 million frames beside its annotations.
    return [name for name in os.listdir(folder) if not name.startswith(".")]  # noqa: PTH208
