"""`keepsight eval`"""

from pathlib import Path
from typing import Annotated

import typer

from keepsight.cli.bench_options import (
    Dataset,
    Jobs,
    Protocol,
    Scheduler,
    SequenceNames,
    Subset,
    job_bar,
    load_chosen,
)
from keepsight.cli.options import say


def command(
    dataset: Dataset,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="RESULTS", help="The folder for the boxes.")
    ],
    trackers: Annotated[
        list[str] | None,
        typer.Option(
            "--tracker",
            metavar="NAME",
            help="One of Keepsight's, opencv:NAME or MODULE:CLASS, then any ,SETTING=VALUE. "
            "LABEL=NAME names its folder. Repeat for several.",
            show_default="default",
        ),
    ] = None,
    protocol: Protocol = "ope",
    subset: Subset = None,
    names: SequenceNames = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    force: Annotated[bool, typer.Option("--force", help="Run again even what is up to date.")] = False,
) -> None:
    """Run trackers over a data set, and score them. Run it again to resume."""
    from keepsight.evaluation.experiment import Experiment
    from keepsight.evaluation.submission import write_submission
    from keepsight.evaluation.tables import summary_table

    sequences = load_chosen(dataset, names, subset)
    experiment = Experiment(trackers or ["default"], sequences, output, protocol.lower(), force)
    with job_bar(experiment.total, len(experiment.pending)) as on_done:
        experiment.run(jobs, scheduler, on_done)

    if sequences[0].benchmark == "got10k" and protocol.lower() == "ope":
        for label, results in experiment.results.items():
            write_submission(results, sequences, archive := output / f"{label}.zip")
            say(f"For GOT-10k's server: {archive}")
    if any(one.visible.sum() > 1 for one in sequences):
        scores = {label: own.score(sequences, protocol.lower()) for label, own in experiment.results.items()}
        print(summary_table(scores).markdown())
