"""The one video that is open, and the opening of another."""

import re
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from keepsight.core.errors import KeepsightError
from keepsight.ui.edits import ConflictError
from keepsight.ui.folders import work_folder
from keepsight.ui.session import Session
from keepsight.ui.worker import Setup
from keepsight.video import open_source
from keepsight.video.decoding import open_file
from keepsight.video.images import is_tiff
from keepsight.video.source import Recording

#: In a work folder while its video is open, so that a second command can send the user to the first.
ADDRESS_FILE = "address.txt"
# These name other files, which the user did not choose.
_LISTS = {"hls", "dash", "concat", "imf", "webm_dash_manifest"}


class Desk:
    def __init__(self, root: Path, setup: Setup, tracker: str | None = None) -> None:
        self._root, self._setup, self._tracker = root, setup, tracker
        self._lock, self._exit = threading.Lock(), ExitStack()
        self.session: Session | None = None
        self.address = ""

    def open(self, name: str | Path, copy: ExitStack | None = None) -> Session:
        """If it fails, the video that was open stays so. `copy` removes the file when it is closed."""
        source = open_source(name, self._setup.fps, threads=self._setup.threads)
        if not isinstance(source, Recording):
            raise KeepsightError(f"{source.name} cannot be rewound. The page needs a file or a folder.")
        with self._lock:
            if self.session and self.session.folder == work_folder(self._root, source):
                return self.session
            session, stack = Session(source, self._root, self._setup, self._tracker, bool(copy)), ExitStack()
            stack.push(copy.pop_all() if copy else ExitStack())
            stack.enter_context(closing(session))
            stack.callback((session.folder / ADDRESS_FILE).unlink, missing_ok=True)
            self.session, earlier, self._exit = session, self._exit, stack
            earlier.close()
            (session.folder / ADDRESS_FILE).write_text(self.address, "utf-8")
            return session

    @contextmanager
    def receiving(self, name: str, size: int) -> Iterator[tuple[Path, ExitStack]]:
        """A place for a browser's copy of a file, and the means to remove it, for `open_copy`."""
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="keepsight-")))
            if size > 0.9 * shutil.disk_usage(folder).free:
                raise KeepsightError(
                    f"There is no room for a copy of {name}. Run `keepsight ui` with its path instead."
                )
            stem, suffix = Path(re.sub(r'[\x00-\x1f/\\:*?"<>|%]', "_", name)).stem, Path(name).suffix
            yield folder / f"{stem[:50].strip('. ') or 'video'}{suffix * suffix[1:].isalnum():.9}", stack

    def open_copy(self, path: Path, copy: ExitStack) -> None:
        try:
            if not is_tiff(path):
                with open_file(path) as container:
                    if container.format.name in _LISTS:
                        raise KeepsightError(
                            f"{path} only lists other files. Run `keepsight ui` with its path."
                        )
            self.open(path, copy)
        except KeepsightError as error:
            raise KeepsightError(str(error).replace(str(path), path.name)) from None

    def current(self, key: str) -> Session:
        if (session := self.session) and session.key == key:
            return session
        raise ConflictError("Another video has been opened.")

    def close(self) -> None:
        with self._lock, suppress(OSError):
            self.session = None
            self._exit.close()
