"""`keepsight train qact`: episodes, checkpoints, and the table that results."""

import copy
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from keepsight.core.errors import KeepsightError
from keepsight.core.frames import FloatArray
from keepsight.core.tracking import Tracker
from keepsight.cotracking.engine import SHIPPED_TABLE, CotrackingEngine
from keepsight.cotracking.settings import CotrackingSettings
from keepsight.cotracking.states import States
from keepsight.cotracking.table import TablePolicy
from keepsight.cotracking.uncertainty import nearest_action
from keepsight.evaluation import plots
from keepsight.models import weights
from keepsight.training.checkpoints import load_checkpoint, save_checkpoint
from keepsight.training.clips import Clip, Episodes, load_clips
from keepsight.training.commands import command_line
from keepsight.training.environment import TrackingEnv
from keepsight.training.hardships import Hardships
from keepsight.training.progress import progress_bar
from keepsight.training.qact.curves import learning_curves
from keepsight.training.qact.learner import Learner
from keepsight.training.qact.recipe import Recipe
from keepsight.training.qact.reward import OverlapReward
from keepsight.training.qact.validation import validate

MEAN_LEVELS, VARIANCE_LEVELS = 4, 2
SURVEY_FRAMES = 3000
OCCLUDED_SHARE = 0.25
SAVE_EVERY = 20_000


@dataclass
class Run:
    """All that a checkpoint holds. Each episode's chance comes from the seed and its own number."""

    states: States
    learner: Learner
    episodes: list[list[float]] = field(default_factory=list)  # frames so far, mean reward
    checks: list[dict[str, float]] = field(default_factory=list)  # frames so far, and `validate`'s figures

    @property
    def steps(self) -> int:
        return int(self.episodes[-1][0]) if self.episodes else 0

    def as_plain(self) -> dict[str, Any]:
        return {
            "states": [edges.tolist() for edges in self.states],
            "learner": [np.asarray(part).tolist() for part in asdict(self.learner).values()],
            "episodes": self.episodes,
            "checks": self.checks,
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Run:
        states = States(*(np.array(edges, np.float32) for edges in plain["states"]))
        discount, *arrays = plain["learner"]
        return cls(states, Learner(discount, *map(np.array, arrays)), plain["episodes"], plain["checks"])


def train_qact(
    dataset: Path,
    val: Path | None,
    output: Path,
    recipe: Recipe,
    settings: CotrackingSettings,
    query_cost: float = 0.0,
) -> Path:
    """Train, or go on from the checkpoint in `output`, and return the table's path.

    Neither `recipe.steps` nor `query_cost` binds the checkpoint: a finished run can be lengthened,
    or priced again without tracking another frame.
    """
    if settings.rule != "active":
        raise KeepsightError("Classic co-tracking has no margin to learn. Leave the setting rule out.")
    clips, held_out = load_clips(dataset), load_clips(val) if val else []
    engine, fallback = CotrackingEngine(settings), nearest_action(settings.margin)
    episodes = Episodes(clips, recipe.episode_length + 1 if recipe.episode_length else _length(clips), (1, 2))
    env = TrackingEnv(engine, Hardships(episodes, OCCLUDED_SHARE), OverlapReward(), truncate=True)

    data = f"{dataset.resolve().name}: {len(clips)} targets, {sum(map(len, clips))} frames"
    identity = {**recipe.as_dict(), **settings.as_dict(), "data": data}
    del identity["steps"], identity["checkpoints"]
    checkpoint = output / "checkpoint.pt"
    stored = load_checkpoint(checkpoint, identity)
    output.mkdir(parents=True, exist_ok=True)
    run = Run.from_plain(stored) if stored else _new_run(env, recipe, fallback)

    found: dict[str, float] = {}
    with progress_bar("Training", recipe.steps, run.steps) as advance:
        while run.steps < recipe.steps:
            before = run.steps
            _play_episode(env, engine, run, recipe)
            advance(run.steps - before)
            due = run.steps * recipe.checkpoints // recipe.steps > before * recipe.checkpoints // recipe.steps
            if due:
                note = f"reward {np.mean([reward for _, reward in run.episodes[-100:]]):.2f}"
                if held_out:
                    found = validate(Tracker(engine, _policy(run, fallback)), held_out)
                    run.checks.append({"steps": run.steps, **found})
                    note += f", AUC {found['auc']:.1f}, queries {found['query_rate']:.0f}%"
                advance(0, note)
            if due or run.steps // SAVE_EVERY > before // SAVE_EVERY:
                save_checkpoint(checkpoint, identity, run.as_plain())

    path, policy = output / SHIPPED_TABLE, _policy(run, fallback, query_cost)
    if query_cost or not found:
        found = validate(Tracker(engine, policy), held_out) if held_out else {}
    options = {**recipe.as_dict(), "query_cost": query_cost}
    policy.save(path)
    weights.write_manifest(
        path,
        command=command_line("qact", options, engine.settings),
        seed=recipe.seed,
        data=data,
        validation=found,
        settings=settings.as_dict(),
        signature=engine.signature(),
    )
    curves = {"episodes": run.episodes, "checks": run.checks}
    (output / "curves.json").write_text(json.dumps(curves), encoding="utf-8")
    plots.save(learning_curves([curves]), output / "curves", ("png",))
    return path


def _length(clips: Sequence[Clip]) -> int:
    """With a box a second this is the paper's 20 seconds; dense boxes teach as much in far less."""
    spacing = np.median(np.concatenate([np.diff(clip.present) for clip in clips]))
    return max(60, round(20 * spacing)) + 1


def _new_run(env: TrackingEnv, recipe: Recipe, action: int) -> Run:
    """Track a little at the fixed margin, to learn where the levels of the state should lie."""
    random = np.random.default_rng(recipe.seed)
    histograms: list[FloatArray] = []
    while len(histograms) < max(min(SURVEY_FRAMES, recipe.steps // 10), MEAN_LEVELS * VARIANCE_LEVELS):
        env.reset(seed=int(random.integers(2**32)))
        ended = False
        while not ended:
            histogram, _, _, ended, _ = env.step(action)
            histograms.append(histogram)
    states = States.fit(histograms, MEAN_LEVELS, VARIANCE_LEVELS)
    return Run(states, Learner.blank(states.size, env.engine.action_count, recipe.discount, random))


def _play_episode(env: TrackingEnv, engine: CotrackingEngine, run: Run, recipe: Recipe) -> None:
    random = np.random.default_rng([recipe.seed, 1 + len(run.episodes)])
    state = run.states.row(env.reset(seed=int(random.integers(2**32)))[0])
    rewards, ended = [], False
    while not ended:
        action = run.learner.explore(state, random)
        histogram, reward, _, ended, _ = env.step(action)
        following = run.states.row(histogram)
        assert engine.labelling is not None
        run.learner.update(state, action, reward, following, float(engine.labelling.queried.mean()))
        rewards.append(reward)
        state = following
    run.learner.replay(recipe.replays)
    run.episodes.append([run.steps + len(rewards), float(np.mean(rewards))])


def _policy(run: Run, fallback: int, query_cost: float = 0.0) -> TablePolicy:
    learner = copy.deepcopy(run.learner)
    if query_cost:
        # Enough sweeps for the discount to forget the values without the cost.
        learner.replay(round(10 / (1 - learner.discount)), query_cost)
    return TablePolicy(run.states, learner.values, learner.visits, fallback)
