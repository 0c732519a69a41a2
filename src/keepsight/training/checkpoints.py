"""Saving and resuming a torch training run."""

from pathlib import Path
from typing import Any

import torch

from keepsight.core.atomic import atomic_path
from keepsight.core.errors import KeepsightError


def save_checkpoint(path: Path, recipe: dict[str, Any], state: dict[str, Any]) -> None:
    """Store tensors and plain values. An interruption leaves the previous checkpoint whole."""
    with atomic_path(path) as draft:
        torch.save({"recipe": recipe, "state": state}, draft)


def load_checkpoint(path: Path, recipe: dict[str, Any]) -> dict[str, Any] | None:
    """The stored state, or None if there is none. Another recipe's run is neither resumed nor overwritten."""
    if not path.exists():
        return None
    stored = torch.load(path, map_location="cpu", weights_only=True)
    check_recipe(path, stored["recipe"], recipe)
    return stored["state"]


def check_recipe(path: Path, stored: dict[str, Any], recipe: dict[str, Any]) -> None:
    for key, value in recipe.items():
        if stored.get(key) != value:
            raise KeepsightError(
                f"{path} is from a run with {key} = {stored.get(key)!r}, not {value!r}. "
                "Repeat that run's options to resume it, or choose another output folder."
            )
