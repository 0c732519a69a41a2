"""The progress bar of every trainer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn


@contextmanager
def progress_bar(title: str, total: int, done: int = 0) -> Iterator[Callable[..., None]]:
    """Yields `advance(steps, note="")`. In a log file, notes become lines, since no bar can be drawn."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn(), TextColumn("{task.fields[note]}"))
    with Progress(*columns, console=console, refresh_per_second=2, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=total, completed=done, note="")

        def advance(steps: int, note: str = "") -> None:
            bar.update(task, advance=steps, **({"note": note} if note else {}))  # type: ignore[arg-type]
            if note and not console.is_terminal:
                console.out(f"{title} {bar.tasks[0].completed:.0f}/{total} {note}", highlight=False)

        yield advance
