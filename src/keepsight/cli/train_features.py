"""`keepsight train features`."""

from pathlib import Path
from typing import Annotated

import typer

from keepsight.core.errors import needs_extra


def command(
    dataset: Annotated[Path, typer.Argument(help="A folder of annotated sequences.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Folder for the weights and checkpoint.")],
    stills: Annotated[
        list[Path] | None, typer.Option(help="Labelled pictures to learn from too. Repeatable.")
    ] = None,
    footage: Annotated[
        list[Path] | None, typer.Option(help="Videos, which models will label. Repeatable.")
    ] = None,
    val: Annotated[Path | None, typer.Option(help="Sequences that pick the best check.")] = None,
    steps: Annotated[int, typer.Option(min=1, help="Batches of four targets. Raise it to go on.")] = 2000,
    check_every: Annotated[
        int, typer.Option(min=1, help="Steps between exports, each scored on --val.")
    ] = 2000,
    patience: Annotated[
        int, typer.Option(min=0, help="Stop after this many checks without a better score; 0 never does.")
    ] = 0,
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
    recipe = Recipe(steps, seed, crop_size, stride, ranking, check_every, patience)
    path = train_features(dataset, val, output, recipe, device, stills or [], footage or [])
    print(f"Wrote {path}. Use it with: --tracker dcfnet,weights={path}")
