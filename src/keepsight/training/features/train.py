"""The training loop of `keepsight train features`."""

import json
from collections.abc import Sequence
from copy import deepcopy, replace
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from keepsight.core.atomic import write_atomic
from keepsight.core.errors import KeepsightError
from keepsight.filters.features import MIN_GRID
from keepsight.filters.settings import FilterSettings
from keepsight.models import weights
from keepsight.presets import create
from keepsight.training.checkpoints import load_checkpoint, save_checkpoint
from keepsight.training.clips import Clip, load_clips
from keepsight.training.devices import choose_device, mixed_precision
from keepsight.training.export import export_onnx
from keepsight.training.features.loss import filter_loss
from keepsight.training.features.network import FeatureNetwork
from keepsight.training.features.samples import Sampler
from keepsight.training.footage import load_footage
from keepsight.training.progress import progress_bar
from keepsight.training.stills import load_stills
from keepsight.training.trials import best_check, held_out_auc, is_flat

GROUPS = 4  # in a batch
# The rate falls with the root of the steps, and the weights that are kept are a running mean. So a run needs
# no cool-down: it can be scored, stopped or lengthened at any step.
LEARNING_RATE, WARM_UP, DECAY_STEPS = 4e-3, 20, 1000
AVERAGED = 0.1  # the share of the run so far that the mean spans
CHECKPOINT_EVERY = 250
HELD_OUT_BATCHES = 100
# The features are trained through DCFNet's filter, which learns its whole window. Trained through the
# tracker's narrow sample, they depend more on contrast, and lose more targets.
FILTER = FilterSettings(window_scale=3.0, squareness=0.0, search_taper=2.0, sample_scale=None)
RANKING_FILTER = replace(FILTER, squareness=0.5, search_taper=1.75, sample_taper=2.5, regularisation=0.01)


@dataclass(frozen=True)
class Recipe:
    steps: int
    seed: int = 0
    crop_size: int = 96  # in tracking
    stride: int = 2
    ranking: bool = False  # add the ranking losses, over frames that are further apart
    check_every: int = 2000
    patience: int = 0  # checks without a better AUC, after which to stop; 0 never stops early

    def __post_init__(self) -> None:
        if self.stride < 1 or self.crop_size % self.stride or self.crop_size // self.stride < MIN_GRID:
            raise KeepsightError(
                f"The crop size ({self.crop_size}) must be {MIN_GRID} or more whole strides ({self.stride})."
            )

    def sampler(self, clips: Sequence[Clip], *wider: Any) -> Sampler:
        # A smaller window in fewer pixels: the target looks as large as it will in tracking.
        cells = round(self.crop_size / self.stride * FILTER.window_scale / FilterSettings.window_scale)
        return Sampler(
            RANKING_FILTER if self.ranking else FILTER, self.stride * cells, self.ranking, clips, *wider
        )


def train_features(
    dataset: Path,
    validation: Path | None,
    output: Path,
    recipe: Recipe,
    device: str = "cpu",
    stills: Sequence[Path] = (),
    footage: Sequence[Path] = (),
) -> Path:
    """Train, or resume from `output`'s checkpoint, and return the path of the best check's network."""
    if recipe.patience and not validation:
        raise KeepsightError("--patience needs --val: it waits for that score to rise.")
    target = choose_device(device)
    clips, held_out = load_clips(dataset), load_clips(validation) if validation else []
    pictures, filmed = load_stills(stills), load_footage(footage) if footage else []
    run = Run(recipe.sampler(clips, pictures, filmed), held_out, output, recipe, target)
    run.fit()

    best, path = best_check(run.checks), output / "features.onnx"
    write_atomic(path, run.snapshot(int(best["steps"])).read_bytes())
    options = f"--steps {best['steps']} --seed {recipe.seed} --crop-size {recipe.crop_size}"
    options += f" --stride {recipe.stride}" + " --ranking" * recipe.ranking
    options += " --stills FOLDER" * len(stills) + " --footage FOLDER" * len(footage)
    data = [f"{dataset.resolve().name}: {len(clips)} targets"]
    for folders, found in (
        (stills, f"{len(pictures)} objects"),
        (footage, f"{len(filmed)} model-labelled objects"),
    ):
        if folders:
            data.append(f"{', '.join(folder.resolve().name for folder in folders)}: {found}")
    weights.write_manifest(
        path,
        command=f"keepsight train features DATASET -o DIR {options}",
        seed=recipe.seed,
        data="; ".join(data),
        validation=dict(best),
        settings={"crop_size": recipe.crop_size, "stride": recipe.stride},
    )
    return path


