"""`keepsight train default`: the matcher, then the verifier and policy on footage that it has not seen."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file

from keepsight.adaptive import signals
from keepsight.adaptive.engine import AdaptiveEngine
from keepsight.adaptive.folder import (
    ENCODER,
    FEATURES,
    MATCHER,
    POLICY,
    QUANTISED,
    SHIPPED,
    TENSORS,
    VERIFIER,
    Folder,
)
from keepsight.adaptive.geometry import CROPS
from keepsight.adaptive.matcher import Matcher
from keepsight.adaptive.settings import AdaptiveSettings
from keepsight.adaptive.transitions import NetworkVerifier
from keepsight.box import Box
from keepsight.core.atomic import write_atomic
from keepsight.core.errors import KeepsightError
from keepsight.core.frames import FloatArray
from keepsight.core.tracking import Policy
from keepsight.models import weights
from keepsight.models.network import Network
from keepsight.models.policy import NetworkPolicy
from keepsight.presets import create
from keepsight.training.adaptive.episodes import EditedEpisodes
from keepsight.training.adaptive.fit_policy import advantages, fit_policy
from keepsight.training.adaptive.fit_verifier import fit_verifier, untrained_verifier
from keepsight.training.adaptive.rollouts import Cases, Steps, gather
from keepsight.training.checkpoints import load_checkpoint, save_checkpoint
from keepsight.training.clips import Clip, load_clips, split_clips
from keepsight.training.devices import choose_device
from keepsight.training.export import export_onnx
from keepsight.training.footage import load_footage
from keepsight.training.matcher.corpus import Corpus
from keepsight.training.matcher.fit import Schedule, fit_matcher, validate_matcher
from keepsight.training.matcher.graphs import export_matcher
from keepsight.training.matcher.network import MatcherNet
from keepsight.training.matcher.quantise import quantise_matcher
from keepsight.training.progress import progress_bar
from keepsight.training.stills import load_stills, split_stills
from keepsight.training.validation import clip_scores

ROUNDS = 3  # of gathering experience and fitting to it
HOLD_OUT_EVERY = 4  # videos
FINE_TUNING_PACE = 0.15  # of the learning rates
CALIBRATION = 128  # runs of the matcher from which the quantiser takes the activations' ranges


@dataclass(frozen=True)
class Recipe:
    steps: int  # of the matcher
    policy_steps: int
    seed: int = 0
    fine_tune: bool = False  # start from the shipped matcher, and not from ImageNet's backbone

    def command(self, still_folders: int, footage_folders: int) -> str:
        options = f"--steps {self.steps} --policy-steps {self.policy_steps} --seed {self.seed}"
        options += " --stills FOLDER" * still_folders + " --footage FOLDER" * footage_folders
        options += " --fine-tune" * self.fine_tune
        return f"keepsight train default DATASET -o DIR {options}"


def train_default(
    dataset: Path,
    stills: Sequence[Path],
    footage: Sequence[Path],
    validation: Path | None,
    output: Path,
    recipe: Recipe,
    device: str = "cpu",
) -> dict[str, float]:
    """Write a folder for the `weights` setting, resuming from its checkpoints. Gives validation scores."""
    target = choose_device(device)
    if (output / "judge.onnx").exists():
        raise KeepsightError(
            f"{output} holds weights from Keepsight 0.3.0 or earlier. Choose another output folder."
        )
    objects, clips, filmed = load_stills(stills), load_clips(dataset), load_footage(footage)
    seen_clips, held_clips = split_clips(clips, HOLD_OUT_EVERY)
    seen_objects, held_objects = split_stills(objects)
    validation_clips = load_clips(validation) if validation else []

    net = _train_matcher(Corpus(seen_clips, seen_objects, filmed), output, recipe, target)
    scores = validate_matcher(net, validation_clips) if validation_clips else {}
    export_matcher(net, output)
    # A copy, so that the folder works as it is whatever features a later release ships.
    for suffix in (".onnx", ".json"):
        write_atomic(
            (output / FEATURES).with_suffix(suffix), (SHIPPED / FEATURES).with_suffix(suffix).read_bytes()
        )
    quantise_matcher(output / MATCHER, output / QUANTISED, list(_calibration(output, clips)))
    engine = AdaptiveEngine(AdaptiveSettings(), Folder.at(output, integers=True), untrained_verifier)
    _train_heads(engine, EditedEpisodes(held_clips, held_objects), output, recipe)

    facts = {
        "command": recipe.command(len(stills), len(footage)),
        "seed": recipe.seed,
        "data": f"{dataset.resolve().name}: {len(clips)} targets; {len(objects)} objects in stills; "
        f"{len(filmed)} in model-labelled footage",
        "validation": scores,
        "settings": AdaptiveSettings().as_dict(),
        "signature": engine.signature(),
    }
    # A folder opens only with its manifests, so it gets them before it is scored.
    _write_manifests(output, facts)
    if validation_clips:
        scores["auc"] = round(float(clip_scores(create(weights=output), validation_clips).mean()), 2)
        _write_manifests(output, facts)
    return scores


def _train_matcher(corpus: Corpus, output: Path, recipe: Recipe, device: torch.device) -> MatcherNet:
    torch.manual_seed(recipe.seed)
    net = MatcherNet(pretrained=not recipe.fine_tune)
    if recipe.fine_tune:
        net.load_state_dict(load_file(SHIPPED / TENSORS))
    schedule = Schedule(recipe.steps, recipe.seed, FINE_TUNING_PACE if recipe.fine_tune else 1.0)
    fit_matcher(net, corpus, schedule, output, device)
    return net


def _calibration(folder: Path, clips: Sequence[Clip]) -> Iterator[list[FloatArray]]:
    """The matcher's inputs for a target, a few frames after it was first seen."""
    matcher = Matcher(Folder.at(folder, integers=False), AdaptiveSettings())
    random = np.random.default_rng(0)
    for index in np.linspace(0, len(clips) - 1, min(CALIBRATION, 4 * len(clips))).astype(int):
        clip = clips[index]
        first, later = clip.present.take(random.integers(len(clip.present)) + np.array([0, 3]), mode="clip")
        box = Box(*clip.truth[first].tolist())
        matcher.start(clip.frame(first), box)
        yield matcher.inputs(clip.frame(later), matcher.window(box))


