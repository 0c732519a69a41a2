"""`keepsight render`"""

from pathlib import Path
from typing import Annotated

import typer

from keepsight.cli.options import Fps, Threads, frame_bar, say, stopping_gently
from keepsight.core.errors import unknown


def command(
    source: Annotated[str, typer.Argument(help="The video or folder of images that was tracked.")],
    tracks: Annotated[Path, typer.Argument(help="Its track, as CSV.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The MP4 file to write.")],
    effect: Annotated[
        str, typer.Option(metavar="box|blur|crop", help="Draw the objects, hide them, or follow them.")
    ] = "box",
    id: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Only this object. Repeat for more.")
    ] = None,
    start: Annotated[
        int | None, typer.Option(min=0, help="The first frame: 0, or for blur and crop the track's first.")
    ] = None,
    end: Annotated[
        int | None, typer.Option(min=0, help="The last frame: the video's, or for blur and crop the track's.")
    ] = None,
    fps: Fps = None,
    threads: Threads = None,
) -> None:
    """Make a video from a saved track, with the source's timing and sound."""
    from keepsight.formats.reading import read_track
    from keepsight.pipeline.multi import count_threads
    from keepsight.pipeline.outputs import check_outputs
    from keepsight.pipeline.progress import Progress
    from keepsight.rendering.render import render
    from keepsight.video import open_source

    threads = count_threads(threads)
    rows = read_track(tracks)
    ids = {row.id for row in rows}
    if missing := set(id or ()) - ids:
        raise unknown("id", min(missing), map(str, sorted(ids)))
    rows = [row for row in rows if not id or row.id in id]
    opened = open_source(source, fps, threads=threads)
    check_outputs(opened, output, table=tracks)
    progress = Progress()
    with stopping_gently(progress.stop), frame_bar("Rendering", progress):
        frames = render(
            opened, rows, output, effect, start=start, end=end, threads=threads, progress=progress
        )
    say(f"Wrote frames {frames[0]} to {frames[-1]} to {output}.")
