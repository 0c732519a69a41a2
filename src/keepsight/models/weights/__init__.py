"""Shipped weights, and the manifest that lies beside every trained file (`x.onnx` has `x.json`)."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from keepsight.core.atomic import write_atomic
from keepsight.core.errors import KeepsightError

FOLDER = Path(__file__).parent
FORMAT = 2


def find(name: str | os.PathLike[str]) -> Path:
    """A shipped file by its bare name, or else a user's path."""
    shipped = FOLDER / name
    path = shipped if shipped.parent == FOLDER and shipped.is_file() else Path(name).expanduser()
    if not path.is_file():
        raise KeepsightError(f"There is no weights file at {str(name)!r}.")
    return path


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def write_manifest(
    path: Path,
    *,
    command: str,
    seed: int,
    data: str,
    validation: dict[str, float],
    settings: dict[str, Any],
    signature: dict[str, Any] | None = None,
    **interface: Any,
) -> None:
    """Record how `path` was made. A policy's `signature` is that of the engine it was trained on.

    `interface` has what it takes to run the file, such as its `inputs` and the files that it `needs`.
    """
    manifest = {
        "format": FORMAT,
        "sha256": digest(path),
        "command": command,
        "seed": seed,
        "data": data,
        "validation": validation,
        "settings": settings,
        "signature": signature,
        **interface,
    }
    write_atomic(path.with_suffix(".json"), (json.dumps(manifest, indent=2) + "\n").encode())


def read_manifest(path: Path) -> dict[str, Any]:
    """The manifest of the weights at `path`, checked against them."""
    source = path.with_suffix(".json")
    try:
        manifest = json.loads(source.read_bytes())
        version, expected = int(manifest["format"]), manifest["sha256"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise KeepsightError(f"{path} needs the manifest that training wrote beside it, {source}.") from error
    if version > FORMAT:
        raise KeepsightError(
            f"{source} has format {version}, from a newer Keepsight; this one reads {FORMAT}."
        )
    if expected != digest(path):
        raise KeepsightError(f"{path} is not the file that {source} describes: their hashes differ.")
    return manifest


def check_fit(path: Path, signature: dict[str, Any]) -> None:
    """Refuse a policy that was trained on an engine with another signature."""
    trained = read_manifest(path).get("signature") or {}
    for key, value in json.loads(json.dumps(signature)).items():
        if trained.get(key) != value:
            raise KeepsightError(
                f"The policy {path} does not fit this tracker: it was trained with "
                f"{key} = {trained.get(key)!r}, and the tracker has {value!r}."
            )
