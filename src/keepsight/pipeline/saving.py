"""Write a run's rows and its rendered video, and never over an input."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from keepsight.core.errors import EndedEarlyError, KeepsightError
from keepsight.formats.drafts import FileName, safe_output
from keepsight.formats.rows import Row
from keepsight.formats.writing import choose_format, write_rows
from keepsight.pipeline.outputs import check_outputs
from keepsight.pipeline.run import Run
from keepsight.rendering.effects import Boxes
from keepsight.rendering.render import render
from keepsight.video.folder import SUFFIXES
from keepsight.video.writer import VideoWriter, check_video_name

_MEDIA = {*SUFFIXES, ".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mts", ".ts", ".webm"}


def save(
    run: Run, path: FileName | None, format: str | None = None, *, video: FileName | None = None
) -> None:
    """Write the rows to `path`, or to standard output if it is None, and the tracked frames to `video`.

    `format` is csv, jsonl, otb, mot or cvat; by default the file's name decides, and otherwise it is csv.
    """
    if run.row_count:
        raise KeepsightError(
            "This run has already given rows, so the file would lack them. Call track again."
        )
    check_outputs(run.source, path, video)
    format = choose_format(path, format, len(run.footage.labels))
    if path is not None and Path(path).suffix.lower() in _MEDIA:
        raise KeepsightError(f"The track is text, and {path} is not named as such. For video, use --render.")
    if video is not None:
        check_video_name(video)

    with ExitStack() as stack:
        stack.callback(run.close)
        # Neither replaces an earlier file until both are whole.
        path = None if path is None else stack.enter_context(safe_output(path, growing=True))
        video = None if video is None else stack.enter_context(safe_output(video))
        if video is None:
            write_rows(run, path, format, run.footage)
        elif run.single_pass:
            boxes = Boxes(run.source)
            writer = stack.enter_context(
                VideoWriter(video, *boxes.size, run.source.fps, like=run.source, threads=run.threads)
            )
            run.progress.watchers.append(
                lambda picture, rows: writer.write(boxes(picture, rows), picture.time)
            )
            write_rows(run, path, format, run.footage)
        else:
            _write_then_render(run, path, format, video)


def _write_then_render(run: Run, path: FileName | None, format: str, video: FileName) -> None:
    rows: list[Row] = []

    def noted() -> Iterator[Row]:
        for row in run:
            rows.append(row)
            yield row

    failure = None
    try:
        write_rows(noted(), path, format, run.footage)
    except EndedEarlyError as error:
        if run.progress.stopping or not rows:
            raise
        failure = error
    start, end = rows[0].frame, rows[-1].frame
    render(run.source, rows, video, start=start, end=end, threads=run.threads, progress=run.progress)
    if failure:
        raise failure
