"""From a source and boxes to rows, files and rendered video."""

from keepsight.pipeline.multi import MultiTracker
from keepsight.pipeline.request import track
from keepsight.pipeline.run import Run
from keepsight.pipeline.saving import save

__all__ = ["MultiTracker", "Run", "save", "track"]
