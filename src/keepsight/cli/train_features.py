"""`keepsight train features`."""

from pathlib import Path
from typing import Annotated

import typer

from keepsight.core.errors import needs_extra


def command(
    dataset: Annotated[Path, typer.Argument(help="A folder of annotated sequences.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Folder for the weights and checkpoint.")],
    val: Annotated[Path | None, typer.Option(help="Sequences to score the result on.")] = None,
    steps: Annotated[int, typer.Option(min=1, help="Batches of four targets.")] = 2000,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the weights and the samples.")] = 0,
    crop_size: Annotated[int, typer.Option(min=16, max=512, help="The window's side, in pixels.")] = 96,
    stride: Annotated[int, typer.Option(help="Pixels to a feature cell; DCFNet has 1.")] = 2,
    ranking: Annotated[
        bool, typer.Option("--ranking", help="Add ranking losses to the squared error.")
    ] = False,
    device: Annotated[str, typer.Option(help="cpu, cuda, mps or auto.")] = "cpu",
) -> None:
    """Train the features of dcfnet and cf-select. Run it again to resume."""
    with needs_extra("train"):
        from keepsight.training.features.train import Recipe, train_features
    path = train_features(dataset, val, output, Recipe(steps, seed, crop_size, stride, ranking), device)
    print(f"Wrote {path}. Use it with: --tracker dcfnet,weights={path}")
