"""`keepsight batch`"""

from pathlib import Path
from typing import Annotated

import typer

from keepsight.cli.bench_options import Jobs, Scheduler, job_bar
from keepsight.cli.options import Fps, Independent, TrackerName, say


def command(
    listing: Annotated[
        Path,
        typer.Argument(
            metavar="LIST", help="A table of source,x,y,w,h, and optional frame, id, label, absent."
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Gets a track file a video.")],
    tracker: TrackerName = "default",
    format: Annotated[
        str, typer.Option(metavar="NAME", help="csv, jsonl, otb, mot, cvat, mlt or coco.")
    ] = "csv",
    fps: Fps = None,
    independent: Independent = False,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    resume: Annotated[bool, typer.Option("--resume", help="Skip the videos that have a track file.")] = False,
) -> None:
    """Track objects in a list of videos, on several cores or machines."""
    from keepsight.pipeline.batch import plan_batch, run_batch

    videos, folder = plan_batch(listing, output, format, tracker, fps, independent)
    pending = [video for video in videos if not (resume and folder.has_track(video.source))]
    with job_bar(len(videos), len(pending)) as on_done:
        run_batch(pending, folder, jobs, scheduler, on_done, say)
    say(f"Wrote {len(pending)} track files to {output}.")
