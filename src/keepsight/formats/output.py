"""A text file that stays whole when the disk fills."""

import os
import sys
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO


class Output:
    """Writes UTF-8 to `path`, or to standard output if it is None. Each piece is on disk when written."""

    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        self._path = path
        stdout = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer) if path is None else None
        self._file: BinaryIO = stdout or Path(path or "").open("wb", buffering=0)  # noqa: SIM115
        # Where the last two pieces ended, each with the text that would finish the file there.
        self._marks = deque([(0, "")], maxlen=2)
        self._failed = False

    def write(self, text: str, ending: str = "") -> None:
        """Add a piece. If a later one fails, the file is cut back to a whole piece and its `ending`."""
        if self._failed:
            return
        content = text.encode()
        try:
            self._write_all(content)
        except OSError as error:
            self._failed = True
            if self._path is not None:
                self._cut_back()
            raise OSError(error.errno, error.strerror, str(self._path or "standard output")) from error
        self._marks.append((self._marks[-1][0] + len(content), ending))

    def close(self) -> None:
        if self._path is not None:
            self._file.close()

    def _write_all(self, content: bytes) -> None:
        while content:
            content = content[self._file.write(content) or 0 :]

    def _cut_back(self) -> None:
        # An ending needs room, so it takes the place of the last whole piece.
        size, ending = self._marks[0] if self._marks[-1][1] else self._marks[-1]
        with suppress(OSError):
            self._file.truncate(size)
            self._file.seek(size)
            self._write_all(ending.encode())
