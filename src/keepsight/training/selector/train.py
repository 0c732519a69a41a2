"""The run of `keepsight train selector`: prepare, warm start, learn, and keep the best checkpoint."""

import hashlib
import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import BaseCallback

from keepsight.core.atomic import write_atomic
from keepsight.core.errors import KeepsightError
from keepsight.core.tracking import Tracker
from keepsight.evaluation import plots
from keepsight.models import weights
from keepsight.models.policy import NetworkPolicy
from keepsight.selection.engine import PoolEngine
from keepsight.selection.settings import PoolSettings
from keepsight.training.checkpoints import load_checkpoint, save_checkpoint
from keepsight.training.clips import Clip, Episodes, load_clips
from keepsight.training.commands import command_line
from keepsight.training.devices import choose_device
from keepsight.training.environment import EpisodeSource, TrackingEnv
from keepsight.training.hardships import Hardships
from keepsight.training.progress import progress_bar
from keepsight.training.selector import warm_start
from keepsight.training.selector.agents import actor_of, make_agent
from keepsight.training.selector.curves import reward_plot
from keepsight.training.selector.export import export_actor
from keepsight.training.selector.preparation import grade_clips, moderate_clips
from keepsight.training.selector.recipe import Recipe
from keepsight.training.selector.reward import OverlapReward, PlainOverlap
from keepsight.training.trials import best_check, held_out_auc, is_flat, unless_default

# Skipping frames lets short clips show more change.
STRIDES = (1, 1, 2)
OCCLUDERS: dict[str, Any] = {"share": 0.5, "longest": 10, "reach": 3}
SAVE_EVERY = 20_000  # frames, besides the checkpoints that are scored
REFILL = 500  # frames that a resumed DQN collects before it learns, since its replay is not stored


def episodes_for(clips: list[Clip], recipe: Recipe) -> EpisodeSource:
    if recipe.method == "paper":
        return Episodes(clips, recipe.episode_length)
    return Hardships(Episodes(clips, recipe.episode_length, STRIDES), **OCCLUDERS)


def train_selector(
    dataset: Path,
    validation: Path | None,
    output: Path,
    recipe: Recipe,
    settings: PoolSettings,
    device: str = "cpu",
) -> Path:
    """Train, or resume from `output`'s checkpoint, and return the path of the chosen policy."""
    if recipe.patience and not validation:
        raise KeepsightError("--patience needs --val: it waits for that score to rise.")
    return _Run(dataset, validation, output, recipe, settings, choose_device(device)).finish()


