"""Read keyframes and saved tracks, in any format that Keepsight writes."""

import math
import os
import re
from collections.abc import Iterator, Mapping
from itertools import groupby, zip_longest
from operator import attrgetter
from pathlib import Path

from keepsight.core.errors import KeepsightError
from keepsight.core.prompts import as_prompt
from keepsight.formats.coco import read_coco
from keepsight.formats.cvat import read_cvat
from keepsight.formats.markup import parse_xml, read_json_rows
from keepsight.formats.mlt import read_mlt
from keepsight.formats.rows import MAX_KEYFRAMES, Keyframe, Row, Video, check_keyframe_count
from keepsight.formats.table import read_text
from keepsight.formats.track_table import TrackTable, parse_points, parse_track_table, read_flags
from keepsight.formats.yolo import read_yolo

#: With the lost and absent rows that a file only implies.
MAX_ROWS = 5_000_000


def read_keyframes(
    path: str | os.PathLike[str],
    video: Video,
    start: int | None = None,
    taken: Mapping[int, str] | None = None,
) -> list[Keyframe]:
    """The keyframes for this video. A saved track serves too: its lost rows are left out.

    `start` is the first frame of a file that has no frame numbers. `taken` has the id and label of each
    object that there is already, for a file that names its own by label alone.
    """
    track = _parse(Path(path), video, start, MAX_KEYFRAMES + 1)
    check_keyframe_count(len(track.table), path)
    keyframes = []
    corrections = read_flags(track.table, "correction").tolist()
    clicks = list(zip(track.table.texts("points"), track.table.texts("avoid"), strict=True))
    for place, row in enumerate(track.rows(taken or {})):
        if row.absent or not row.lost:
            try:
                drawn, points = None if math.isnan(row.x) else row.box, map(parse_points, clicks[place])
                box = None if row.absent else as_prompt(video.width, video.height, drawn, *points)
            except KeepsightError as error:
                raise track.table.error(place, str(error)) from None
            keyframes.append(Keyframe(row.frame, box, row.id, row.label, corrections[place]))
    if not keyframes:
        raise KeepsightError(f"{path} holds no keyframes.")
    return keyframes


def check_keyframe_file(path: Path) -> None:
    """Refuse a large file with too many keyframes. It needs no video, so it can come before any is opened."""
    if path.is_file() and path.stat().st_size > 10 * MAX_KEYFRAMES:
        check_keyframe_count(len(_parse(path, None, 0, MAX_KEYFRAMES + 1).table), path)


def read_track(
    path: str | os.PathLike[str], video: Video | None = None, start: int | None = None
) -> list[Row]:
    """A saved track, by frame and id. `time` and `confidence` are NaN where the file has none.

    Every row has a box, and every frame of an absence has a row. A track that states frames or a picture
    size that `video` does not have is refused. `start` is as for `read_keyframes`.
    """
    track = _parse(Path(path), video, start, None)
    rows = sorted(track.rows({}), key=attrgetter("id", "frame"))
    if any(math.isnan(row.x) and not row.lost for row in rows):
        raise KeepsightError(f"{path} has clicks in place of boxes. Give it to `track --keyframes` first.")
    if not rows:
        raise KeepsightError(f"{path} holds no rows.")
    last = max(row.frame for row in rows)
    count = video.count() if video else None
    if count is not None and last >= count:
        raise KeepsightError(
            f"{path} reaches frame {last}, but the video has frames 0 to {count - 1}. "
            "Is it this video's track?"
        )
    whole: list[Row] = []
    for _, own in groupby(rows, attrgetter("id")):
        for row, stop in _runs(track, list(own), count or last + 1):
            if len(whole) + stop - row.frame > MAX_ROWS:
                raise KeepsightError(f"{path} spans more than the limit of {MAX_ROWS:,} rows. Split it.")
            whole.append(row)
            if stop > row.frame + 1:
                rest = row._replace(time=math.nan, confidence=0.0, lost=True)[1:]
                whole += (Row(frame, *rest) for frame in range(row.frame + 1, stop))
    return sorted(whole, key=attrgetter("frame", "id"))


def _runs(track: TrackTable, rows: list[Row], count: int) -> Iterator[tuple[Row, int]]:
    """One object's rows, each with the frame before which it goes on, as lost or as absent."""
    box = next((row.box for row in rows if not math.isnan(row.x)), None)
    if box is None:
        raise KeepsightError(f"{track.table.path}: object {rows[0].id} has no box in any frame.")
    marked = False
    for row, following in zip_longest(rows, rows[1:]):
        # A run states absence frame by frame, and knows nothing beyond its last row. A person's mark goes on.
        mark = row.absent and (math.isnan(row.x) or "lost" not in track.table)
        marked = mark or (marked and row.lost)
        if math.isnan(row.x):
            row = row._replace(**box._asdict())
        box = row.box
        goes_on = marked or (track.sparse and following)
        stop = (following.frame if following else count) if goes_on else row.frame + 1
        yield (row._replace(absent=True, confidence=0.0) if marked else row), stop


def _parse(path: Path, video: Video | None, start: int | None, most: int | None) -> TrackTable:
    """The content says which format it is, whatever the name. Reading stops after `most` rows."""
    if path.is_dir() or path.suffix.lower() in (".yaml", ".yml"):
        return read_yolo(path, video, most)
    text = read_text(path)
    # JSON under a comment is still JSON, and its own error says what is wrong.
    is_json = re.search(r'^\s*(\[\s*)?\{\s*"', text[:2000], re.MULTILINE)
    if re.match(r"\s*<[?!a-z]", text):
        root = parse_xml(path, text, most)
        track = read_mlt(path, root, video) if root.tag == "mlt" else read_cvat(path, root)
    elif is_json and re.search(r'"annotations"\s*:', text):
        track = read_coco(path, text, most)
    elif is_json:
        track = read_json_rows(path, text, most)
    else:
        track = parse_track_table(path, text, video, start, most)
    if video and track.size and track.size != (video.width, video.height):
        raise KeepsightError(
            f"{path} is for a picture of {track.size[0]}x{track.size[1]}, but the video is "
            f"{video.width}x{video.height}. Is it this video's track?"
        )
    return track
