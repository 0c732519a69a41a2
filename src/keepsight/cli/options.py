"""Options and progress reports that the video commands share."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from keepsight.core.errors import EndedEarlyError

if TYPE_CHECKING:
    from keepsight.pipeline.progress import Progress

Fps = Annotated[float | None, typer.Option(help="Frames a second of images (default 30) or a raw stream.")]
TRACKERS = "default, fast, accurate, dcfnet, cf-select, qact or cotrack."
TrackerName = Annotated[str, typer.Option(metavar="NAME[:POLICY]", help=TRACKERS)]
Independent = Annotated[
    bool,
    typer.Option("--independent", help="Track each object as if it were alone. Ids may then share a target."),
]
Threads = Annotated[int | None, typer.Option(min=1, help="Threads to use.", show_default="all cores")]

# A closing terminal, `timeout` and `uv run` each deliver one signal twice.
_ECHO_SECONDS = 0.5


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


def stop_signals() -> list[signal.Signals]:
    """Ctrl-C, termination, and a closed terminal unless `nohup` has ruled that out."""
    if threading.current_thread() is not threading.main_thread():
        return []
    hangs_up = hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([signal.SIGHUP] if hangs_up else [])]


@contextmanager
def stopping_gently(stop: Callable[[], None]) -> Iterator[None]:
    """The first stop signal calls `stop`, so that files are finished. A later one interrupts."""
    usual = {number: signal.getsignal(number) for number in stop_signals()}
    first: float | None = None

    def on_signal(*_: object) -> None:
        nonlocal first
        if first is None:
            first = time.monotonic()
            stop()
        elif time.monotonic() - first > _ECHO_SECONDS:
            raise KeyboardInterrupt

    for number in usual:
        signal.signal(number, on_signal)
    try:
        yield
    except KeyboardInterrupt as interrupt:
        # Typer would drop the notes that say where the rows are.
        raise EndedEarlyError(" ".join(["Interrupted.", *getattr(interrupt, "__notes__", ())])) from None
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
