"""How far a run has come, and the means to watch or stop it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from keepsight.core.errors import EndedEarlyError
from keepsight.formats.rows import Row
from keepsight.video.source import Picture


@dataclass
class Progress:
    #: Pictures finished, over all passes, and about how many there will be.
    done: int = 0
    total: int | None = None
    #: Each is called after every picture, with the rows that it completed.
    watchers: list[Callable[[Picture, Sequence[Row]], object]] = field(default_factory=list)
    stopping: bool = False
    #: The picture whose rows are being given, in the forward pass.
    picture: Picture | None = None

    def stop(self) -> None:
        """End the work at the next picture. Safe from another thread or a signal handler."""
        self.stopping = True

    def report(self, picture: Picture, rows: Sequence[Row] = ()) -> None:
        self.done += 1
        self.picture = None
        for watcher in self.watchers:
            watcher(picture, rows)
        if self.stopping:
            raise EndedEarlyError(f"Interrupted at frame {picture.index}.")