def _train_heads(engine: AdaptiveEngine, episodes: EditedEpisodes, output: Path, recipe: Recipe) -> None:
    """Each round gathers experience under the last one's verifier and policy, then refits on all of it."""
    # Experience is of one matcher, and a run that is made longer has another.
    checkpoint = output / f"experience-{engine.signature()['matcher'][:12]}.checkpoint"
    identity = dataclasses.asdict(recipe)
    stored = load_checkpoint(checkpoint, identity) or {"rounds": []}
    experience: list[tuple[Steps, torch.Tensor]] = []
    cases: list[Cases] = []
    policy: Policy | None = None
    count = max(recipe.policy_steps // ROUNDS, 1)
    with progress_bar("Verifier and policy", count * ROUNDS, count * len(stored["rounds"])) as advance:
        for index in range(ROUNDS):
            if index == len(stored["rounds"]):
                fresh = gather(engine, policy, episodes, count, recipe.seed * ROUNDS + index, advance)
                stored["rounds"].append([list(map(torch.from_numpy, table)) for table in fresh])
                save_checkpoint(checkpoint, identity, stored)
            steps, asked = ([column.numpy() for column in table] for table in stored["rounds"][index])
            torch.manual_seed(recipe.seed)
            experience.append((Steps(*steps), advantages(Steps(*steps))))
            cases.append(Cases(*asked))
            export_onnx(fit_verifier(cases), [torch.from_numpy(asked[0][:2])], output / VERIFIER, {0: [0]})
            export_onnx(fit_policy(experience), [torch.from_numpy(steps[0][:2])], output / POLICY, {0: [0]})
            engine.verifier, policy = (
                NetworkVerifier(output / VERIFIER, signals.EVIDENCE),
                NetworkPolicy(output / POLICY),
            )
            advance(0, f"reward {experience[-1][0].rewards.mean():.3f}")


def _write_manifests(folder: Path, facts: dict[str, Any]) -> None:
    interfaces: dict[str, dict[str, Any]] = {
        name: {"inputs": Network(folder / name).input_names} for name in (MATCHER, QUANTISED, ENCODER)
    }
    interfaces[MATCHER] |= {
        "needs": [QUANTISED, ENCODER, FEATURES, VERIFIER, POLICY],
        "crops": list(CROPS),
    }
    interfaces |= {VERIFIER: {"inputs": signals.EVIDENCE}, POLICY: {"inputs": signals.NAMES}, TENSORS: {}}
    for name, interface in interfaces.items():
        weights.write_manifest(folder / name, **facts, **interface)
