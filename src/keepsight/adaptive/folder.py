"""A folder of weights for `default` and `fast`."""

import hashlib
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from keepsight.adaptive.geometry import CROPS
from keepsight.core.errors import KeepsightError
from keepsight.models import weights

SHIPPED = weights.FOLDER / "default"
FEATURES, MATCHER, QUANTISED, ENCODER = "quick.onnx", "matcher.onnx", "matcher-int8.onnx", "memory.onnx"
VERIFIER, POLICY, TENSORS = "verifier.onnx", "policy.onnx", "matcher-tensors.safetensors"


@dataclass(frozen=True)
class Graphs:
    """The matcher for one size of crop, and the graph that makes a memory of its embedding."""

    matcher: Path
    encoder: Path


@dataclass(frozen=True)
class Folder:
    features: Path
    graphs: dict[int, Graphs]  # by the crop's size
    heads: Path  # the folder with the verifier and the policy

    @classmethod
    def at(cls, path: Path, integers: bool, crops: Sequence[int] = CROPS) -> Folder:
        """`integers` chooses the quantised matcher."""
        graphs = Graphs(path / (QUANTISED if integers else MATCHER), path / ENCODER)
        return cls(path / FEATURES, dict.fromkeys(crops, graphs), path)

    def digest(self) -> str:
        files = sorted({path for pair in self.graphs.values() for path in (pair.matcher, pair.encoder)})
        return hashlib.sha256("".join(map(weights.digest, files)).encode()).hexdigest()


def open_folder(path: Path, integers: bool) -> Folder:
    """As its matcher's manifest describes it."""
    if not (path / MATCHER).is_file():
        raise KeepsightError(f"{path} has no {MATCHER}: give a folder that `keepsight train default` wrote.")
    manifest = weights.read_manifest(path / MATCHER)
    if manifest["format"] == 1:
        return _migrated(path, integers)
    _require(path, manifest["needs"])
    return Folder.at(path, integers, manifest["crops"])


def warn_of_migration(path: Path) -> None:
    warnings.warn(
        f"{path} was trained with Keepsight 0.3.0 or earlier. Its judge and policy were fitted to rules "
        "that are gone, and give way to the shipped verifier and policy.",
        stacklevel=1,
    )


def _migrated(path: Path, integers: bool) -> Folder:
    """Format 1 has a pair of graphs for each size of crop, and may lack the quantised ones."""
    _require(path, [FEATURES, "memoriser.onnx"])
    warn_of_migration(path)
    quantised = integers and (path / QUANTISED).is_file()
    graphs = {160: Graphs(path / (QUANTISED if quantised else MATCHER), path / "memoriser.onnx")}
    if integers and (path / "matcher-narrow.onnx").is_file():
        graphs[96] = Graphs(path / "matcher-narrow.onnx", path / "memoriser-narrow.onnx")
    return Folder(path / FEATURES, graphs, SHIPPED)


def _require(path: Path, names: list[str]) -> None:
    if missing := [name for name in names if not (path / name).is_file()]:
        raise KeepsightError(f"{path} lacks {', '.join(missing)}, which its {MATCHER} needs.")
