"""`keepsight ui`"""

import threading
import webbrowser
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from keepsight.cli.options import Fps, Threads, say, stopping_gently
from keepsight.core.errors import needs_extra


def command(
    source: Annotated[
        str | None,
        typer.Argument(help="A video or a folder of images.", show_default="choose one on the page"),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port.", show_default="any free one")] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
    work_dir: Annotated[
        Path | None, typer.Option(help="Where work is saved.", show_default="your settings folder")
    ] = None,
    fps: Fps = None,
    tracker: Annotated[
        str | None,
        typer.Option(metavar="NAME[:POLICY]", help="As for track.", show_default="as chosen on the page"),
    ] = None,
    threads: Threads = None,
) -> None:
    """Open a local page to draw boxes, track, correct and export (needs the ui extra)."""
    with needs_extra("ui"):
        from keepsight.ui.database import BusyError
        from keepsight.ui.desk import ADDRESS_FILE, Desk
        from keepsight.ui.server import Server
        from keepsight.ui.trackers import choose
        from keepsight.ui.worker import Setup
    from keepsight.pipeline.multi import as_tracker, count_threads

    threads = count_threads(threads)
    make = partial(as_tracker, threads=threads)
    if tracker:
        choose(tracker, make)
    root = work_dir or Path(typer.get_app_dir("keepsight"), "work")
    desk = Desk(root, Setup(make, threads, fps), tracker)
    with closing(desk), closing(Server(desk, port)) as server:
        try:
            folder = root if source is None else desk.open(source).folder
        except BusyError as error:
            # One server has the work, so that no edit can be made behind another's back.
            with suppress(FileNotFoundError):
                address = (error.folder / ADDRESS_FILE).read_text("utf-8")
                print(address, flush=True)
                say("This video is open already, in another keepsight ui. That is its page.")
                if not no_browser:
                    webbrowser.open(address)
                return
            raise
        with stopping_gently(server.stop):
            print(server.address, flush=True)
            say(f"Work is saved in {folder}. Press Ctrl-C to stop.")
            if not no_browser:
                # Some browsers do not return until they are closed.
                threading.Thread(target=webbrowser.open, args=(server.address,), daemon=True).start()
            server.serve()
