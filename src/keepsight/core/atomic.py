"""Files that are either whole or as they were, which is what lets an interrupted run resume."""

import shutil
import tempfile
from collections.abc import Buffer, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A temporary path of the same name. What is written there replaces `path` if the block succeeds."""
    if path.exists() and not path.is_file():
        # A pipe or a device is written to, never replaced.
        yield path
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    # Beside the target, since a rename is atomic only within one file system.
    with tempfile.TemporaryDirectory(prefix=".keepsight-", dir=target.parent) as folder:
        draft = Path(folder, path.name)
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def write_atomic(path: Path, content: Buffer) -> None:
    with atomic_path(path) as draft:
        draft.write_bytes(content)
