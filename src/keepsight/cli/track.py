"""`keepsight track`"""

import re
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from keepsight.cli.options import TRACKERS, Fps, Independent, Threads, frame_bar, say, stopping_gently
from keepsight.core.errors import KeepsightError


def command(
    source: Annotated[str, typer.Argument(help="A video, a folder of images, a camera index or a URL.")],
    box: Annotated[
        list[str] | None,
        typer.Option(
            metavar="X,Y,W,H", help="Left, top, width and height in pixels. Repeat for more objects."
        ),
    ] = None,
    point: Annotated[
        list[str] | None, typer.Option(metavar="X,Y", help="A pixel on an object. Repeat for more objects.")
    ] = None,
    first_mask: Annotated[
        Path | None, typer.Option(metavar="PNG", help="Start from the objects of a mask, with their ids.")
    ] = None,
    start: Annotated[
        int | None, typer.Option(help="The frame of the boxes and points.", show_default="0")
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
    tracker: Annotated[
        str | None,
        typer.Option(
            metavar="NAME[:POLICY]", help=TRACKERS, show_default="default; accurate for points or masks"
        ),
    ] = None,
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
    masks: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write masks, as an indexed PNG a frame.")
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
    boxes = [_parse("--box", "four numbers, X,Y,W,H, as in 197,213,34,81", 4, text) for text in box or ()]
    points = [_parse("--point", "two numbers, X,Y, as in 214,250", 2, text) for text in point or ()]
    output = None if output == Path("-") else output

    from keepsight.formats.reading import check_keyframe_file

    if keyframes:
        # Loading the decoder and the tracker's kernels takes longer than this refusal.
        check_keyframe_file(keyframes)

    from keepsight import pipeline

    run = pipeline.track(
        source,
        boxes=boxes,
        points=points,
        mask=first_mask,
        masks=masks is not None,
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
        sampler = pipeline.save(run, output, format, video=render, frames=frames, every=every, masks=masks)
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


def _parse(option: str, form: str, count: int, text: str) -> list[float]:
    with suppress(ValueError):
        if len(numbers := list(map(float, re.split(r"\s*[,;\s]\s*", text.strip("()[] "))))) == count:
            return numbers
    raise KeepsightError(f"{option} takes {form}, not {text!r}.")
