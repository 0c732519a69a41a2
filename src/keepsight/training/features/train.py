"""The training loop of `keepsight train features`."""

from copy import replace
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch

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
from keepsight.training.features.samples import draw_batch
from keepsight.training.progress import progress_bar
from keepsight.training.validation import clip_scores

GROUPS = 4  # in a batch
LEARNING_RATE = 4e-3
WARM_UP = 20
CHECKPOINT_EVERY = 250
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

    def __post_init__(self) -> None:
        if self.stride < 1 or self.crop_size % self.stride or self.crop_size // self.stride < MIN_GRID:
            raise KeepsightError(
                f"The crop size ({self.crop_size}) must be {MIN_GRID} or more whole strides ({self.stride})."
            )


def train_features(
    dataset: Path, validation: Path | None, output: Path, recipe: Recipe, device: str = "cpu"
) -> Path:
    """Train, or resume from `output`'s checkpoint, and return the path of the exported network."""
    target = choose_device(device)
    clips = load_clips(dataset)
    held_out = load_clips(validation) if validation else []
    network = _fit(clips, output / "features.checkpoint", recipe, target)

    path = output / "features.onnx"
    example = 255 * torch.rand(2, 3, recipe.crop_size, recipe.crop_size)
    export_onnx(network.to(memory_format=torch.contiguous_format), [example], path, {0: (0, 2, 3)})
    scores = {}
    if held_out:
        tracker = create("dcfnet", weights=path, crop_size=recipe.crop_size)
        scores["auc"] = round(float(clip_scores(tracker, held_out).mean()), 2)
    options = f"--steps {recipe.steps} --seed {recipe.seed} --crop-size {recipe.crop_size}"
    options += f" --stride {recipe.stride}" + " --ranking" * recipe.ranking
    weights.write_manifest(
        path,
        command=f"keepsight train features DATASET -o DIR {options}",
        seed=recipe.seed,
        data=f"{dataset.resolve().name}: {len(clips)} targets",
        validation=scores,
        settings={"crop_size": recipe.crop_size, "stride": recipe.stride},
    )
    return path


def _fit(clips: list[Clip], checkpoint: Path, recipe: Recipe, device: torch.device) -> FeatureNetwork:
    torch.manual_seed(recipe.seed)
    network = FeatureNetwork(recipe.stride).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.Adam(network.parameters())
    identity = asdict(recipe) | {"targets": len(clips), "frames": sum(map(len, clips))}
    done = 0
    if state := load_checkpoint(checkpoint, identity):
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        done = state["step"]

    settings = RANKING_FILTER if recipe.ranking else FILTER
    # A smaller window in fewer pixels: the target looks as large as it will in tracking.
    size = recipe.stride * round(
        recipe.crop_size / recipe.stride * FILTER.window_scale / FilterSettings.window_scale
    )
    losses = []
    with progress_bar("Training features", recipe.steps, done) as advance:
        for step in range(done + 1, recipe.steps + 1):
            # Seeded by the step, so that a resumed run equals an unbroken one.
            random = np.random.default_rng([recipe.seed, step])
            batch = draw_batch(clips, GROUPS, settings, size, random, recipe.ranking)
            crops, shifts = (torch.from_numpy(part).to(device) for part in batch)
            with mixed_precision(device):
                features = network(crops.flatten(0, 1).contiguous(memory_format=torch.channels_last))
            loss = filter_loss(features.float().unflatten(0, crops.shape[:2]), shifts, settings)
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(
                step / WARM_UP, 1 - (step - 1) / recipe.steps
            )
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            losses.append(loss.item())
            advance(1)
            if step % CHECKPOINT_EVERY == 0 or step == recipe.steps:
                state = {"network": network.state_dict(), "optimiser": optimiser.state_dict(), "step": step}
                save_checkpoint(checkpoint, identity, state)
                advance(0, f"loss {np.mean(losses[-CHECKPOINT_EVERY:]):.3f}")
    return network
