"""`keepsight train qact`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from keepsight.core.errors import KeepsightError, needs_extra
from keepsight.training.qact.recipe import Recipe


def command(
    dataset: Annotated[Path, typer.Argument(help="Annotated sequences, dense or sparse, or YouTube-BB.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Folder for the table and checkpoint.")],
    val: Annotated[Path | None, typer.Option(help="Sequences to score each checkpoint on.")] = None,
    method: Annotated[
        str, typer.Option(help="pooled, paired (all margins on each frame) or paper (plain Q-learning).")
    ] = Recipe.method,
    steps: Annotated[int, typer.Option(help="Frames to track. Raise it to lengthen a run.")] = Recipe.steps,
    seed: Annotated[int, typer.Option(help="Seeds the table and the episodes.")] = Recipe.seed,
    episode_length: Annotated[
        int, typer.Option(help="In frames. 0 picks 60 (paper: 600), or 20 annotations if that is longer.")
    ] = Recipe.episode_length,
    discount: Annotated[float, typer.Option(help="Of later rewards, a frame.")] = Recipe.discount,
    replays: Annotated[
        int, typer.Option(help="Sweeps over all experience after an episode; 0 learns online only.")
    ] = Recipe.replays,
    checkpoints: Annotated[int, typer.Option(help="How many to save and score.")] = Recipe.checkpoints,
    query_cost: Annotated[
        float, typer.Option(help="Reward lost for querying the whole grid. Can be changed after a run.")
    ] = 0.0,
    setting: Annotated[
        list[str] | None, typer.Option(help="NAME=VALUE for the tracker, such as interval=10. Repeatable.")
    ] = None,
) -> None:
    """Learn the table with which qact picks its margin. Run it again to resume."""
    from keepsight.cotracking.settings import CotrackingSettings
    from keepsight.presets import split_spec

    if not 0 <= query_cost < math.inf:
        raise KeepsightError(f"--query-cost must be 0 or more, not {query_cost}.")
    recipe = Recipe.of(
        steps=steps,
        seed=seed,
        episode_length=episode_length,
        discount=discount,
        replays=replays,
        checkpoints=checkpoints,
        method=method,
    )
    pairs = setting or []
    settings = CotrackingSettings.of(**split_spec(",".join(["qact", *pairs]))[1])
    with needs_extra("train"):
        from keepsight.training.qact.train import train_qact
    path = train_qact(dataset, val, output, recipe, settings, query_cost)
    print(f"Wrote {path}. Use it with: --tracker {','.join([f'qact:{path}', *pairs])}")
