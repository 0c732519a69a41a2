"""`keepsight train selector`."""

from pathlib import Path
from typing import Annotated

import typer

from keepsight.core.errors import needs_extra
from keepsight.training.selector.recipe import Recipe


def command(
    dataset: Annotated[Path, typer.Argument(help="A folder of annotated sequences, or ImageNet VID.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Folder for the policy and checkpoints.")],
    val: Annotated[Path | None, typer.Option(help="Sequences that pick the best checkpoint.")] = None,
    algorithm: Annotated[str, typer.Option(help="ppo, a2c or dqn.")] = Recipe.algorithm,
    method: Annotated[
        str, typer.Option(help="guided, paired or paper. It sets the options that show no default.")
    ] = Recipe.method,
    head: Annotated[str, typer.Option(help="beta or categorical.")] = Recipe.head,
    filters: Annotated[int, typer.Option(help="Filters in the pool.")] = 3,
    steps: Annotated[
        int, typer.Option(help="Frames of reinforcement learning. Raise it to go on.")
    ] = Recipe.steps,
    warm_start: Annotated[
        int | None, typer.Option(help="Frames to imitate the best choice on first; 0 for none.")
    ] = None,
    episode_length: Annotated[int | None, typer.Option(help="In frames.")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="Adam's.")] = None,
    discount: Annotated[float | None, typer.Option(help="Of later rewards, a frame.")] = None,
    trace_decay: Annotated[
        float | None, typer.Option(help="Of advantage estimates; 1 gives the paper's.")
    ] = None,
    epochs: Annotated[int | None, typer.Option(help="PPO's passes over each batch.")] = None,
    checkpoints: Annotated[int, typer.Option(help="How many to save and score.")] = Recipe.checkpoints,
    patience: Annotated[
        int, typer.Option(help="Stop after this many checkpoints without a better score; 0 never does.")
    ] = Recipe.patience,
    seed: Annotated[int, typer.Option(help="Seeds the weights and the episodes.")] = Recipe.seed,
    setting: Annotated[
        list[str] | None, typer.Option(help="NAME=VALUE for the tracker, such as paper=true. Repeatable.")
    ] = None,
    device: Annotated[str, typer.Option(help="cpu, cuda, mps or auto.")] = "cpu",
) -> None:
    """Train the policy with which cf-select picks a filter. Run it again to resume."""
    from keepsight.presets import split_spec
    from keepsight.selection.settings import PoolSettings

    recipe = Recipe.of(
        algorithm=algorithm,
        head=head,
        steps=steps,
        seed=seed,
        warm_start=warm_start,
        episode_length=episode_length,
        learning_rate=learning_rate,
        discount=discount,
        trace_decay=trace_decay,
        checkpoints=checkpoints,
        method=method,
        epochs=epochs,
        patience=patience,
    )
    pairs = [*([f"filters={filters}"] if filters != PoolSettings.filters else []), *(setting or [])]
    settings = PoolSettings.of(**split_spec(",".join(["cf-select", *pairs]))[1])
    with needs_extra("train"):
        from keepsight.training.selector.train import train_selector
    path = train_selector(dataset, val, output, recipe, settings, device)
    print(f"Wrote {path}. Use it with: --tracker cf-select:{path}")
