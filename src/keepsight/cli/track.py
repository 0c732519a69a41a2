"""`keepsight track`"""

import re
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from keepsight.cli.options import Fps, Threads, TrackerName, frame_bar, say, stopping_gently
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
    label: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Names the objects, in order.")
    ] = None,
    fps: Fps = None,
    tracker: TrackerName = "default",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The track file.", show_default="standard output")
    ] = None,
    format: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="csv, jsonl, otb, mot or cvat.", show_default="by name, or csv"),
    ] = None,
    render: Annotated[
        Path | None, typer.Option(help="Also write the tracked frames, with boxes, as MP4.")
    ] = None,
    threads: Threads = None,
) -> None:
    """Follow objects through a video, and write a row for each in every frame."""
    boxes = [_parse_box(text) for text in box or ()]
    output = None if output == Path("-") else output

    from keepsight import pipeline
    from keepsight.pipeline.outputs import check_outputs

    run = pipeline.track(
        source,
        boxes=boxes,
        start=start,
        end=end,
        backward=backward,
        keyframes=keyframes,
        labels=label or (),
        fps=fps,
        tracker=tracker,
        threads=threads,
    )
    check_outputs(run.source, output, render, table=keyframes)
    began = time.perf_counter()
    rows_on_screen = output is None and sys.stdout.isatty()
    with stopping_gently(run.stop), frame_bar("Tracking", run.progress, show=not rows_on_screen):
        pipeline.save(run, output, format, video=render)
    seconds = time.perf_counter() - began
    lost = f", {run.lost_count} of them lost" if run.lost_count else ""
    say(f"Wrote {run.row_count} rows{lost}, in {seconds:.1f} s ({run.progress.done / seconds:.0f} frames/s).")


def _parse_box(text: str) -> list[float]:
    try:
        x, y, w, h = map(float, re.split(r"\s*[,;\s]\s*", text.strip("()[] ")))
    except ValueError:
        raise KeepsightError(
            f"--box takes four numbers, X,Y,W,H, as in 197,213,34,81, not {text!r}."
        ) from None
    return [x, y, w, h]
