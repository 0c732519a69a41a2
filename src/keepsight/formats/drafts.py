"""Outputs that a failed run never replaces, and that keep what it did write."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from keepsight.core.atomic import atomic_path
from keepsight.core.errors import KeepsightError

type FileName = str | os.PathLike[str]

# File systems allow 255 bytes a name, and a character takes up to four.
_LONGEST_STEM = 220
# File browsers leave these in a folder that looks empty.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}
# While it is there, a second run finds the folder taken.
_CLAIM = ".keepsight-writing"


class Draft(Path):
    """A path that `safe_output` already looks after."""


def is_stream(path: Path) -> bool:
    """Whether `path` is a pipe, a device or an open descriptor, which are written to and never replaced."""
    return (path.exists() and not path.is_file()) or str(path.absolute().parent) in ("/dev", "/dev/fd")


def new_partial(path: Path) -> Path:
    """Create `NAME.partial.csv` beside `path`, or `NAME.partial-2.csv` if that is taken, and so on."""
    stem = os.fsencode(path.stem)[:_LONGEST_STEM].decode(errors="ignore")
    names = (f"{stem}.partial{f'-{number}' * (number > 1)}{path.suffix}" for number in count(1))
    return next(filter(_create, map(path.with_name, names)))


@contextmanager
def safe_output(path: FileName, *, growing: bool = False) -> Iterator[Draft]:
    """The file to write in place of `path`, which it replaces only if the block succeeds.

    After a failure, what was written stays in a partial file beside an earlier `path`, and a note on the
    error names it. With no earlier file it stays at `path`. A `growing` file is at `path` from the start
    where that is free, so that it can be followed, and is there even after the process is killed.
    """
    if isinstance(path, Draft) or is_stream(Path(path)):
        yield Draft(path)
        return
    target = Path(path).resolve() if Path(path).is_symlink() else Path(path)
    draft = target if growing and _create(target) else new_partial(target)
    with suppress(OSError):
        # The draft of a private file is private too.
        shutil.copymode(target, draft)
    try:
        with ExitStack() as stack:
            # Windows lets no other run replace a file that is open, and cannot rename one either.
            held = stack.enter_context(draft.open("rb")) if draft == target and os.name == "posix" else None
            try:
                yield Draft(draft)
            finally:
                if held and not os.fstat(held.fileno()).st_nlink:
                    # Another run has put its result there meanwhile.
                    draft = new_partial(target)
                    with draft.open("wb") as file:
                        shutil.copyfileobj(held, file)
        if draft != target:
            with atomic_path(target) as finished:
                draft.rename(finished)
    except BaseException as error:
        with suppress(OSError):
            _keep(draft, target, error)
        raise


def _keep(draft: Path, target: Path, error: BaseException) -> None:
    if not draft.stat().st_size:
        draft.unlink()
    elif draft != target and _create(target):
        draft.replace(target)
        if isinstance(error, OSError):
            error.add_note(f"What was written is in {target}.")
    elif draft != target:
        error.add_note(f"{target} is unchanged. What this run wrote is in {draft}.")


def _create(path: Path) -> bool:
    """Make an empty file, unless the name is taken. Of two runs that try at once, one succeeds."""
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


@contextmanager
def empty_folder(path: Path) -> Iterator[None]:
    """Make or take a folder for one run's files. One that holds anything is refused."""
    if path.exists() and not path.is_dir():
        raise KeepsightError(f"Cannot write into {path}: it is a file, not a folder.")
    made = [folder for folder in (path, *path.parents) if not folder.exists()]
    path.mkdir(parents=True, exist_ok=True)
    claim = path / _CLAIM
    if not set(os.listdir(path)) <= _LITTER or not _create(claim):  # noqa: PTH208
        raise KeepsightError(f"The folder {path} is not empty. Name a new one, or delete it first.")
    try:
        yield
    finally:
        claim.unlink(missing_ok=True)
        with suppress(OSError):
            for folder in made:
                folder.rmdir()
