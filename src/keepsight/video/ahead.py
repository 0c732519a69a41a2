"""Decode on another thread while the caller works on the last picture."""

import threading
from contextlib import closing, suppress
from queue import Empty, Queue

from keepsight.video.source import Picture, Pictures

# The decoder's own threads hold more frames, and each one here costs 6 MB at 1080p.
_DEPTH = 4


def read_ahead(pictures: Pictures, *, painting: bool = False) -> Pictures:
    """The same pictures. That thread also makes each one's `frame`, or with `painting` its `canvas`."""
    queue: Queue[Picture | BaseException | None] = Queue(_DEPTH)
    abandoned = threading.Event()

    def read() -> None:
        try:
            with closing(pictures):
                for picture in pictures:
                    _ = picture.canvas if painting else picture.frame
                    queue.put(picture)
                    if abandoned.is_set():
                        return
            queue.put(None)
        except BaseException as error:
            queue.put(error)

    reader = threading.Thread(target=read, name="keepsight-decode", daemon=True)
    reader.start()
    try:
        while isinstance(item := queue.get(), Picture):
            yield item
        if item is not None:
            raise item
    finally:
        abandoned.set()
        with suppress(Empty):
            queue.get_nowait()
        # At the interpreter's exit, the thread can no longer run.
        with suppress(PythonFinalizationError):
            reader.join(1)
