"""The matcher's training loop."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

from keepsight.training.adaptive.losses import matcher_loss
from keepsight.training.adaptive.network import MatcherNet
from keepsight.training.adaptive.samples import Sampler
from keepsight.training.checkpoints import load_checkpoint, save_checkpoint
from keepsight.training.clips import Clip
from keepsight.training.devices import mixed_precision
from keepsight.training.progress import progress_bar

GROUPS = 6  # of five crops, in a step
LEARNING_RATE = 3e-3
BACKBONE_RATE = 1.5e-3  # relative to the size of each layer's weights
WARM_UP = 50  # steps
DECAY = 0.7  # the last share of the run, over which the rates fall to zero
CHECKPOINT_EVERY = 250


@dataclass(frozen=True)
class MatcherRecipe:
    steps: int
    seed: int = 0
    pace: float = 1.0  # scales every learning rate


class Optimiser:
    """Muon for the new convolutions, which learn faster with it, and AdamW for the rest."""

    def __init__(self, net: MatcherNet) -> None:
        net.backbone.requires_grad_(False)
        groups = []
        for layer in net.backbone.tunable():
            rate = BACKBONE_RATE * float(layer.weight.square().mean().sqrt())
            groups.append({"params": list(layer.requires_grad_().parameters()), "lr": rate})
        fresh = [value for name, value in net.named_parameters() if not name.startswith("backbone.")]
        self._kernels = [value for value in fresh if _is_wide(value)]
        groups.append({"params": [value for value in fresh if not _is_wide(value)]})
        # Muon takes matrices only. These share the channels-last kernels' storage.
        self._matrices = [nn.Parameter(_as_matrix(kernel.data)) for kernel in self._kernels]
        self._net = net
        self.parts = (
            torch.optim.AdamW(groups, LEARNING_RATE, (0.9, 0.99), weight_decay=0.0, fused=True),
            torch.optim.Muon(self._matrices, LEARNING_RATE, 0.05, adjust_lr_fn="match_rms_adamw"),
        )
        self._rates = [[group["lr"] for group in part.param_groups] for part in self.parts]

    def step(self, loss: torch.Tensor, pace: float) -> None:
        self._net.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._net.parameters(), 10.0)
        for matrix, kernel in zip(self._matrices, self._kernels, strict=True):
            assert kernel.grad is not None
            matrix.grad = _as_matrix(kernel.grad)
        for part, rates in zip(self.parts, self._rates, strict=True):
            for group, rate in zip(part.param_groups, rates, strict=True):
                group["lr"] = rate * pace
            part.step()


def _is_wide(value: torch.Tensor) -> bool:
    return value.ndim == 4 and min(value.shape[:2]) > 8


def _as_matrix(kernel: torch.Tensor) -> torch.Tensor:
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)


def fit_matcher(
    net: MatcherNet, clips: Sequence[Clip], recipe: MatcherRecipe, checkpoint: Path, device: torch.device
) -> None:
    """Train `net` in place, resuming from `checkpoint` if it exists."""
    net.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = Optimiser(net)
    identity = dataclasses.asdict(recipe) | {"targets": len(clips), "frames": sum(map(len, clips))}
    done = 0
    if state := load_checkpoint(checkpoint, identity):
        done = state["step"]
        net.load_state_dict(state["net"])
        for part, stored in zip(optimiser.parts, state["optimisers"], strict=True):
            part.load_state_dict(stored)
    sampler = Sampler(clips, (recipe.seed, done))
    history = []
    with progress_bar("Matcher", recipe.steps, done) as advance:
        for step in range(done + 1, recipe.steps + 1):
            with mixed_precision(device):
                loss, figures = matcher_loss(net, sampler.batch(GROUPS))
            optimiser.step(
                loss, recipe.pace * min(step / WARM_UP, 1, (1 - (step - 1) / recipe.steps) / DECAY)
            )
            history.append({"loss": float(loss.detach()), **figures})
            advance(1)
            if step % CHECKPOINT_EVERY == 0 or step == recipe.steps:
                optimisers = [part.state_dict() for part in optimiser.parts]
                save_checkpoint(
                    checkpoint, identity, {"step": step, "net": net.state_dict(), "optimisers": optimisers}
                )
                advance(0, " ".join(f"{name} {value:.3f}" for name, value in _means(history).items()))
                history = []
    net.cpu().eval()


@torch.no_grad()
def validate_matcher(net: MatcherNet, clips: Sequence[Clip]) -> dict[str, float]:
    """The loss's figures on a fixed draw of real crops."""
    sampler = Sampler(clips, (0,), plain=True)
    return _means(
        [matcher_loss(net.eval(), sampler.batch(GROUPS))[1] for _ in range(min(2 * len(clips), 40))]
    )


def _means(rows: list[dict[str, float]]) -> dict[str, float]:
    return {name: round(float(np.mean([row[name] for row in rows])), 4) for name in rows[0]}
