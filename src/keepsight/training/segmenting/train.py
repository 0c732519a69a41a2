"""`keepsight train accurate`: the arbiter and the policy. The segmenter and the tracker stay as they are."""

from pathlib import Path
from typing import Any

import torch

from keepsight import datasets
from keepsight.models import weights
from keepsight.presets import create
from keepsight.segmenting import signals
from keepsight.segmenting.arbiter import NetworkArbiter
from keepsight.segmenting.building import ARBITER, POLICY, make_engine
from keepsight.segmenting.settings import AccurateSettings
from keepsight.training.adaptive.episodes import EditedEpisodes
from keepsight.training.checkpoints import load_checkpoint, save_checkpoint
from keepsight.training.clips import load_clips
from keepsight.training.commands import command_line
from keepsight.training.export import export_onnx
from keepsight.training.progress import progress_bar
from keepsight.training.segmenting.episodes import MixedEpisodes
from keepsight.training.segmenting.fitting import fit_arbiter, fit_policy
from keepsight.training.segmenting.rollouts import gather, joined, untrained_arbiter
from keepsight.training.validation import clip_scores

VALIDATION_FRAMES = 50  # of each sequence
ROUNDS = 3  # each gathers experience under the last one's arbiter, then refits on all of it


def train_accurate(
    dataset: Path, validation: Path | None, output: Path, episodes: int, seed: int, settings: AccurateSettings
) -> dict[str, float]:
    """Write a folder for the `weights` setting, resuming from its checkpoint. Gives validation scores."""
    sequences = datasets.load(dataset)
    source = MixedEpisodes(sequences, EditedEpisodes(load_clips(dataset)))
    engine = make_engine(settings, untrained_arbiter, {}, torch.get_num_threads())
    checkpoint, count = output / "experience.checkpoint", max(episodes // ROUNDS, 1)
    recipe = {
        "episodes": episodes,
        "seed": seed,
        "tracker": engine.signature()["tracker"],
        **settings.as_dict(),
    }
    rounds = (load_checkpoint(checkpoint, recipe) or {"rounds": []})["rounds"]
    with progress_bar("Arbiter and policy", count * ROUNDS, count * len(rounds)) as advance:
        for index in range(ROUNDS):
            if index == len(rounds):
                fresh = gather(engine, source, count, seed * ROUNDS + index, advance)
                rounds.append({name: torch.from_numpy(column) for name, column in fresh.items()})
                save_checkpoint(checkpoint, recipe, {"rounds": rounds})
            experience = joined([{name: part[name].numpy() for name in part} for part in rounds[: index + 1]])
            torch.manual_seed(seed)
            examples = [torch.from_numpy(experience[name][:1]) for name in ("evidence", "edge_evidence")]
            export_onnx(fit_arbiter(experience), examples, output / ARBITER)
            engine.arbiter = NetworkArbiter(output / ARBITER)
            advance(0, f"gain {rounds[index]['gains'].mean():.3f}")
    export_onnx(fit_policy(experience), [torch.from_numpy(experience["states"][:1])], output / POLICY)

    inputs = {ARBITER: [*signals.EVIDENCE, *signals.EDGE_EVIDENCE], POLICY: list(signals.NAMES)}

    def describe(scores: dict[str, float]) -> dict[str, float]:
        for name, names in inputs.items():
            weights.write_manifest(
                output / name,
                command=command_line("accurate", {"episodes": episodes, "seed": seed}, settings),
                seed=seed,
                data=f"{dataset.resolve().name}: {len(sequences)} targets, {len(experience['truth'])} cases",
                validation=scores,
                settings=settings.as_dict(),
                signature=engine.signature(),
                inputs=names,
            )
        return scores

    # A folder opens only with its manifests, so it gets them before it is scored.
    describe({})
    return describe(validate(output, settings, validation)) if validation else {}


def validate(folder: Path, settings: AccurateSettings, dataset: Path) -> dict[str, float]:
    options: dict[str, Any] = settings.as_dict() | {"weights": folder}
    tracker = create("accurate", **options)
    return {"auc": round(float(clip_scores(tracker, load_clips(dataset), VALIDATION_FRAMES).mean()), 2)}
