"""Runs trackers over a data set into a folder of results, doing only what is missing or stale."""

import os
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

import keepsight
from keepsight.core.errors import KeepsightError
from keepsight.core.parallel import Failure, raise_failures, run_all
from keepsight.core.tracking import Tracker
from keepsight.datasets import Sequence
from keepsight.evaluation.protocols import Start, starts
from keepsight.evaluation.results import Results
from keepsight.evaluation.running import Run, run_starts
from keepsight.evaluation.scoring import SequenceScore
from keepsight.evaluation.trackers import make_tracker, split_label


class Job(NamedTuple):
    label: str
    spec: str
    fingerprint: str
    sequence: Sequence
    start: Start
    directory: str  # what relative paths in `spec` start from

    @property
    def name(self) -> str:
        return f"{self.label} on {self.sequence.name} {self.start.variant}".rstrip()


class Experiment:
    """`trackers` are as on the command line: `[LABEL=]SPEC`."""

    def __init__(
        self,
        trackers: Iterable[str],
        sequences: list[Sequence],
        folder: Path,
        protocol: str = "ope",
        force: bool = False,
    ) -> None:
        self.results: dict[str, Results] = {}
        every: list[Job] = []
        for label, spec in dict.fromkeys(map(split_label, trackers)):
            if label.casefold() in map(str.casefold, self.results):
                raise KeepsightError(f"Two trackers would share the folder {label!r}. Name them: NAME={spec}")
            self.results[label] = Results(folder / label)
            fingerprint = make_tracker(spec).fingerprint()
            every += [
                Job(label, spec, fingerprint, sequence, start, str(Path.cwd()))
                for sequence in sequences
                for start in dict.fromkeys(starts(sequence, protocol))
            ]
        self._version = keepsight.__version__
        self.total = len(every)
        self.pending = [job for job in every if force or not self._is_current(job)]

    def run(
        self,
        jobs: int = 1,
        scheduler: str | None = None,
        on_done: Callable[[str, Failure | None], Any] | None = None,
    ) -> None:
        """Save each run as it ends. If some fail, the others still run, and one error follows."""
        failures = {}
        for results in self.results.values():
            results.folder.mkdir(parents=True, exist_ok=True)
        batches = _batches(self.pending)
        with closing(run_all(_run, batches, jobs, scheduler)) as outcomes:
            for index, outcome in outcomes:
                for place, job in enumerate(batches[index]):
                    if isinstance(outcome, Failure):
                        failures[job.name] = outcome
                    else:
                        self.results[job.label].save(
                            job.sequence, job.start, outcome[place], self._stamp(job)
                        )
                    if on_done:
                        on_done(job.name, failures.get(job.name))
        raise_failures(failures, self.total)

    def _is_current(self, job: Job) -> bool:
        return self.results[job.label].is_current(job.sequence, job.start, self._stamp(job))

    def _stamp(self, job: Job) -> dict[str, Any]:
        sequence = job.sequence
        return {
            "tracker": job.fingerprint,
            "keepsight": self._version,
            "start": [job.start.frame, *sequence.truth[job.start.frame].tolist()],
            "footage": [sequence.offset, len(sequence.truth), sequence.origin, _last_change(sequence.source)],
        }


def evaluate(
    trackers: Iterable[str], sequences: list[Sequence], folder: Path, protocol: str = "ope", jobs: int = 1
) -> dict[str, list[SequenceScore]]:
    """What `keepsight eval` does, for scripts: bring the results up to date, and score them."""
    experiment = Experiment(trackers, sequences, Path(folder), protocol)
    experiment.run(jobs)
    return {label: results.score(sequences, protocol) for label, results in experiment.results.items()}


def _last_change(source: Path) -> int | None:
    if not source.exists():
        return None
    files = list(os.scandir(source)) if source.is_dir() else []
    return max(
        (file.stat().st_mtime_ns for file in files if not file.name.startswith(".")),
        default=source.stat().st_mtime_ns,
    )


def _batches(jobs: list[Job]) -> list[list[Job]]:
    """A sequence's four `starts` stay together, to share its frames. Other runs are long enough alone."""
    batches: dict[Any, list[Job]] = {}
    for job in jobs:
        key = job.label, job.sequence, None if job.start.protocol == "starts" else job.start
        batches.setdefault(key, []).append(job)
    # Longest first, so that no worker is left with a long one at the end.
    return sorted(
        batches.values(),
        key=lambda batch: -sum(len(job.start.frames(len(job.sequence.truth))) for job in batch),
    )


def _run(batch: list[Job]) -> list[Run]:
    job = batch[0]
    with suppress(OSError):  # A worker on another machine may not have it.
        os.chdir(job.directory)

    def make() -> Any:
        tracker = make_tracker(job.spec)
        if isinstance(tracker, Tracker) and tracker.fingerprint() != job.fingerprint:
            raise KeepsightError("Its weights changed during the run, or differ on the worker.")
        return tracker

    return run_starts(make, job.sequence, [one.start for one in batch])
