"""What `track` returns."""

import os
from collections.abc import Generator, Mapping
from typing import Self

from keepsight.core.errors import KeepsightError
from keepsight.core.tracking import Tracker
from keepsight.formats.drafts import FileName
from keepsight.formats.rows import Footage, Row, picture_names
from keepsight.pipeline.detection_pass import DetectionPass, Detections
from keepsight.pipeline.passes import Passes
from keepsight.pipeline.plan import Gap, Stretch
from keepsight.pipeline.progress import Progress
from keepsight.video.file import VideoFile
from keepsight.video.source import Source


class Run:
    """An iterator of rows, by frame and then id. Nothing is tracked until they are asked for.

    A run that ends early first gives every row that it has, then raises `EndedEarlyError`. The rows are
    not kept, so a second loop over a run that has ended is an error.
    """

    def __init__(
        self,
        source: Source,
        plan: list[Stretch] | Detections,
        labels: dict[int, str],
        tracker: Tracker,
        threads: int,
        table: FileName | None = None,
        independent: bool = False,
    ) -> None:
        self._prepare(source, threads)
        #: The file that the keyframes or detections came from, which no output may replace.
        self.table = table
        self.has_masks = tracker.engine.gives_masks
        #: Whether its objects come from a detector, and so are not known beforehand.
        self.detected = isinstance(plan, Detections)
        # The passes hold no reference to the run, so dropping it releases a camera at once.
        work = labels, tracker, threads, self.progress, independent
        passes = (
            DetectionPass(source, plan, *work)
            if isinstance(plan, Detections)
            else Passes(source, plan, *work)
        )
        self.footage = footage_of(source, labels, any(isinstance(one, Gap) and one.absent for one in plan))
        self.progress.total = passes.expected_total()
        self.single_pass = passes.single_pass
        self._rows = passes.rows()

    @classmethod
    def of_rows(cls, source: Source, footage: Footage, rows: Generator[Row], has_masks: bool) -> Self:
        """Rows that are tracked already, in the form that `save` takes."""
        run = cls.__new__(cls)
        run._prepare(source, 1)
        run.footage, run._rows, run.has_masks = footage, rows, has_masks
        run.table, run.detected, run.single_pass = None, False, False
        return run

    def _prepare(self, source: Source, threads: int) -> None:
        self.source, self.threads, self.progress = source, threads, Progress()
        #: Rows given so far, and how many of them were lost or absent.
        self.row_count = self.lost_count = self.absent_count = 0
        self._ended = False
        self._process = os.getpid()

    def stop(self) -> None:
        """End the run at the next frame, keeping its rows."""
        self.progress.stop()

    def close(self) -> None:
        """Release the source now, and give no more rows."""
        self._ended = True
        self._rows.close()

    def __iter__(self) -> Self:
        if self._ended:
            raise KeepsightError(
                "This run has ended, and gives its rows only once. "
                "Keep them with rows = list(keepsight.track(...)), or call track again."
            )
        return self

    def __next__(self) -> Row:
        if self.row_count and self._process != os.getpid():
            # Its decoder's threads, and its place in the file, belong to the parent.
            raise KeepsightError("This run began before a fork. Call track again in this process.")
        self._process = os.getpid()
        try:
            row = next(self._rows)
        except BaseException:
            self._ended = True
            raise
        self.row_count += 1
        self.lost_count += row.lost and not row.absent
        self.absent_count += row.absent
        return row


def footage_of(source: Source, labels: Mapping[int, str], absences: bool) -> Footage:
    footage = Footage(source.width, source.height, labels, source.count, absences)
    if isinstance(source, VideoFile):
        return footage._replace(
            fps=source.stated_fps, pixel_shape=source.pixel_shape, path=source.path.absolute()
        )
    return footage._replace(fps=source.fps, pixel_shape=source.pixel_shape, names=picture_names(source))
