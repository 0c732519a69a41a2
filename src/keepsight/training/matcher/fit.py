"""The matcher's training loop.

The learning rate falls slowly, whatever the run's length, and then to zero in a cool-down. The state from
before the cool-down is kept, so a finished run can be made longer, and equals one that was that long from the
start.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from keepsight.adaptive.geometry import NARROW
from keepsight.core.atomic import write_atomic
from keepsight.core.errors import KeepsightError
from keepsight.training.checkpoints import check_recipe
from keepsight.training.clips import Clip
from keepsight.training.matcher.corpus import Corpus
from keepsight.training.matcher.feeding import batches
from keepsight.training.matcher.learner import Learner, round_weights
from keepsight.training.matcher.losses import FIGURES, embedded, matcher_loss
from keepsight.training.matcher.network import MatcherNet
from keepsight.training.matcher.samples import Batch, draw_batch
from keepsight.training.progress import progress_bar

LEVEL, COOLING = "matcher-level.safetensors", "matcher-cooling.safetensors"  # the two checkpoints
WARM_UP = 50  # steps
SETTLING = 4000  # steps, from which the learning rates fall as a power of the step
COOL_DOWN = 0.15  # the last share of the steps
CHECKPOINT_EVERY = 250


@dataclass(frozen=True)
class Schedule:
    steps: int
    seed: int = 0
    pace: float = 1.0  # scales every learning rate
    batch: int = 40  # crops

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
    learner, history = Learner(net, device, 0, 5e-3), []
    recipe = {"seed": schedule.seed, "pace": schedule.pace, "batch": schedule.batch, **corpus.counts}
    done = _resume(learner, folder, recipe, schedule)
    steps = range(done + 1, schedule.steps + 1)
    with progress_bar("Matcher", schedule.steps, done) as advance:
        for step, batch in zip(steps, batches(corpus, schedule.seed, schedule.batch, 1.0, steps, device), strict=True):
            cooling = step > schedule.level_steps
            history.append(learner.step(batch, torch.zeros(1, device=device), schedule.rate(step), cooling))
            advance(1)
            if step % CHECKPOINT_EVERY == 0 or step in (schedule.level_steps, schedule.steps):
                notes = {"notes": json.dumps(recipe | {"step": step, "steps": schedule.steps})}
                write_atomic(folder / (COOLING if cooling else LEVEL), save(learner.tensors(), notes))
                advance(0, " ".join(f"{name} {value:.3f}" for name, value in _means(history).items()))
                history = []
    round_weights(net.cpu().eval())


@torch.no_grad()
def validate_matcher(net: MatcherNet, clips: Sequence[Clip]) -> dict[str, float]:
    """The loss's figures on a fixed draw of real crops."""
    corpus, device = Corpus(clips), net.centres.device
    figures = []
    for index in range(min(2 * len(clips), 40)):
        arrays = draw_batch(corpus, (index,), 8, NARROW, severity=0)
        batch = Batch(*(torch.from_numpy(array).to(device) for array in arrays))
        figures.append(matcher_loss(net.eval(), embedded(net, batch), batch)[1])
    return _means(figures)


def _means(rows: list[Tensor]) -> dict[str, float]:
    return dict(zip(FIGURES, np.round(torch.stack(rows).mean(0).tolist(), 4).tolist(), strict=True))


def _resume(learner: Learner, folder: Path, recipe: dict[str, Any], schedule: Schedule) -> int:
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
        learner.restore(load_file(path))
        return notes["step"]
    return 0
