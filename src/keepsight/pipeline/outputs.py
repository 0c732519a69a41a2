"""Checks on output paths, made before any work is done."""

import os
from itertools import combinations
from pathlib import Path

from keepsight.core.errors import KeepsightError
from keepsight.formats.drafts import FileName, is_stream
from keepsight.video.folder import ImageFolder
from keepsight.video.source import Recording, Source


def check_outputs(source: Source, *outputs: FileName | None, table: FileName | None = None) -> None:
    """Refuse an output that is the source, the input `table` or another output, or that has no folder."""
    paths = [Path(output) for output in outputs if output is not None]
    inputs = [Path(table)] if table is not None else []
    if isinstance(source, Recording):
        inputs += source.paths if isinstance(source, ImageFolder) else [source.path]
    for path in paths:
        if path.is_dir():
            raise KeepsightError(f"Cannot write {path}: it is a folder.")
        if not path.parent.is_dir():
            raise KeepsightError(f"Cannot write {path}: there is no folder {path.parent}.")
        # A file is replaced by one that is written beside it.
        folder_is_open = is_stream(path) or os.access(path.resolve().parent, os.W_OK)
        if not folder_is_open or (path.exists() and not os.access(path, os.W_OK)):
            raise KeepsightError(f"Cannot write {path}: permission denied.")
        if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
            raise KeepsightError(f"The output {path} is also an input. Choose another name.")
    for first, second in combinations(paths, 2):
        if first.resolve() == second.resolve():
            raise KeepsightError(f"{first} is named as two outputs. Choose another name for one.")
