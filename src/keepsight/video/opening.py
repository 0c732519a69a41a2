"""Choose the reader for what a user named."""

import os
import re
from numbers import Real
from pathlib import Path

from keepsight.core.errors import KeepsightError
from keepsight.video.file import VideoFile
from keepsight.video.folder import ImageFolder
from keepsight.video.images import is_tiff
from keepsight.video.live import LiveSource
from keepsight.video.source import DEFAULT_FPS, Source

SourceName = str | int | os.PathLike[str]

# Each decoding thread holds frames of its own, and four keep a 1080p run under 400 MB.
_MOST_THREADS = 4


def open_source(path: SourceName | Source, fps: float | None = None, *, threads: int = 1) -> Source:
    """Open a video file, a folder of images, a TIFF stack, a camera (by its index) or a stream (by its URL).

    `fps` gives times to images (by default 30 a second) and to raw streams (by default what they state).
    `threads` is how many cores the video decoder may use.
    """
    if isinstance(path, Source):
        return path
    if fps is not None and not (isinstance(fps, Real) and 0.001 <= fps <= 1e6):
        raise KeepsightError(f"fps must be a number from 0.001 to 1,000,000, not {fps!r}.")
    if isinstance(path, bool) or not isinstance(path, str | int | os.PathLike):
        raise KeepsightError(
            "The source must be a path, a camera index or a URL, not a "
            f"{type(path).__name__}. For frames in memory, use create() or MultiTracker."
        )
    name = str(path) if isinstance(path, int) else os.fspath(path)
    url = re.match(r"[A-Za-z][A-Za-z0-9+]+://", name)
    if url or (name.isdecimal() and (isinstance(path, int) or not Path(name).exists())):
        return LiveSource(name, fps)
    if name and (Path(name).is_dir() or (Path(name).is_file() and is_tiff(Path(name)))):
        return ImageFolder(Path(name), fps or DEFAULT_FPS)
    if Path(name).is_file():
        # A spare thread, as FFmpeg itself takes, works while another waits for the frame before.
        return VideoFile(Path(name), min(threads + 1, _MOST_THREADS) if threads > 1 else 1, fps)
    raise KeepsightError(f"There is no video file or folder of images at {name!r}.")
