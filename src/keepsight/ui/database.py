"""An SQLite file that one process has to itself."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from keepsight.core.errors import KeepsightError

#: 0.3.0 wrote format 1, which was `work.json` and a file of rows for each stretch.
FORMAT = 2


class BusyError(KeepsightError):
    """Another process has the file."""

    def __init__(self, path: Path) -> None:
        super().__init__("This video is open in another Keepsight. Use that one's page, or stop it first.")
        self.folder = path.parent


class Database:
    """What is written outlasts the process. If `durable`, it outlasts a power cut too."""

    def __init__(self, path: Path, schema: str, durable: bool) -> None:
        self._path, self._lock = path, threading.Lock()
        try:
            self._connection = connection = sqlite3.connect(path, timeout=0, check_same_thread=False)
            try:
                # The system drops this lock with the process, however that ends.
                connection.executescript(
                    "pragma locking_mode = exclusive; pragma auto_vacuum = full; pragma journal_mode = wal;"
                    f"pragma synchronous = {'full' if durable else 'normal'};"
                )
                if connection.execute("pragma user_version").fetchone()[0] > FORMAT:
                    raise KeepsightError(f"{path} was saved by a newer Keepsight. Upgrade to open it.")
                connection.executescript(f"begin exclusive; {schema} pragma user_version = {FORMAT}; commit;")
            except BaseException:
                connection.close()
                raise
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise BusyError(path) from None
            raise KeepsightError(
                f"Cannot read the saved work in {path}: {error}. Move it to start afresh."
            ) from None

    def read(self, query: str, values: Sequence[Any] = ()) -> list[Any]:
        with self.writing() as connection:
            return connection.execute(query, values).fetchall()

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All of it, or none."""
        try:
            with self._lock, self._connection:
                yield self._connection
        except sqlite3.Error as error:
            raise OSError(f"Cannot save to {self._path}: {error}.") from error

    def close(self) -> None:
        with self._lock:
            self._connection.close()
