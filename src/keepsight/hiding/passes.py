"""Read the video once, in either direction, for all the jobs that need it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from operator import methodcaller
from typing import Protocol

import numpy as np
from scipy.ndimage import binary_closing

from keepsight.hiding.tracks import Flags, runs
from keepsight.pipeline.progress import Progress
from keepsight.video.ahead import read_ahead
from keepsight.video.source import Picture, Pictures, Recording

FORWARD, BACKWARD = 1, -1
# Seeking over a shorter hole costs more than decoding it.
_LEAST_SEEK = 61


class Job(Protocol):
    #: It wants frame `start + i` where `wanted[i]` holds.
    start: int
    wanted: Flags

    def see(self, picture: Picture) -> None: ...


def wanted_frames(jobs: Sequence[Job]) -> Flags:
    wanted = np.zeros(max((job.start + len(job.wanted) for job in jobs), default=0), bool)
    for job in jobs:
        wanted[job.start : job.start + len(job.wanted)] |= job.wanted
    return wanted


def run_pass(
    source: Recording, jobs: Sequence[Job], direction: int, threads: int, progress: Progress
) -> None:
    """Show each job the pictures that it wants. Jobs run side by side, so they must share nothing."""
    wanted = wanted_frames(jobs)
    if not wanted.any():
        return
    spans = runs(wanted | binary_closing(wanted, np.ones(_LEAST_SEEK)))
    progress.total = progress.done + sum(map(len, spans))
    pictures = _pictures(source, spans, direction)
    with (
        closing(read_ahead(pictures) if threads > 1 else pictures) as pictures,
        ThreadPoolExecutor(threads, "keepsight-hide") as pool,
    ):
        for picture in pictures:
            due = [job for job in jobs if _wants(job, picture.index)]
            side_by_side = threads > 1 and len(due) > 1
            list((pool.map if side_by_side else map)(methodcaller("see", picture), due))
            progress.report(picture)


def _wants(job: Job, frame: int) -> bool:
    return 0 <= frame - job.start < len(job.wanted) and job.wanted[frame - job.start]


def _pictures(source: Recording, spans: list[range], direction: int) -> Pictures:
    read = source.frames if direction == FORWARD else source.frames_backward
    for span in spans[::direction]:
        yield from read(span.start, span.stop)
