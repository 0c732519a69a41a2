"""`keepsight ui`"""

import threading
import webbrowser
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from keepsight.cli.options import Fps, Threads, TrackerName, say, stopping_gently
from keepsight.core.errors import KeepsightError, needs_extra


def command(
    source: Annotated[str, typer.Argument(help="A video or a folder of images.")],
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port.", show_default="any free one")] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
    work_dir: Annotated[
        Path | None, typer.Option(help="Where work is saved.", show_default="your settings folder")
    ] = None,
    fps: Fps = None,
    tracker: TrackerName = "default",
    threads: Threads = None,
) -> None:
    """Open a local page to draw boxes, track, correct and export (needs the ui extra)."""
    with needs_extra("ui"):
        from keepsight.ui.server import Server
        from keepsight.ui.session import Session
    from keepsight.pipeline.multi import as_tracker, count_threads
    from keepsight.video import open_source
    from keepsight.video.source import Recording

    threads = count_threads(threads)
    opened = open_source(source, fps, threads=threads)
    if not isinstance(opened, Recording):
        raise KeepsightError(f"{opened.name} cannot be rewound. The page needs a file or a folder.")
    root = work_dir or Path(typer.get_app_dir("keepsight"), "work")
    with closing(Session(opened, as_tracker(tracker), threads, root, tracker)) as session:
        server = Server(session, port)
        with stopping_gently(server.stop):
            print(server.address, flush=True)
            say(f"Work is saved in {session.store.folder}. Press Ctrl-C to stop.")
            if not no_browser:
                # Some browsers do not return until they are closed.
                threading.Thread(target=webbrowser.open, args=(server.address,), daemon=True).start()
            server.serve()
