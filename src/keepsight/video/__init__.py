"""Pictures in and out: video files, image folders, cameras and streams."""

from keepsight.video.opening import open_source
from keepsight.video.source import Picture, Source

__all__ = ["Picture", "Source", "open_source"]
