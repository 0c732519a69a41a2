"""Follow an object through a video from one box."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from keepsight.box import Box
    from keepsight.core.errors import EndedEarlyError, KeepsightError
    from keepsight.core.tracking import Estimate, Tracker
    from keepsight.pipeline import MultiTracker, track
    from keepsight.pipeline.detected import DetectionTracker
    from keepsight.presets import create

__all__ = [
    "Box",
    "DetectionTracker",
    "EndedEarlyError",
    "Estimate",
    "KeepsightError",
    "MultiTracker",
    "Tracker",
    "create",
    "track",
]

# Loaded on first use, so that `keepsight --help` does not wait for numba or the video decoder.
_HOMES = {
    "Box": "box",
    "EndedEarlyError": "core.errors",
    "Estimate": "core.tracking",
    "KeepsightError": "core.errors",
    "DetectionTracker": "pipeline.detected",
    "MultiTracker": "pipeline",
    "Tracker": "core.tracking",
    "create": "presets",
    "track": "pipeline",
}

# onnxruntime's own builds keep a device id and report to Microsoft, unless told otherwise before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("keepsight")
    if name not in _HOMES:
        raise AttributeError(f"module 'keepsight' has no attribute {name!r}")
    return getattr(import_module(f"keepsight.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
