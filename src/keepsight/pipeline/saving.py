"""Write a run's rows and its rendered video, and never over an input."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from numbers import Integral
from pathlib import Path

from keepsight.core.errors import EndedEarlyError, KeepsightError
from keepsight.formats.drafts import FileName, empty_folder, safe_output
from keepsight.formats.masks import check_ids, saving_masks
from keepsight.formats.rows import Row
from keepsight.formats.sampling import Sampler
from keepsight.formats.writing import TRAINING_FORMATS, choose_format, write_rows
from keepsight.formats.yolo import picture_folder
from keepsight.pipeline.outputs import check_outputs
from keepsight.pipeline.pictures import PictureSaver
from keepsight.pipeline.run import Run
from keepsight.rendering.boxes import Boxes
from keepsight.rendering.render import render
from keepsight.video.folder import SUFFIXES
from keepsight.video.writer import VideoWriter, check_video_name

_MEDIA = {*SUFFIXES, ".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mts", ".ts", ".webm"}


def save(
    run: Run,
    path: FileName | None,
    format: str | None = None,
    *,
    video: FileName | None = None,
    frames: FileName | None = None,
    every: int = 1,
    masks: FileName | None = None,
) -> Sampler | None:
    """Write the rows to `path`, or to standard output if it is None, and the tracked frames to `video`.

    `format` is csv, jsonl, otb, mot, cvat, mlt, coco or yolo; by default the file's name decides, and
    otherwise it is csv. The last two are training sets: they take one frame in `every`, write its picture
    to the folder `frames` if that is given, and return the counts of frames kept and left out.
    The folder `masks` gets an indexed PNG a frame.
    """
    format = choose_format(path, format, len(run.footage.labels))
    _check(run, path, format, video, frames, every)
    if masks is not None:
        if not run.has_masks:
            raise KeepsightError("This run has no masks to save. Call track with masks=True.")
        check_ids(run.footage.labels)
    with ExitStack() as stack:
        labels = Path(path or "") if format == "yolo" else None
        _claim(stack, labels, frames, masks)
        sampler = _sampler(stack, run, labels, None if frames is None else Path(frames), every)
        check_outputs(run.source, None if labels else path, video, table=run.table)
        stack.callback(run.close)
        # Neither replaces an earlier file until both are whole.
        path = path if path is None or labels else stack.enter_context(safe_output(path, growing=True))
        video = None if video is None else stack.enter_context(safe_output(video))

        def write(rows: Iterator[Row]) -> None:
            if masks is not None:
                rows = stack.enter_context(closing(saving_masks(rows, Path(masks), run.footage)))
            write_rows(rows, path, format, run.footage, sampler)

        if video is None:
            write(run)
        elif run.single_pass:
            boxes = Boxes(run.source)
            writer = stack.enter_context(
                VideoWriter(video, *boxes.size, run.source.fps, like=run.source, threads=run.threads)
            )
            run.progress.watchers.append(
                lambda picture, rows: writer.write(boxes(picture, rows), picture.time)
            )
            write(run)
        else:
            _write_then_render(run, write, video)
    return sampler if format in TRAINING_FORMATS else None


def _check(
    run: Run, path: FileName | None, format: str, video: FileName | None, frames: FileName | None, every: int
) -> None:
    if run.row_count:
        raise KeepsightError("This run has given rows already, which the file would lack. Call track again.")
    if path is not None and Path(path).suffix.lower() in _MEDIA:
        check_outputs(run.source, path)
        raise KeepsightError(f"The track is text, and {path} is not named as such. For video, use --render.")
    if run.detected and format in ("otb", *TRAINING_FORMATS):
        raise KeepsightError(
            f"{format} needs every object in every frame, which tracks from detections lack. "
            "Use csv, jsonl, mot, cvat or mlt."
        )
    if video is not None:
        check_video_name(video)
    if isinstance(every, bool) or not isinstance(every, Integral) or every < 1:
        raise KeepsightError(f"every must be a whole number from 1 up, not {every!r}.")
    if (frames is not None or every > 1) and format not in TRAINING_FORMATS:
        raise KeepsightError(f"--frames and --every are for --format coco or yolo, not {format}.")


def _claim(stack: ExitStack, *names: FileName | None) -> None:
    """Take the folders for YOLO's labels, the pictures and the masks, for as long as `stack` is open."""
    folders = {Path(name).resolve(): Path(name) for name in names if name is not None}
    # One may lie in the other, and the outer one is empty only until the inner one is made.
    for place in sorted(folders):
        stack.enter_context(empty_folder(folders[place]))


def _sampler(stack: ExitStack, run: Run, labels: Path | None, frames: Path | None, every: int) -> Sampler:
    if frames is None:
        return Sampler(every)
    home = picture_folder(labels, frames) if labels else frames
    # The pictures are where loaders look, and also where they were asked for if that is outside the set.
    elsewhere = frames.resolve() not in (home.resolve(), *home.resolve().parents)
    saver = stack.enter_context(closing(PictureSaver(run, [home, frames] if elsewhere else [home])))
    return Sampler(every, saver, home)


def _write_then_render(run: Run, write: Callable[[Iterator[Row]], None], video: FileName) -> None:
    rows: list[Row] = []

    def noted() -> Iterator[Row]:
        for row in run:
            rows.append(row)
            yield row

    failure = None
    try:
        write(noted())
    except EndedEarlyError as error:
        if run.progress.stopping or not rows:
            raise
        failure = error
    start, end = rows[0].frame, rows[-1].frame
    render(run.source, rows, video, start=start, end=end, threads=run.threads, progress=run.progress)
    if failure:
        raise failure
