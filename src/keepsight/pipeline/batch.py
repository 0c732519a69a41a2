"""Tracks a list of videos, one job a video."""

import os
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from keepsight.core.atomic import write_atomic
from keepsight.core.errors import EndedEarlyError, KeepsightError
from keepsight.core.parallel import Failure, raise_failures, run_all
from keepsight.formats.boxes import BOX_COLUMNS
from keepsight.formats.table import read_table
from keepsight.formats.writing import choose_format
from keepsight.pipeline.request import track
from keepsight.pipeline.saving import save
from keepsight.presets import from_spec

SUFFIXES = {"csv": ".csv", "jsonl": ".jsonl", "otb": ".txt", "mot": ".txt", "cvat": ".xml"}


class Video(NamedTuple):
    source: Path
    keyframes: list[tuple[int, list[float], int, str]]  # frame, box, id, label
    output: Path
    format: str
    tracker: str
    fps: float | None


def plan_batch(
    listing: Path, folder: Path, format: str = "csv", tracker: str = "default", fps: float | None = None
) -> list[Video]:
    """Read a table of source,x,y,w,h with optional frame, id and label. Sources start from its folder."""
    table = read_table(listing, ("source", *BOX_COLUMNS), ("frame", "id", "label"))
    if not len(table):
        raise KeepsightError(f"{listing} lists no video.")
    sources = [Path(os.path.abspath(listing.parent / text)) for text in table.texts("source")]  # noqa: PTH100
    found = np.array(list(map(os.path.exists, sources))) & (np.array(table.texts("source")) != "")
    table.require(found, "source", f"a video or a folder of images, from {listing.parent.absolute()}")
    boxes = np.column_stack([table.numbers(name) for name in BOX_COLUMNS]).tolist()
    frames = table.whole_numbers("frame") if any(table.texts("frame")) else [0] * len(table)
    ids = table.whole_numbers("id") if any(table.texts("id")) else [None] * len(table)

    keyframes: dict[Path, list[Any]] = {source: [] for source in sources}
    for source, frame, box, id, label in zip(sources, frames, boxes, ids, table.texts("label"), strict=True):
        keyframes[source].append((frame, box, len(keyframes[source]) + 1 if id is None else id, label))
    format = choose_format(None, format, 1)
    from_spec(tracker)  # A misspelt tracker is one error, and not one a video.
    videos = [
        Video(source, keyframes[source], folder / (name + SUFFIXES[format]), format, tracker, fps)
        for source, name in _names(list(keyframes)).items()
    ]
    if any(video.output.exists() and video.output.samefile(listing) for video in videos):
        raise KeepsightError(f"A track would replace the list {listing}. Choose another folder.")
    return videos


def run_batch(
    videos: list[Video],
    jobs: int = 1,
    scheduler: str | None = None,
    on_done: Callable[[str, Failure | None], Any] | None = None,
) -> None:
    """Write each track as its video ends. If some fail, the others still run, and one error follows."""
    videos = sorted(videos, key=lambda video: -video.source.stat().st_size)
    for video in videos:
        video.output.parent.mkdir(parents=True, exist_ok=True)
    failures = {}
    with closing(run_all(_track, videos, jobs, scheduler)) as outcomes:
        for index, outcome in outcomes:
            video = videos[index]
            content, failure = (b"", outcome) if isinstance(outcome, Failure) else outcome
            if content:
                # A track that ended early gets another name, so that it never passes for a whole one.
                path = video.output.with_suffix(f".partial{video.output.suffix}") if failure else video.output
                write_atomic(path, content)
            if failure:
                failures[video.output.stem] = failure
            if on_done:
                on_done(video.output.stem, failure)
    raise_failures(failures, len(videos))


def _track(video: Video) -> tuple[bytes, Failure | None]:
    """The file's content goes back to the caller: a worker may be on another machine."""
    run = track(video.source, keyframes=video.keyframes, fps=video.fps, tracker=video.tracker, threads=1)
    with tempfile.TemporaryDirectory() as folder:
        path, failure = Path(folder) / video.output.name, None
        try:
            save(run, path, video.format)
        except EndedEarlyError as error:
            failure = Failure(str(error))
        return path.read_bytes() if path.exists() else b"", failure


def _names(sources: list[Path]) -> dict[Path, str]:
    """Each source's stem, after as many of its folders as it takes to tell it from the others."""
    names = {source: source.name if source.is_dir() else source.stem for source in sources}
    for depth in range(1, max(len(source.parts) for source in sources) + 1):
        counts = Counter(name.casefold() for name in names.values())
        stems = Counter(source.with_suffix("") for source in sources)
        for source in [source for source, name in names.items() if counts[name.casefold()] > 1]:
            last = source.name if source.is_dir() or stems[source.with_suffix("")] > 1 else source.stem
            names[source] = "_".join((*source.parts[1:-1][-depth:], last))
    name, count = Counter(name.casefold() for name in names.values()).most_common(1)[0]
    if count > 1:
        raise KeepsightError(f"Two videos would both be written as {name!r}. Rename one.")
    return names
