"""One pass over a source, for objects that a detector's boxes start."""

from collections.abc import Generator, Mapping
from contextlib import closing
from typing import NamedTuple

from keepsight.box import Box
from keepsight.core.tracking import Tracker
from keepsight.formats.rows import Row
from keepsight.pipeline.progress import Progress
from keepsight.pipeline.sweep import Leg, pictures_for
from keepsight.video.source import Source


class Detections(NamedTuple):
    boxes: Mapping[int, list[Box]]  # by frame, for those in which the detector ran
    start: int
    end: int | None


class DetectionPass:
    """`labels` has the first object's, and gains each later object under the same one."""

    single_pass = True

    def __init__(
        self,
        source: Source,
        detections: Detections,
        labels: dict[int, str],
        tracker: Tracker,
        threads: int,
        progress: Progress,
        independent: bool,
    ) -> None:
        # SciPy's solver takes a third of a second to import, which other runs should not pay.
        from keepsight.pipeline.detected import DetectionTracker

        self._source, self._detections, self._labels = source, detections, labels
        self._threads, self._progress = threads, progress
        self._tracker = DetectionTracker(tracker, threads=threads, independent=independent)

    def expected_total(self) -> int | None:
        _, start, end = self._detections
        stops = [limit for limit in (end is not None and end + 1, self._source.expected_count) if limit]
        return max(min(stops) - start, 0) if stops else None

    def rows(self) -> Generator[Row]:
        boxes, start, end = self._detections
        whole = Leg(start, end, boxes[start][0])
        with closing(pictures_for(self._source, [whole], 1, self._threads)) as pictures:
            for picture in pictures:
                rows = []
                for id, one in self._tracker.update(picture.frame, boxes.get(picture.index)).items():
                    label = self._labels.setdefault(id, self._labels[1])
                    rows.append(
                        Row(picture.index, picture.time, id, *one.box, one.confidence, one.lost, label)
                    )
                yield from rows
                self._progress.report(picture, rows)
