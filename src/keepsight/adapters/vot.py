"""Keepsight for the VOT toolkit: a TraX server when run as a module, and a class for its `python` protocol.

The tracker is the one named by the variable KEEPSIGHT_TRACKER, as on the command line.
"""

import os
from pathlib import Path
from typing import Any

import numpy as np

from keepsight.box import Box
from keepsight.errors import KeepsightError
from keepsight.presets import from_spec
from keepsight.video.folder import read_image

Status = tuple[tuple[float, ...], dict[str, float]]


class KeepsightTracker:
    """The toolkit chooses what to pass by counting parameters, so the methods have no optional ones."""

    def __init__(self, tracker: str | None = None) -> None:
        self._tracker = from_spec(tracker or os.environ.get("KEEPSIGHT_TRACKER", "default"))

    def init(self, path: str, target: tuple[Any, dict[str, Any]]) -> Status:
        box = _enclosing_box(target[0])
        self._tracker.init(read_image(Path(path)), box)
        return tuple(box), {"confidence": 1.0}

    def update(self, path: str) -> Status:
        estimate = self._tracker.update(read_image(Path(path)))
        return tuple(map(float, estimate.box)), {"confidence": float(estimate.confidence)}


def _enclosing_box(region: Any) -> Box:
    """Of a rectangle, a list of points, or a mask as an array."""
    if isinstance(region, np.ndarray):
        points = np.argwhere(region.reshape(region.shape[:2]))[:, ::-1]
        if not len(points):
            raise KeepsightError("The first mask is empty.")
        return Box(*map(float, (*points.min(0), *(np.ptp(points, axis=0) + 1))))
    if isinstance(region, list):
        return Box(*map(float, (*np.min(region, axis=0), *np.ptp(region, axis=0))))
    return Box(*map(float, region))


def serve() -> None:
    """Answer TraX requests until told to quit. Needs the vot-trax package."""
    import trax

    tracker = KeepsightTracker()
    with trax.Server([trax.Region.RECTANGLE], [trax.Image.PATH], tracker_name="Keepsight") as server:
        while (request := server.wait()).type != trax.TraxStatus.QUIT:
            path = request.image["color"].path()
            if request.type == trax.TraxStatus.INITIALIZE:
                box, properties = tracker.init(path, (request.objects[0][0].bounds(), {}))
            else:
                box, properties = tracker.update(path)
            server.status([(trax.Rectangle.create(*box), properties)])


if __name__ == "__main__":
    serve()
