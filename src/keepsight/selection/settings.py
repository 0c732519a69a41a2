"""The settings of a pool of filters."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from keepsight.core.settings import setting
from keepsight.filters.settings import PLAIN, FilterSettings
from keepsight.models import weights

ONE_RATE = {"dynamic_rate": None}


@dataclass(frozen=True)
class PoolSettings(FilterSettings):
    learning_rate: float = setting(0.05, 0, 1)  # the accumulated filter's
    dynamic_rate: float | None = setting(0.01, 0, 1)  # the dynamic filters'; None: the same
    filters: int = setting(3, 2, 8)  # k

    @classmethod
    def papers(cls) -> dict[str, Any]:
        return super().papers() | ONE_RATE


def trained_settings(policy: Path) -> dict[str, Any]:
    """The settings that `policy` was trained with. What its manifest does not name was switched off."""
    manifest = weights.read_manifest(policy)
    signature = manifest.get("signature") or {}
    if signature.get("engine") != "PoolEngine":
        return {}  # for `check_fit` to refuse
    settings = PLAIN | ONE_RATE | manifest["settings"]
    # The digest finds shipped features under whatever name training knew them.
    for path in weights.FOLDER.glob("*features.onnx"):
        if weights.digest(path) == signature.get("features"):
            settings["weights"] = path.name
    return settings
