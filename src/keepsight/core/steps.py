"""Work that pauses at each run of a network, so that the runs of many objects can be made as one batch."""

from collections import defaultdict
from collections.abc import Generator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from keepsight.core.frames import FloatArray

type Inputs = Sequence[NDArray[Any]]


class Batchable(Protocol):
    def __call__(self, *inputs: NDArray[Any]) -> list[FloatArray]: ...

    def each(self, rows: Sequence[Inputs]) -> list[list[FloatArray]]:
        """What a call on each row would give."""


class Call(NamedTuple):
    network: Batchable
    inputs: Inputs


#: It yields a call, is sent that call's outputs, and in the end returns a `T`.
type Steps[T] = Generator[Call, list[FloatArray], T]


def finish[T](steps: Steps[T]) -> T:
    try:
        network, inputs = next(steps)
        while True:
            network, inputs = steps.send(network(*inputs))
    except StopIteration as end:
        return end.value


def finish_together[K, T](work: Mapping[K, Steps[T]]) -> dict[K, T]:
    results: dict[K, T] = {}
    answers: dict[K, Any] = dict.fromkeys(work)
    waiting: defaultdict[Batchable, dict[K, Inputs]] = defaultdict(dict)
    while True:
        for key, answer in answers.items():
            try:
                network, inputs = work[key].send(answer)
                waiting[network][key] = inputs
            except StopIteration as end:
                results[key] = end.value
        if not waiting:
            return results
        # The fullest queue goes first, and the others may fill meanwhile.
        network = max(waiting, key=lambda one: len(waiting[one]))
        rows = waiting.pop(network)
        answers = dict(zip(rows, network.each(list(rows.values())), strict=True))
