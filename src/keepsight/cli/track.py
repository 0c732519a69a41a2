"""`keepsight track`"""

import re
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from keepsight.cli.options import Fps, Independent, Threads, TrackerName, frame_bar, say, stopping_gently
from keepsight.core.errors import KeepsightError


def command(
    source: Annotated[str, typer.Argument(help="A video, a folder of images, a camera index or a URL.")],
    box: Annotated[
        list[str] | None,
        typer.Option(
            metavar="X,Y,W,H", help="Left, top, width and height in pixels. Repeat for more objects."
        ),
    ] = None,
    start: Annotated[
        int | None, typer.Option(help="The frame that the boxes belong to.", show_default="0")
    ] = None,
    end: Annotated[int | None, typer.Option(help="The last frame to track.")] = None,
    backward: Annotated[bool, typer.Option("--backward", help="Also track back to frame 0.")] = False,
    keyframes: Annotated[
        Path | None,
        typer.Option(help="A table of frame,x,y,w,h and optional id, label and absent; or a saved track."),
    ] = None,
    detections: Annotated[
        Path | None,
        typer.Option(help="A detector's boxes, as in MOT's det.txt, to start and correct objects."),
    ] = None,
    min_score: Annotated[float | None, typer.Option(help="Leave out detections under this score.")] = None,
    independent: Independent = False,
    label: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Names the objects, in order.")
    ] = None,
    fps: Fps = None,
    tracker: TrackerName = "default",
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="The track file, or YOLO's folder.", show_default="standard output"
        ),
    ] = None,
    format: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="csv, jsonl, otb, mot, cvat, mlt, coco or yolo.",
            show_default="by name, or csv",
        ),
    ] = None,
    frames: Annotated[
        Path | None, typer.Option(metavar="DIR", help="With coco or yolo: write the pictures too.")
    ] = None,
    every: Annotated[
        int, typer.Option(min=1, metavar="N", help="With coco or yolo: take every Nth frame.")
    ] = 1,
    render: Annotated[
        Path | None, typer.Option(help="Also write the tracked frames, with boxes, as MP4.")
    ] = None,
    threads: Threads = None,
) -> None:
    """Follow objects through a video, and write a row for each in every frame."""
    boxes = [_parse_box(text) for text in box or ()]
    output = None if output == Path("-") else output

    from keepsight.formats.reading import check_keyframe_file

    if keyframes:
        # Loading the decoder and the tracker's kernels takes longer than this refusal.
        check_keyframe_file(keyframes)

    from keepsight import pipeline

    run = pipeline.track(
        source,
        boxes=boxes,
        start=start,
        end=end,
        backward=backward,
        keyframes=keyframes,
        detections=detections,
        min_score=min_score,
        independent=independent,
        labels=label or (),
        fps=fps,
        tracker=tracker,
        threads=threads,
    )
    began = time.perf_counter()
    rows_on_screen = output is None and sys.stdout.isatty()
    with stopping_gently(run.stop), frame_bar("Tracking", run.progress, show=not rows_on_screen):
        sampler = pipeline.save(run, output, format, video=render, frames=frames, every=every)
    seconds = time.perf_counter() - began
    counts = {"lost": run.lost_count, "absent": run.absent_count}
    states = "".join(f", {count} of them {state}" for state, count in counts.items() if count)
    speed = f"in {seconds:.1f} s ({run.progress.done / seconds:.0f} frames/s)"
    say(f"{'Tracked' if sampler else 'Wrote'} {run.row_count} rows{states}, {speed}.")
    if sampler:
        say(f"Wrote {sampler.kept} frames to train on.")
    if sampler and sampler.left_out:
        say(
            f"Left out {sampler.left_out} frames in which an object is lost or not yet boxed. "
            "To keep them, give it a keyframe or an absent mark there, or use --backward."
        )


def _parse_box(text: str) -> list[float]:
    try:
        x, y, w, h = map(float, re.split(r"\s*[,;\s]\s*", text.strip("()[] ")))
    except ValueError:
        raise KeepsightError(
            f"--box takes four numbers, X,Y,W,H, as in 197,213,34,81, not {text!r}."
        ) from None
    return [x, y, w, h]
