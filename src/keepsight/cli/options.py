"""Options and progress reports that the video commands share."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from keepsight.pipeline.progress import Progress

Fps = Annotated[float, typer.Option(help="Frames a second of an image folder.")]
TrackerName = Annotated[
    str, typer.Option(metavar="NAME[:POLICY]", help="default, fast, dcfnet, cf-select, qact or cotrack.")
]
Threads = Annotated[int | None, typer.Option(min=1, help="Threads to use.", show_default="all cores")]


def say(message: str) -> None:
    """Standard output may be carrying rows, so everything else goes to standard error."""
    print(message, file=sys.stderr, flush=True)


@contextmanager
def frame_bar(title: str, progress: Progress, *, show: bool = True) -> Iterator[None]:
    """Follow `progress` with a bar, if standard error is a terminal."""
    if not (show and sys.stderr.isatty()):
        yield
        return
    from rich import console
    from rich import progress as bars

    columns = (*bars.Progress.get_default_columns(), bars.MofNCompleteColumn())
    with bars.Progress(
        *columns,
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    ) as bar:
        task = bar.add_task(title, total=progress.total)
        progress.watchers.append(lambda *_: bar.update(task, completed=progress.done, total=progress.total))
        yield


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
