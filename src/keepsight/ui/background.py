"""Processes that give way to the page's own work."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

CONTEXT = multiprocessing.get_context("spawn")

# In such a process, its server's `Foreground.waiting`.
_waiting: Any = None


class Foreground:
    def __init__(self) -> None:
        #: The number of requests that someone is waiting for. Processes only read it, and take no lock.
        self.waiting, self._lock = CONTEXT.RawValue("i"), threading.Lock()

    @contextmanager
    def first(self) -> Iterator[None]:
        """The processes pause meanwhile. A low priority is not enough, since cores share caches."""
        with self._lock:
            self.waiting.value += 1
        try:
            yield
        finally:
            with self._lock:
                self.waiting.value -= 1


def set_apart(waiting: object, niceness: int) -> None:
    """The terminal's signals are for the server, and this process ends with it, even if that is killed."""
    global _waiting
    _waiting = waiting
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        os.setsid()
        os.nice(niceness)
        # Linux shares the cores among sessions first, so against a browser only the session's counts.
        with suppress(OSError):
            Path("/proc/self/autogroup").write_text(str(niceness))

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


def give_way() -> None:
    while _waiting is not None and _waiting.value:
        time.sleep(0.005)
