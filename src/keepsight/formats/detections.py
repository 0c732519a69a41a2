"""A detector's boxes: MOTChallenge's det.txt, or a table with a header."""

import os
from collections import defaultdict
from pathlib import Path

from keepsight.box import Box, as_box
from keepsight.core.errors import KeepsightError
from keepsight.formats.rows import Video
from keepsight.formats.table import parse_table, read_text
from keepsight.formats.track_table import MOT_COLUMNS, REQUIRED, read_box_columns, read_flags

MAX_DETECTIONS = 1_000_000
_SCORES = ("confidence", "score")


def read_detections(
    path: str | os.PathLike[str], video: Video, min_score: float | None = None
) -> dict[int, list[Box]]:
    """The boxes of each frame that the file names, from `min_score` up.

    Bare numbers count frames and pixels from 1, as MOT does, and a table with a header counts from 0.
    """
    layouts = [MOT_COLUMNS[:width] for width in (6, 7, 9, 10)]
    table = parse_table(
        Path(path), read_text(Path(path)), REQUIRED, (*_SCORES, "lost"), layouts, MAX_DETECTIONS + 1
    )
    if not 0 < len(table) <= MAX_DETECTIONS:
        raise KeepsightError(f"{path} must hold from 1 to {MAX_DETECTIONS:,} detections.")
    first, skipped = int(not table.headed), read_flags(table, "lost")
    frames, boxes = table.whole_numbers("frame", first), read_box_columns(table, optional=skipped)
    if min_score is not None:
        if not (scores := [name for name in _SCORES if name in table]):
            raise KeepsightError(f"{path} has no column of scores, so a least score cannot apply.")
        skipped |= table.numbers(scores[0]) < min_score
    if (count := video.count()) is not None and max(frames) - first >= count:
        problem = f"The video has only {count} frames. Are these its detections?"
        raise table.error(frames.index(max(frames)), problem)
    found = defaultdict[int, list[Box]](list)
    for place, (frame, box) in enumerate(zip(frames, boxes - (first, first, 0, 0), strict=True)):
        try:
            found[frame - first] += [] if skipped[place] else [as_box(box, video.width, video.height)]
        except KeepsightError as error:
            raise table.error(place, str(error)) from None
    return dict(found)
