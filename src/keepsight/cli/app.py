"""The entry point: registers the subcommands, and turns errors into plain lines and exit statuses."""

import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import Annotated

import typer

import keepsight
from keepsight.cli.options import say, stop_signals
from keepsight.core.errors import EndedEarlyError, KeepsightError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
train = typer.Typer(
    no_args_is_help=True, help="Train weights on annotated sequences (needs the train extra)."
)

for name in ("demo", "track", "render", "ui", "batch", "eval", "report"):
    app.command(name)(import_module(f"keepsight.cli.{name}").command)
for name in ("default", "accurate", "features", "selector", "qact"):
    train.command(name)(import_module(f"keepsight.cli.train_{name}").command)
app.add_typer(train, name="train")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(keepsight.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Follow an object through a video from one box."""


def run(arguments: list[str]) -> int:
    """Run one command line, and return its exit status."""
    try:
        status = app(arguments, prog_name="keepsight", standalone_mode=False) or 0
    except EndedEarlyError as error:
        return _fail(str(error), 1, error)
    except KeepsightError as error:
        return _fail(str(error), 2, error)
    except (
        FileNotFoundError,
        IsADirectoryError,
        NotADirectoryError,
        FileExistsError,
        PermissionError,
    ) as error:
        return _fail(f"{error.strerror}: {error.filename}", 2, error)
    except OSError as error:
        return _fail(str(error), 1, error)
    except typer.TyperException as error:
        return _fail(error.format_message(), 2)
    # Typer reports Ctrl-C as a shell would.
    return _fail("Interrupted.", 1) if status == 130 else status


def _fail(message: str, status: int, error: Exception | None = None) -> int:
    # The terminal may be gone.
    with suppress(OSError):
        for line in filter(None, (message, *getattr(error, "__notes__", ()))):
            say(f"keepsight: {line}")
    return status


def main() -> None:
    # Nothing here gains from BLAS threads, and starting them delays the first box.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for number in set(stop_signals()) - {signal.SIGINT}:
        signal.signal(number, signal.default_int_handler)
    sys.exit(run(sys.argv[1:]))
