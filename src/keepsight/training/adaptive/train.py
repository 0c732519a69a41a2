"""`keepsight train default`: the matcher first, then the judge and the policy on top of it."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file

from keepsight.adaptive import building, quick
from keepsight.adaptive.engine import AdaptiveEngine, Judge
from keepsight.adaptive.settings import AdaptiveSettings
from keepsight.adaptive.signals import INDEX
from keepsight.core.frames import FloatArray
from keepsight.core.tracking import Policy
from keepsight.models import weights
from keepsight.models.policy import NetworkPolicy
from keepsight.presets import create
from keepsight.training.adaptive.fit_matcher import MatcherRecipe, fit_matcher, validate_matcher
from keepsight.training.adaptive.fit_policy import advantages, fit_judge, fit_policy
from keepsight.training.adaptive.network import MatcherNet
from keepsight.training.adaptive.rollouts import Experience, gather
from keepsight.training.adaptive.shipping import TENSORS, export_matcher
from keepsight.training.adaptive.twins import export_twins
from keepsight.training.checkpoints import load_checkpoint, save_checkpoint
from keepsight.training.clips import Clip, Episodes, load_clips
from keepsight.training.devices import choose_device
from keepsight.training.export import export_onnx
from keepsight.training.hardships import Hardships
from keepsight.training.progress import progress_bar
from keepsight.training.validation import clip_scores

ROUNDS = 3  # of policy iteration
EPISODE = 70  # frames
FINE_TUNING_PACE = 0.15  # of the learning rates


@dataclass(frozen=True)
class Recipe:
    steps: int  # of the matcher
    policy_steps: int
    seed: int = 0
    fine_tune: bool = False  # start from the shipped matcher, and not from ImageNet's backbone

    def command(self) -> str:
        options = f"--steps {self.steps} --policy-steps {self.policy_steps} --seed {self.seed}"
        return f"keepsight train default DATASET -o DIR {options}" + " --fine-tune" * self.fine_tune


def train_default(
    dataset: Path, validation: Path | None, output: Path, recipe: Recipe, device: str = "cpu"
) -> dict[str, float]:
    """Write a folder for the `weights` setting, resuming from its checkpoints. Gives validation scores."""
    target = choose_device(device)
    clips = load_clips(dataset)
    held_out = load_clips(validation) if validation else []
    net = _train_matcher(clips, output, recipe, target)
    scores = validate_matcher(net, held_out) if held_out else {}
    files = [*export_matcher(net, output), *export_twins(net, output, clips)]
    # A copy, so that the folder works as it is whatever features a later release ships.
    source = building.SHIPPED / quick.FEATURES
    for suffix in (".onnx", ".json"):
        (output / quick.FEATURES).with_suffix(suffix).write_bytes(source.with_suffix(suffix).read_bytes())
    engine = AdaptiveEngine(AdaptiveSettings(), output, uncalibrated)
    _train_policy(engine, clips, output, recipe)

    def describe(path: Path) -> None:
        weights.write_manifest(
            path,
            command=recipe.command(),
            seed=recipe.seed,
            data=f"{dataset.resolve().name}: {len(clips)} targets",
            validation=scores,
            settings=AdaptiveSettings().as_dict(),
            signature=engine.signature(),
        )

    # The policy loads only with a manifest, so it gets one before it is scored.
    describe(output / building.POLICY)
    if held_out:
        scores["auc"] = round(float(clip_scores(create(weights=output), held_out).mean()), 2)
    for path in (*files, output / building.JUDGE, output / building.POLICY):
        describe(path)
    return scores


def uncalibrated(signals: FloatArray) -> float:
    """The judge before there is one: the matcher's own word."""
    return 1 / (1 + math.exp(-signals[INDEX["chance"]]))


def _train_matcher(clips: Sequence[Clip], output: Path, recipe: Recipe, device: torch.device) -> MatcherNet:
    torch.manual_seed(recipe.seed)
    net = MatcherNet(pretrained=not recipe.fine_tune)
    if recipe.fine_tune:
        net.load_state_dict(load_file(building.SHIPPED / TENSORS))
    schedule = MatcherRecipe(recipe.steps, recipe.seed, FINE_TUNING_PACE if recipe.fine_tune else 1.0)
    fit_matcher(net, clips, schedule, output / "matcher.checkpoint", device)
    return net


def _train_policy(engine: AdaptiveEngine, clips: Sequence[Clip], output: Path, recipe: Recipe) -> None:
    """Each round gathers experience around the last one's policy, then refits on all of it."""
    episodes = Hardships(Episodes(clips, EPISODE, strides=(1, 1, 1, 2, 3)), share=0.35)
    checkpoint, identity = output / "policy.checkpoint", dataclasses.asdict(recipe)
    stored = load_checkpoint(checkpoint, identity) or {"rounds": []}
    rounds: list[tuple[Experience, torch.Tensor]] = []
    judge: Judge = uncalibrated
    policy: Policy | None = None
    steps = max(recipe.policy_steps // ROUNDS, 1)
    with progress_bar("Policy", steps * ROUNDS, steps * len(stored["rounds"])) as advance:
        for index in range(ROUNDS):
            if index == len(stored["rounds"]):
                fresh = gather(engine, judge, policy, episodes, steps, recipe.seed * ROUNDS + index, advance)
                stored["rounds"].append([torch.from_numpy(column) for column in fresh])
                save_checkpoint(checkpoint, identity, stored)
            experience = Experience(*(column.numpy() for column in stored["rounds"][index]))
            torch.manual_seed(recipe.seed)
            rounds.append((experience, advantages(experience)))
            example = [torch.from_numpy(experience.states[:1])]
            export_onnx(fit_judge([one for one, _ in rounds]), example, output / building.JUDGE)
            export_onnx(fit_policy(rounds), example, output / building.POLICY)
            judge, policy = (
                building.NetworkJudge(output / building.JUDGE),
                NetworkPolicy(output / building.POLICY),
            )
            advance(0, f"reward {experience.rewards.mean():.3f}")
