"""`keepsight train default`."""

from pathlib import Path
from typing import Annotated

import typer

from keepsight.core.errors import needs_extra

STEPS, FINE_TUNING_STEPS = 20000, 1500


def command(
    dataset: Annotated[Path, typer.Argument(help="A folder of annotated sequences.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Folder for the weights and checkpoints.")],
    stills: Annotated[
        list[Path] | None, typer.Option(help="A folder of pictures with masks or boxes. Repeat for more.")
    ] = None,
    footage: Annotated[
        list[Path] | None, typer.Option(help="A folder of videos for models to label. Repeat for more.")
    ] = None,
    val: Annotated[Path | None, typer.Option(help="Sequences to score the result on.")] = None,
    fine_tune: Annotated[bool, typer.Option("--fine-tune", help="Start from the shipped matcher.")] = False,
    steps: Annotated[
        int | None,
        typer.Option(
            min=0, help=f"Batches for the matcher: {STEPS}, or {FINE_TUNING_STEPS} with --fine-tune."
        ),
    ] = None,
    policy_steps: Annotated[int, typer.Option(min=1, help="Frames for the verifier and the policy.")] = 90000,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the weights and the samples.")] = 0,
    device: Annotated[str, typer.Option(help="cpu, cuda, mps or auto.")] = "cpu",
) -> None:
    """Train the weights of default and fast. Run it again to resume, or with more steps to go on."""
    with needs_extra("train"):
        from keepsight.training.adaptive.train import Recipe, train_default
    if steps is None:
        steps = FINE_TUNING_STEPS if fine_tune else STEPS
    scores = train_default(
        dataset,
        stills or [],
        footage or [],
        val,
        output,
        Recipe(steps, policy_steps, seed, fine_tune),
        device,
    )
    if scores:
        print(f"Validation AUC: {scores['auc']}")
    print(f"Wrote {output}. Use it with: --tracker default,weights={output}")
