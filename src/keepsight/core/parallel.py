"""Spreads independent jobs over this machine's cores (joblib) or over a cluster (Dask)."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor
from functools import partial
from typing import Any, NamedTuple

from keepsight.core.errors import EndedEarlyError, KeepsightError, needs_extra

CONNECT_SECONDS = 10
WAIT_FOR_WORKER_SECONDS = 120
CRASHED = "Its process crashed, or was killed for its memory."


class Failure(NamedTuple):
    """Stands in for the result of a job that raised. It is text, since not every exception pickles."""

    message: str
    bad_input: bool = False


# A job's position in the list, and its result or Failure.
type Outcomes = Generator[tuple[int, Any]]


def run_all(
    function: Callable[[Any], Any], items: Sequence[Any], jobs: int = 1, scheduler: str | None = None
) -> Outcomes:
    """Call `function` on each item, in roughly that order, and yield outcomes as they come."""
    if jobs < 1 and jobs != -1:
        raise KeepsightError(f"jobs must be 1 or more, or -1 for one a core, not {jobs}.")
    if scheduler is not None and jobs != 1:
        raise KeepsightError("Give --jobs or --scheduler, not both: a cluster's size is set by its workers.")
    if scheduler is not None and items:
        return _on_cluster(function, items, scheduler)
    if jobs == 1 or len(items) < 2:
        return (_attempt(function, index, item) for index, item in enumerate(items))
    return _on_cores(function, items, jobs)


def raise_failures(failures: dict[str, Failure], total: int) -> None:
    """One error for all the jobs that failed, by name."""
    if failures:
        name, first = next(iter(failures.items()))
        kind = KeepsightError if all(one.bad_input for one in failures.values()) else EndedEarlyError
        raise kind(f"{len(failures)} of {total} runs failed; the rest are saved. {name}: {first.message}")


def _attempt(function: Callable[[Any], Any], index: int, item: Any) -> tuple[int, Any]:
    try:
        return index, function(item)
    except KeepsightError as error:
        return index, Failure(str(error), bad_input=not isinstance(error, EndedEarlyError))
    except (Exception, SystemExit) as error:
        return index, Failure(" ".join(f"{type(error).__name__}: {error}".split()))


def _on_cores(function: Callable[[Any], Any], items: Sequence[Any], jobs: int) -> Outcomes:
    import warnings

    from joblib import Parallel, delayed, effective_n_jobs, parallel_config

    # An interruption is ours to report.
    warnings.filterwarnings("ignore", ".*tasks.*adjusting the input task iterator", module="joblib")
    workers = max(min(effective_n_jobs(jobs), len(items)), 2)
    waiting, suspects = dict(enumerate(items)), 0
    while waiting:
        # A crash takes the whole pool with it. Then the jobs that it may have held run singly, to find which.
        batch = list(waiting)[: 1 if suspects else None]
        with parallel_config("loky", inner_max_num_threads=1):
            pool = Parallel(workers, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        try:
            for index, result in pool(delayed(_attempt)(function, i, items[i]) for i in batch):
                del waiting[index]
                yield index, result
            suspects = max(suspects - 1, 0)
        except BrokenExecutor:
            suspects = 2 * workers if len(batch) > 1 else 0
            if len(batch) == 1:
                del waiting[batch[0]]
                yield batch[0], Failure(CRASHED)


def _on_cluster(function: Callable[[Any], Any], items: Sequence[Any], address: str) -> Outcomes:
    """Results come back to this process, so a worker that dies loses nothing: Dask runs its job again."""
    with needs_extra("cluster"):
        from distributed import Client, as_completed
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise KeepsightError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WAIT_FOR_WORKER_SECONDS)
        except TimeoutError:
            raise KeepsightError(f"The scheduler has no worker. Start one: dask worker {address}") from None
        # Wrapped, or Dask would look inside the item for tasks of its own.
        futures = {
            client.submit(partial(_attempt, function, index, item), pure=False, priority=-index): index
            for index, item in enumerate(items)
        }
        for future in as_completed(futures, loop=client.loop):
            index = futures.pop(future)
            try:
                outcome = future.result()
            except Exception as error:
                outcome = index, Failure(f"The cluster could not run it: {error}")
            yield outcome
