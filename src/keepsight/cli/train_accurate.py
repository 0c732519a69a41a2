"""`keepsight train accurate`."""

from pathlib import Path
from typing import Annotated

import typer

from keepsight.core.errors import needs_extra


def command(
    dataset: Annotated[Path, typer.Argument(help="A folder of annotated sequences.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Folder for the weights and a checkpoint.")],
    episodes: Annotated[int, typer.Option(min=1, help="Runs of up to 60 frames to learn from.")] = 240,
    tracker_weights: Annotated[
        Path | None, typer.Option(help="A folder from `train default`.", show_default="the shipped one")
    ] = None,
    val: Annotated[Path | None, typer.Option(help="Sequences to score the result on.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the weights and the episodes.")] = 0,
) -> None:
    """Fit when accurate consults its segmenter, and whom it believes. Run it again to resume."""
    with needs_extra("train"):
        from keepsight.segmenting.settings import AccurateSettings
        from keepsight.training.segmenting.train import train_accurate
    settings = AccurateSettings.of(tracker_weights=tracker_weights)
    if scores := train_accurate(dataset, val, output, episodes, seed, settings):
        print(f"Validation AUC: {scores['auc']}")
    spec = f"accurate,weights={output}" + (f",tracker_weights={tracker_weights}" if tracker_weights else "")
    print(f"Wrote {output}. Use it with: --tracker {spec}")
