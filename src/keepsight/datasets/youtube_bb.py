"""YouTube-BoundingBoxes (Real et al.): one CSV with a box a second, over videos named by their ids."""

import csv
import gzip
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keepsight.core.errors import KeepsightError
from keepsight.datasets.files import VIDEO_SUFFIXES, as_truth, entries
from keepsight.datasets.sequence import Sequence

COLUMNS = "youtube_id,timestamp_ms,class_id,class_name,object_id,object_presence,xmin,xmax,ymin,ymax"
# A label further than this many seconds past a video's end shows that the video is not the whole original.
TIME_SLACK = 0.5


class Label(NamedTuple):
    seconds: float
    present: bool
    box: tuple[float, float, float, float]  # as shares of the frame


def matches(path: Path) -> bool:
    return bool(_tables(path))


def read(path: Path) -> list[Sequence]:
    """The objects whose videos are in the table's folder, or below it. `path` is the table or that folder."""
    table, *others = _tables(path)
    if others:
        raise KeepsightError(f"{path} has several tables. Give one: {table} or {others[0]}")
    files = sorted(table.parent.rglob("[!.]*"))
    videos = {file.stem: file for file in files if file.suffix.lower() in VIDEO_SUFFIXES}
    labels = _read_labels(table, set(videos))
    if not labels:
        raise KeepsightError(
            f"No row of {table} names a video in {table.parent}. It should be YouTube-BB's comma-separated "
            f"table ({COLUMNS}), with videos named <youtube_id>.mp4."
        )
    return [one for video, objects in sorted(labels.items()) for one in _sequences(videos[video], objects)]


def _tables(path: Path) -> list[Path]:
    files = entries(path) if path.is_dir() else [path]
    tables = [file for file in files if file.name.lower().endswith((".csv", ".csv.gz"))]
    return [table for table in tables if table.suffix != ".gz" or table.with_suffix("") not in tables]


def _read_labels(table: Path, videos: set[str]) -> dict[str, dict[str, list[Label]]]:
    """Streamed, since the full table has five million rows. A header names no video, and so is skipped."""
    labels: dict[str, dict[str, list[Label]]] = defaultdict(lambda: defaultdict(list))
    opener = gzip.open if table.suffix == ".gz" else open
    with opener(table, "rt", encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = csv.reader(file)
        try:
            for row in rows:
                if row and row[0].strip() in videos:
                    video, milliseconds, kind, _, number, presence, *edges = map(str.strip, row)
                    labels[video][f"{video}_{int(kind)}_{int(number)}"].append(
                        _label(milliseconds, presence, edges)
                    )
        except (ValueError, EOFError, csv.Error) as error:
            raise KeepsightError(f"Line {rows.line_num} of {table} is not {COLUMNS}: {error}.") from None
    return labels


def _label(milliseconds: str, presence: str, edges: list[str]) -> Label:
    left, right, top, bottom = map(float, filter(None, edges))
    if presence.lower() not in ("present", "absent"):
        raise ValueError(f"{presence!r} is neither 'present' nor 'absent'")
    if max(right, bottom) > 1.01:
        raise ValueError("the edges must be shares of the frame, from 0 to 1")
    return Label(
        int(milliseconds) / 1000, presence.lower() == "present", (left, top, right - left, bottom - top)
    )


def _sequences(source: Path, objects: dict[str, list[Label]]) -> list[Sequence]:
    """Each object from its first label to its last, with each label on the frame nearest in time."""
    from keepsight.video.file import VideoFile

    video = VideoFile(source)
    if video.index is None:
        times = np.array([picture.time for picture in video])
    else:
        times = video.index.stamps * float(video.time_base) - video.origin
    sequences = []
    for name, labels in sorted(objects.items()):
        seconds, present, boxes = map(np.array, zip(*labels, strict=True))
        if seconds.max() > times[-1] + TIME_SLACK:
            raise KeepsightError(
                f"{name} has a box at {seconds.max():g} s, but {source} ends at {times[-1]:.1f} s. "
                "The table's times count from the start of the whole video."
            )
        frames = np.searchsorted((times[1:] + times[:-1]) / 2, seconds)
        first, rows = int(frames.min()), frames - frames.min()
        truth, unannotated = np.full((rows.max() + 1, 4), np.nan), np.ones(rows.max() + 1, bool)
        truth[rows[present]] = as_truth(boxes[present] * np.tile([video.width, video.height], 2))
        unannotated[rows] = False
        sequences.append(Sequence(name, truth, source, "youtube-bb", offset=first, unannotated=unannotated))
    return [sequence for sequence in sequences if sequence.visible.any()]