class Run:
    def __init__(
        self, sampler: Sampler, held_out: Sequence[Clip], output: Path, recipe: Recipe, device: torch.device
    ) -> None:
        self.sampler, self.held_out, self.output, self.recipe, self.device = (
            sampler,
            held_out,
            output,
            recipe,
            device,
        )
        torch.manual_seed(recipe.seed)
        self.network = FeatureNetwork(recipe.stride).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.average, self.optimiser = deepcopy(self.network), torch.optim.Adam(self.network.parameters())
        self.identity = asdict(recipe) | sampler.counts
        del self.identity["steps"], self.identity["check_every"], self.identity["patience"]
        self.step, self.checks = 0, list[dict[str, float]]()
        if state := load_checkpoint(output / "features.checkpoint", self.identity):
            self.network.load_state_dict(state["network"])
            self.average.load_state_dict(state.get("average", state["network"]))
            self.optimiser.load_state_dict(state["optimiser"])
            self.step, self.checks = state["step"], state.get("checks", [])

    def fit(self) -> None:
        recipe, losses = self.recipe, []
        with progress_bar("Training features", recipe.steps, self.step) as advance:
            while self.step < recipe.steps and not is_flat(self.checks, recipe.patience):
                losses.append(self._learn())
                advance(1)
                if self.step % CHECKPOINT_EVERY == 0:
                    advance(0, f"loss {np.mean(losses[-CHECKPOINT_EVERY:]):.3f}")
                if self.step % recipe.check_every == 0:
                    advance(0, self._check())
                elif self.step % CHECKPOINT_EVERY == 0:
                    self._save()
            if not self.checks or self.checks[-1]["steps"] < self.step:
                advance(0, self._check())

    def snapshot(self, steps: int) -> Path:
        return self.output / "checkpoints" / f"{steps}.onnx"

    def _loss(self, network: FeatureNetwork, sampler: Sampler, *seed: int) -> torch.Tensor:
        batch = sampler(GROUPS, np.random.default_rng(seed))
        crops, shifts = (torch.from_numpy(part).to(self.device) for part in batch)
        with mixed_precision(self.device):
            features = network(crops.flatten(0, 1).contiguous(memory_format=torch.channels_last))
        return filter_loss(features.float().unflatten(0, crops.shape[:2]), shifts, sampler.settings)

    def _learn(self) -> float:
        self.step += 1
        # Seeded by the step, so that a resumed run equals an unbroken one.
        loss = self._loss(self.network, self.sampler, self.recipe.seed, self.step)
        share = min(self.step / WARM_UP, (1 + self.step / DECAY_STEPS) ** -0.5)
        self.optimiser.param_groups[0]["lr"] = LEARNING_RATE * share
        self.optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        self.optimiser.step()
        for mean, newest in zip(self.average.parameters(), self.network.parameters(), strict=True):
            mean.data.lerp_(newest.data, 1 / max(AVERAGED * self.step, 1))
        return loss.item()

    def _check(self) -> str:
        path, size = self.snapshot(self.step), self.recipe.crop_size
        network = deepcopy(self.average).to(memory_format=torch.contiguous_format)
        export_onnx(network, [255 * torch.rand(2, 3, size, size)], path, {0: (0, 2, 3)})
        scores = {}
        if self.held_out:
            # The AUC is what counts, but the loss is far steadier, and so shows whether learning has ended.
            sampler = self.recipe.sampler(self.held_out)
            with torch.no_grad():
                losses = [
                    self._loss(self.average, sampler, batch).item() for batch in range(HELD_OUT_BATCHES)
                ]
            auc = held_out_auc(create("dcfnet", weights=path, crop_size=size), self.held_out)
            scores = {"auc": auc, "loss": round(float(np.mean(losses)), 4)}
        self.checks.append({"steps": self.step, **scores})
        write_atomic(self.output / "history.json", json.dumps({"checkpoints": self.checks}).encode())
        self._save()
        return ", ".join(f"validation {name} {value}" for name, value in scores.items())

    def _save(self) -> None:
        parts = {"network": self.network, "average": self.average, "optimiser": self.optimiser}
        state = {name: part.state_dict() for name, part in parts.items()}
        state |= {"step": self.step, "checks": self.checks}
        save_checkpoint(self.output / "features.checkpoint", self.identity, state)
