"""What `track` returns."""

from collections.abc import Mapping
from typing import Self

from keepsight.core.tracking import Tracker
from keepsight.formats.rows import Footage, Row
from keepsight.pipeline.passes import Passes
from keepsight.pipeline.plan import Stretch
from keepsight.pipeline.progress import Progress
from keepsight.video.source import Source


class Run:
    """An iterator of rows, by frame and then id. Nothing is tracked until they are asked for.

    A run that ends early first gives every row that it has, then raises `EndedEarlyError`.
    """

    def __init__(
        self,
        source: Source,
        stretches: list[Stretch],
        labels: Mapping[int, str],
        tracker: Tracker,
        threads: int,
    ) -> None:
        self.source, self.threads = source, threads
        self.footage = Footage(source.width, source.height, labels, source.count)
        self.progress = Progress()
        #: Rows given so far, and how many of them were lost.
        self.row_count = self.lost_count = 0
        # The passes hold no reference to the run, so dropping it releases a camera at once.
        passes = Passes(source, stretches, labels, tracker, threads, self.progress)
        self.progress.total = passes.expected_total()
        self.single_pass = passes.single_pass
        self._rows = passes.rows()

    def stop(self) -> None:
        """End the run at the next frame, keeping its rows."""
        self.progress.stop()

    def close(self) -> None:
        """Release the source now, and give no more rows."""
        self._rows.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Row:
        row = next(self._rows)
        self.row_count += 1
        self.lost_count += row.lost
        return row
