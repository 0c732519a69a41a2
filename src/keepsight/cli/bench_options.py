"""The arguments that `eval`, `report` and `batch` have in common."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from keepsight.cli.options import say
from keepsight.core.parallel import Failure

if TYPE_CHECKING:
    from keepsight.datasets import Sequence

Dataset = Annotated[
    Path,
    typer.Argument(
        help="OTB, GOT-10k, LaSOT, UAV123, VOT, DAVIS, VID, YouTube-BB, or a folder of sequences."
    ),
]
Protocol = Annotated[
    str,
    typer.Option(
        metavar="ope|starts|tre|sre",
        help="One pass; four runs of up to 300 frames, which is steadier; "
        "20 start frames; or 12 disturbed start boxes.",
    ),
]
Subset = Annotated[str | None, typer.Option(metavar="otb2013|tb50|otb100", help="Only one of OTB's subsets.")]
SequenceNames = Annotated[
    list[str] | None,
    typer.Option("--sequence", metavar="NAME", help="Only this sequence. Repeat for several."),
]
Jobs = Annotated[int, typer.Option("--jobs", "-j", help="Processes on this machine; -1 for one a core.")]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers (the cluster extra)."),
]


def load_chosen(dataset: Path, names: list[str] | None, subset: str | None) -> list[Sequence]:
    from keepsight import datasets
    from keepsight.datasets.otb import SUBSETS

    sequences = datasets.select(datasets.load(dataset), names or (), subset)
    if subset and len(sequences) < (full := len(SUBSETS[subset.lower()])):
        say(f"This is only {len(sequences)} of {subset}'s {full} sequences.")
    return sequences


@contextmanager
def job_bar(total: int, pending: int) -> Iterator[Callable[[str, Failure | None], None]]:
    """Yields what to call as each job ends. A failure is shown at once, since the others may take hours."""
    from keepsight.training.progress import progress_bar

    if done := total - pending:
        say(f"{done} of {total} runs are done already.")
    with progress_bar("Runs", total, done) as advance:

        def on_done(name: str, failure: Failure | None) -> None:
            advance(1)
            if failure and pending > 1:
                say(f"Failed: {name}: {failure.message}")

        yield on_done
