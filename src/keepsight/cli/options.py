"""Options and progress reports that the video commands share."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

Fps = Annotated[float, typer.Option(help="Frames a second of an image folder.")]
TrackerName = Annotated[
    str, typer.Option(metavar="NAME[:POLICY]", help="default, fast, dcfnet, cf-select, qact or cotrack.")
]
Threads = Annotated[int | None, typer.Option(min=1, help="Threads to use.", show_default="all cores")]


def say(message: str) -> None:
    """Standard output may be carrying rows, so everything else goes to standard error."""
    print(message, file=sys.stderr, flush=True)


@contextmanager
def frame_bar(title: str, *, show: bool = True) -> Iterator[Callable[[int, int | None], None]]:
    """Yields `advance(done, total)`, which moves a bar if standard error is a terminal."""
    if not (show and sys.stderr.isatty()):
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    options = {"transient": True, "redirect_stdout": False, "refresh_per_second": 4}
    with Progress(*columns, console=Console(stderr=True), **options) as bar:  # type: ignore[arg-type]
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def stopping_gently(stop: Callable[[], None]) -> Iterator[None]:
    """The first Ctrl-C or termination calls `stop`, so that files are finished. A second acts as usual."""
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    usual = {number: signal.getsignal(number) for number in numbers}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def on_signal(*_: object) -> None:
        restore()
        stop()

    for number in numbers:
        signal.signal(number, on_signal)
    try:
        yield
    finally:
        restore()
