"""Tracks a list of videos, one job a video."""

import os
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from keepsight.box import Box
from keepsight.core.errors import EndedEarlyError, KeepsightError
from keepsight.core.parallel import Failure, raise_failures, run_all
from keepsight.formats.boxes import BOX_COLUMNS
from keepsight.formats.rows import MAX_KEYFRAMES, Keyframe, check_keyframe_count
from keepsight.formats.table import Table, parse_table, read_text
from keepsight.formats.track_table import read_box_columns, read_flags, read_labels
from keepsight.formats.writing import choose_format
from keepsight.pipeline.batch_folder import BatchFolder
from keepsight.pipeline.request import track
from keepsight.pipeline.saving import save
from keepsight.presets import from_spec


class Video(NamedTuple):
    source: Path
    keyframes: list[Keyframe]
    format: str
    tracker: str
    fps: float | None
    independent: bool = False


def plan_batch(
    listing: Path,
    folder: Path,
    format: str = "csv",
    tracker: str = "default",
    fps: float | None = None,
    independent: bool = False,
) -> tuple[list[Video], BatchFolder]:
    """Read a table of source,x,y,w,h with optional frame, id, label and absent.

    Sources start from its folder.
    """
    table = _read_list(listing)
    sources = [Path(os.path.abspath(listing.parent / text)) for text in table.texts("source")]  # noqa: PTH100
    found = np.array(list(map(os.path.exists, sources))) & (np.array(table.texts("source")) != "")
    table.require(found, "source", f"a video or a folder of images, from {listing.parent.absolute()}")
    absent = read_flags(table, "absent")
    boxes = read_box_columns(table, optional=absent).tolist()
    frames = table.whole_numbers("frame") if any(table.texts("frame")) else [0] * len(table)
    ids = table.whole_numbers("id") if any(table.texts("id")) else None
    if ids is None and absent.any():
        raise table.error(int(absent.argmax()), "An absent mark needs an id column, to say whose it is.")

    keyframes: dict[Path, list[Keyframe]] = {source: [] for source in sources}
    for row, (source, label) in enumerate(zip(sources, read_labels(table), strict=True)):
        id = ids[row] if ids else len(keyframes[source]) + 1
        keyframes[source].append(Keyframe(frames[row], None if absent[row] else Box(*boxes[row]), id, label))
    format = choose_format(None, format, 1)
    from_spec(tracker)  # A misspelt tracker is one error, and not one a video.
    output = BatchFolder(folder, list(keyframes), format)
    if any(file.exists() and file.samefile(listing) for file in map(output.usual_file, keyframes)):
        raise KeepsightError(f"A track would replace the list {listing}. Choose another folder.")
    return [
        Video(source, keys, format, tracker, fps, independent) for source, keys in keyframes.items()
    ], output


def run_batch(
    videos: list[Video],
    output: BatchFolder,
    jobs: int = 1,
    scheduler: str | None = None,
    on_done: Callable[[str, Failure | None], Any] | None = None,
    notify: Callable[[str], Any] | None = None,
) -> None:
    """Write each track as its video ends. If some fail, the others still run, and one error follows."""
    videos = sorted(videos, key=lambda video: -video.source.stat().st_size)
    output.path.mkdir(parents=True, exist_ok=True)
    failures = {}
    with closing(run_all(_track, videos, jobs, scheduler)) as outcomes:
        for index, outcome in outcomes:
            source = videos[index].source
            content, failure = (b"", outcome) if isinstance(outcome, Failure) else outcome
            if content:
                file, usual = output.save(source, content, whole=not failure), output.usual_file(source)
                if failure:
                    failure = Failure(f"{failure.message} Its rows so far are in {file}.")
                elif file != usual and notify:
                    notify(f"{usual} belongs to another video, so the track of {source} is {file}.")
            if failure:
                failures[output.names[source]] = failure
            if on_done:
                on_done(output.names[source], failure)
    raise_failures(failures, len(videos))


def _read_list(path: Path) -> Table:
    text, columns = read_text(path), (("source", *BOX_COLUMNS), ("frame", "id", "label", "absent"))
    # A first look, so that one video with far too many keyframes is refused at once.
    table = parse_table(path, text, *columns, most=2 * MAX_KEYFRAMES)
    if not len(table):
        raise KeepsightError(f"{path} lists no video.")
    source, rows = Counter(table.texts("source")).most_common(1)[0]
    check_keyframe_count(rows, f"{source}, in {path},")
    return table if len(table) < 2 * MAX_KEYFRAMES else parse_table(path, text, *columns)


def _track(video: Video) -> tuple[bytes, Failure | None]:
    """The file's content goes back to the caller: a worker may be on another machine."""
    run = track(
        video.source,
        keyframes=video.keyframes,
        fps=video.fps,
        tracker=video.tracker,
        threads=1,
        independent=video.independent,
    )
    with tempfile.TemporaryDirectory() as folder:
        path, failure = Path(folder, "track"), None
        try:
            save(run, path, video.format)
        except EndedEarlyError as error:
            failure = Failure(str(error))
        return path.read_bytes() if path.exists() else b"", failure