class _Run:
    def __init__(
        self,
        dataset: Path,
        validation: Path | None,
        output: Path,
        recipe: Recipe,
        settings: PoolSettings,
        device: torch.device,
    ) -> None:
        self.output, self.recipe, self.engine = output, recipe, PoolEngine(settings)
        clips = load_clips(dataset)
        self.held_out = load_clips(validation) if validation else []
        footage = b"".join(clip.cache.name.encode() + clip.truth.tobytes() for clip in clips)
        task = {
            # Runs from before joint_scales existed did without it.
            "settings": {
                name: value for name, value in settings.as_dict().items() if value or name != "joint_scales"
            },
            "features": self.engine.signature()["features"],
            "clips": hashlib.sha256(footage).hexdigest(),
        }
        self.identity = unless_default(recipe, "method", "epochs") | task
        self.identity["validation"] = [clip.name for clip in self.held_out]
        del self.identity["steps"], self.identity["checkpoints"], self.identity["patience"]
        self.stored = load_checkpoint(output / "selector.checkpoint", self.identity)
        # Grades and scored choices depend on neither the seed nor the algorithm, so runs share them.
        key = hashlib.sha256(json.dumps(task).encode()).hexdigest()[:24]
        self.cache = clips[0].cache.parent / f"selector-{key}"
        usable = self._usable(clips)
        self.episodes = episodes_for(usable, recipe)
        self.data = f"{dataset.resolve().name}: {len(usable)} of {len(clips)} targets"
        reward = PlainOverlap() if recipe.method == "paired" else OverlapReward()
        self.agent = make_agent(
            lambda: TrackingEnv(PoolEngine(settings), self.episodes, reward), recipe, device
        )
        self._saved = 0
        self.history: dict[str, list[Any]] = {"episodes": [], "checkpoints": []}
        self.choices = np.zeros(settings.filters, int)

    def finish(self) -> Path:
        if self.stored:
            self._restore(self.stored)
        else:
            if self.recipe.warm_start:
                self._warm_start()
            self._checkpoint()
        if (done := self.agent.num_timesteps) < self.recipe.steps and not self.is_flat():
            with progress_bar(self.recipe.algorithm.upper(), self.recipe.steps, done) as advance:
                watcher = _Watcher(self, advance)
                self.agent.learn(self.recipe.steps - done, watcher, reset_num_timesteps=False)
                if not self.is_flat():
                    advance(0, self._checkpoint())
        # The first checkpoint has had no reinforcement learning.
        best = best_check(self.history["checkpoints"][1:])
        for suffix in (".onnx", ".json"):
            shutil.copyfile(
                self._snapshot(int(best["steps"])).with_suffix(suffix), self.output / f"selector{suffix}"
            )
        return self.output / "selector.onnx"

    def is_flat(self) -> bool:
        return is_flat(self.history["checkpoints"][1:], self.recipe.patience)

    def checkpoint_if_due(self) -> str:
        """A line of news, or nothing."""
        period = self.recipe.steps / self.recipe.checkpoints
        due = self.agent.num_timesteps // period > self.history["checkpoints"][-1]["steps"] // period
        if not due and self.agent.num_timesteps >= self._saved + SAVE_EVERY:
            self._save()
        return self._checkpoint() if due else ""

    def _usable(self, clips: list[Clip]) -> list[Clip]:
        path = self.cache / "grades.json"
        if not path.exists():
            grades = grade_clips(clips, self.engine)
            _write_json(path, grades)
        grades = json.loads(path.read_bytes())
        usable = moderate_clips(clips, grades)
        _write_json(self.output / "clips.json", dict(zip((clip.name for clip in clips), grades, strict=True)))
        return usable

    def _warm_start(self) -> None:
        folder = self.cache / f"choices-{self.recipe.warm_start}-{self.recipe.episode_length}"
        if self.recipe.method == "paper":
            folder = folder.with_name(f"{folder.name}-plain")
        if not (folder / "outcomes.npy").exists():
            warm_start.record_choices(self.engine, self.episodes, self.recipe.warm_start, folder)
        warm_start.imitate(actor_of(self.agent), folder, self.recipe.seed)
        if isinstance(self.agent, DQN):
            self.agent.q_net_target.load_state_dict(self.agent.q_net.state_dict())

    def _snapshot(self, steps: int) -> Path:
        return self.output / "checkpoints" / f"{steps}.onnx"

    def _checkpoint(self) -> str:
        steps = self.agent.num_timesteps
        path = self._snapshot(steps)
        export_actor(actor_of(self.agent), self.engine.state_shape, path)
        self._describe(path, steps, {})
        scores = {}
        if self.held_out:
            tracker = Tracker(self.engine, NetworkPolicy(path, self.engine))
            scores["auc"] = held_out_auc(tracker, self.held_out)
            self._describe(path, steps, scores)
        shares = (self.choices / max(self.choices.sum(), 1)).round(2).tolist()
        self.choices[:] = 0
        self.history["checkpoints"].append({"steps": steps, "shares": shares, **scores})
        _write_json(self.output / "history.json", self.history)
        curve = reward_plot({self.recipe.algorithm.upper(): self.history["episodes"]})
        plots.save(curve, self.output / "rewards", ("png",))
        self._save()
        return f"choices {shares}" + (f", validation AUC {scores['auc']}" if scores else "")

    def _save(self) -> None:
        self._saved = self.agent.num_timesteps
        normaliser = self.agent.get_vec_normalize_env()
        assert normaliser
        state = {
            "agent": self.agent.get_parameters(),
            "history": self.history,
            "steps": self._saved,
            "returns": {name: float(value) for name, value in vars(normaliser.ret_rms).items()},
        }
        save_checkpoint(self.output / "selector.checkpoint", self.identity, state)

    def _restore(self, state: dict[str, Any]) -> None:
        self.agent.set_parameters(state["agent"], device=self.agent.device)
        self.history = state["history"]
        self.agent.num_timesteps = self._saved = state.get("steps", self.history["checkpoints"][-1]["steps"])
        if isinstance(self.agent, DQN):
            self.agent.learning_starts = self._saved + REFILL
        normaliser = self.agent.get_vec_normalize_env()
        assert normaliser
        vars(normaliser.ret_rms).update(state["returns"])
        # Or the resumed run would replay the first run's episodes.
        self.agent.set_random_seed(self.recipe.seed + self.agent.num_timesteps)

    def _describe(self, path: Path, steps: int, scores: dict[str, float]) -> None:
        settings = self.engine.settings
        weights.write_manifest(
            path,
            command=command_line("selector", self.recipe.as_dict(), settings),
            seed=self.recipe.seed,
            data=self.data,
            validation={"steps": steps, **scores},
            settings=settings.as_dict(),
            signature=self.engine.signature(),
        )


class _Watcher(BaseCallback):
    """Notes choices and episodes' rewards, and checkpoints between batches."""

    def __init__(self, run: _Run, advance: Callable[..., None]) -> None:
        super().__init__()
        self.run, self.advance = run, advance

    def _on_rollout_start(self) -> None:
        self.advance(0, self.run.checkpoint_if_due())

    def _on_step(self) -> bool:
        actions = self.locals["actions"]
        np.add.at(self.run.choices, actions.argmax(1) if actions.ndim == 2 else actions, 1)
        for info in self.locals["infos"]:
            if episode := info.get("episode"):
                self.run.history["episodes"].append(
                    [self.num_timesteps, round(episode["r"] / episode["l"], 3)]
                )
        self.advance(len(actions))
        return not self.run.is_flat()


def _write_json(path: Path, value: Any) -> None:
    write_atomic(path, (json.dumps(value) + "\n").encode())
