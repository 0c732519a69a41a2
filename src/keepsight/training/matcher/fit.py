"""The matcher's training loop.

The learning rate falls slowly, whatever the run's length, and then to zero in a cool-down. The state from
before the cool-down is kept, so a finished run can be made longer, and equals one that was that long from the
start.
"""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from keepsight.adaptive.geometry import CLOSE, NARROW, WIDE
from keepsight.core.atomic import write_atomic
from keepsight.core.errors import KeepsightError
from keepsight.training.checkpoints import check_recipe
from keepsight.training.clips import Clip
from keepsight.training.devices import mixed_precision
from keepsight.training.matcher.corpus import Corpus
from keepsight.training.matcher.losses import FIGURES, matcher_loss
from keepsight.training.matcher.network import MatcherNet
from keepsight.training.matcher.optimiser import Optimiser
from keepsight.training.matcher.samples import Batch, draw_batch
from keepsight.training.progress import progress_bar

LEVEL, COOLING = "matcher-level.safetensors", "matcher-cooling.safetensors"  # the two checkpoints
# Groups of five crops, and their size, in turn.
BATCHES = ((8, NARROW), (8, CLOSE)) * 3 + ((4, WIDE),)
WARM_UP = 50  # steps
SETTLING = 4000  # steps, from which the learning rates fall as a power of the step
COOL_DOWN = 0.15  # the last share of the steps
CHECKPOINT_EVERY = 250
LEVELS = 64  # of a 7-bit weight, on each side of zero


@dataclass(frozen=True)
class Schedule:
    steps: int
    seed: int = 0
    pace: float = 1.0  # scales every learning rate

    @property
    def level_steps(self) -> int:
        return int(self.steps * (1 - COOL_DOWN))

    def rate(self, step: int) -> float:
        """The share of the full learning rates, for a `step` from 1."""
        cooled = max(step - 1 - self.level_steps, 0) / (self.steps - self.level_steps)
        return self.pace * min(step / WARM_UP, (1 + step / SETTLING) ** -0.35) * (1 - cooled**0.7)


def fit_matcher(
    net: MatcherNet, corpus: Corpus, schedule: Schedule, folder: Path, device: torch.device
) -> None:
    """Train `net` in place, going on from the checkpoints in `folder`. It ends with 7-bit weights."""
    net.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser, history = Optimiser(net), []
    recipe = {"seed": schedule.seed, "pace": schedule.pace, **corpus.counts}
    done = _resume(net, optimiser, folder, recipe, schedule)
    with progress_bar("Matcher", schedule.steps, done) as advance:
        for step, drawn in _batches(corpus, schedule.seed, range(done + 1, schedule.steps + 1)):
            cooling, batch = step > schedule.level_steps, _on(device, drawn)
            net.zero_grad()
            with _rounded(net) if cooling else nullcontext():
                with mixed_precision(device):
                    loss, figures = matcher_loss(net, batch)
                loss.backward()
            optimiser.step(schedule.rate(step))
            history.append(figures)
            advance(1)
            if step % CHECKPOINT_EVERY == 0 or step in (schedule.level_steps, schedule.steps):
                notes = recipe | {"step": step, "steps": schedule.steps}
                _save(net, optimiser, folder / (COOLING if cooling else LEVEL), notes)
                advance(0, " ".join(f"{name} {value:.3f}" for name, value in _means(history).items()))
                history = []
    _round(net.cpu().eval())


@torch.no_grad()
def validate_matcher(net: MatcherNet, clips: Sequence[Clip]) -> dict[str, float]:
    """The loss's figures on a fixed draw of real crops."""
    corpus, device = Corpus(clips), net.centres.device
    batches = (draw_batch(corpus, (i,), *BATCHES[0], augment=False) for i in range(min(2 * len(clips), 40)))
    return _means([matcher_loss(net.eval(), _on(device, batch))[1] for batch in batches])


def _batches(corpus: Corpus, seed: int, steps: range) -> Iterator[tuple[int, Batch[Any]]]:
    """Each step's batch, drawn during the step before it."""

    def draw(step: int) -> tuple[int, Batch[Any]]:
        return step, draw_batch(corpus, (seed, step), *BATCHES[step % len(BATCHES)])

    with ThreadPoolExecutor(1, "keepsight-draw") as pool:
        yield from pool.map(draw, steps, buffersize=1)


def _on(device: torch.device, batch: Batch[Any]) -> Batch[Tensor]:
    return Batch(*(torch.from_numpy(array).to(device) for array in batch))


def _means(rows: list[Tensor]) -> dict[str, float]:
    return dict(zip(FIGURES, np.round(torch.stack(rows).mean(0).tolist(), 4).tolist(), strict=True))


def _quantised_kernels(net: MatcherNet) -> list[Tensor]:
    exact = net.head.enter[0].weight, net.head.out.weight
    return [
        value.data for value in net.parameters() if value.ndim == 4 and all(value is not one for one in exact)
    ]


def _round(net: MatcherNet) -> None:
    """As the quantiser will. Each row has its own step, so a gain that is folded in later changes nothing."""
    for kernel in _quantised_kernels(net):
        step = kernel.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-12) / LEVELS
        kernel.div_(step).round_().mul_(step)


@contextmanager
def _rounded(net: MatcherNet) -> Iterator[None]:
    """Gradients are taken at the rounded weights, and applied to the exact ones."""
    exact = [kernel.clone() for kernel in _quantised_kernels(net)]
    _round(net)
    yield
    for kernel, value in zip(_quantised_kernels(net), exact, strict=True):
        kernel.copy_(value)


def _save(net: MatcherNet, optimiser: Optimiser, path: Path, notes: dict[str, Any]) -> None:
    tensors = {
        name: value.cpu().contiguous() for name, value in (net.state_dict() | optimiser.tensors()).items()
    }
    write_atomic(path, save(tensors, {"notes": json.dumps(notes)}))


def _resume(
    net: MatcherNet, optimiser: Optimiser, folder: Path, recipe: dict[str, Any], schedule: Schedule
) -> int:
    """Load the latest checkpoint that lies on this run's way, and give its step."""
    for path in filter(Path.exists, (folder / COOLING, folder / LEVEL)):
        with safe_open(path, "pt") as file:
            notes = json.loads(file.metadata()["notes"])
        check_recipe(path, notes, recipe)
        if path.name == COOLING and notes["steps"] != schedule.steps:
            continue
        if path.name == LEVEL and notes["step"] > schedule.level_steps:
            raise KeepsightError(
                f"{path} is from a longer run, of {notes['steps']} steps. "
                "A run can be made longer but not shorter: raise --steps, or choose another output folder."
            )
        tensors = load_file(path)
        net.load_state_dict({name: tensors.pop(name) for name in net.state_dict()})
        optimiser.restore(tensors)
        return notes["step"]
    return 0
