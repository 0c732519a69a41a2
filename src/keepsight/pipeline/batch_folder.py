"""The folder that `batch` writes to, which remembers the video that each track belongs to."""

import json
import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, count
from pathlib import Path
from typing import Any

from keepsight.core.atomic import write_atomic
from keepsight.core.errors import KeepsightError
from keepsight.formats.drafts import new_partial

SUFFIXES = {"csv": ".csv", "jsonl": ".jsonl", "otb": ".txt", "mot": ".txt", "cvat": ".xml"}
SUFFIXES |= {"coco": ".json", "mlt": ".mlt"}


class BatchFolder:
    """A name alone cannot say whose track a file is: another list may have had a video of that name."""

    def __init__(self, path: Path, sources: Sequence[Path], format: str) -> None:
        self.path, self._format = path, format
        self.names = _names(sources)
        self._planned = set(map(_folded, self.names.values()))

    def usual_file(self, source: Path) -> Path:
        return self._file(self.names[source])

    def has_track(self, source: Path) -> bool:
        usual = self.usual_file(source)
        # A file with no record is taken at its name.
        if usual.exists() and not self._record(usual):
            return True
        mine = self._describe(source)
        return any((where, mine["size"], self._format) in self._finished for where in mine["paths"])

    def save(self, source: Path, content: bytes, *, whole: bool) -> Path:
        """Write a track, and never over another video's. One that is not `whole` goes to a partial file."""
        mine, usual = self._describe(source), self.names[source]
        longer = usual if usual.startswith(f"{source.parent.name}_") else f"{source.parent.name}_{usual}"
        others = chain([longer], (f"{longer}-{number}" for number in count(2)))
        for name in chain([usual], (name for name in others if _folded(name) not in self._planned)):
            file = self._file(name)
            if not (record := self._record(file)) or set(record["paths"]) & set(mine["paths"]):
                break
        if not whole:
            file, mine = new_partial(file), mine | {"paths": []}
        write_atomic(self._record_file(file), json.dumps(mine).encode())
        write_atomic(file, content)
        return file

    @cached_property
    def _finished(self) -> set[tuple[str, int, str]]:
        records = filter(None, map(self._record, self.path.glob("*")))
        return {(where, one["size"], one["format"]) for one in records for where in one["paths"]}

    def _describe(self, source: Path) -> dict[str, Any]:
        real, folder = source.resolve(), self.path.resolve()
        # The relative path still holds when the videos and their tracks move together.
        paths = [str(real), *([os.path.relpath(real, folder)] if real.drive == folder.drive else [])]
        size = sum(1 for _ in real.glob("[!.]*.*")) if real.is_dir() else real.stat().st_size
        return {"paths": paths, "size": size, "format": self._format}

    def _record(self, file: Path) -> dict[str, Any] | None:
        record = self._record_file(file)
        return json.loads(record.read_bytes()) if file.exists() and record.exists() else None

    def _record_file(self, file: Path) -> Path:
        return self.path / ".sources" / f"{_folded(file.name)}.source"

    def _file(self, name: str) -> Path:
        return self.path / (name + SUFFIXES[self._format])


def _folded(name: str) -> str:
    """Names that are equal in this form are one file on macOS or Windows."""
    return unicodedata.normalize("NFC", name).casefold()


def _names(sources: Sequence[Path]) -> dict[Path, str]:
    """Each source's stem, after as many of its folders as it takes to tell it from the others."""
    names = {source: source.name if source.is_dir() else source.stem for source in sources}
    stems = Counter(source.with_suffix("") for source in sources)
    for depth in range(1, max(len(source.parts) for source in sources) + 1):
        counts = Counter(map(_folded, names.values()))
        for source in [source for source, name in names.items() if counts[_folded(name)] > 1]:
            last = source.name if source.is_dir() or stems[source.with_suffix("")] > 1 else source.stem
            names[source] = "_".join((*source.parts[1:-1][-depth:], last))
    name, uses = Counter(map(_folded, names.values())).most_common(1)[0]
    if uses > 1:
        raise KeepsightError(f"Two videos would both be written as {name!r}. Rename one.")
    return names
