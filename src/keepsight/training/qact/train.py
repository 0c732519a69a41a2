"""`keepsight train qact`: episodes, checkpoints, and the table that results."""

import copy
import json
import math
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from keepsight.box import overlaps
from keepsight.core.errors import KeepsightError
from keepsight.core.frames import FloatArray
from keepsight.core.tracking import Tracker
from keepsight.cotracking.engine import SHIPPED_TABLE, CotrackingEngine
from keepsight.cotracking.settings import CotrackingSettings
from keepsight.cotracking.states import States
from keepsight.cotracking.table import TablePolicy, Wariness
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
from keepsight.training.qact.learner import Floats, Learner
from keepsight.training.qact.recipe import Recipe
from keepsight.training.qact.reward import OverlapReward
from keepsight.training.qact.validation import validate
from keepsight.training.trials import unless_default

SURVEY_FRAMES = 3000
SAVE_EVERY = 20_000


class Method(NamedTuple):
    levels: tuple[int, int] = (4, 2)  # of the histogram's mean, and of its variance
    wariness: Wariness = Wariness()
    frames: int = 60  # of an episode with dense boxes
    strides: tuple[int, ...] = (1, 2)
    occluded: float = 0.25  # the share of episodes


METHODS = {
    "pooled": Method(),
    # Rewards on the same frame differ by about this much, where those of different frames differ by units.
    "paired": Method(levels=(8, 4), wariness=Wariness(0, 0.3)),
    "paper": Method((8, 4), Wariness(0, 0), 600, (1,), 0.0),
}


@dataclass
class Run:
    """All that a checkpoint holds. Each episode's chance comes from the seed and its own number."""

    states: States
    learner: Learner
    episodes: list[list[float]] = field(default_factory=list)  # frames so far, mean reward
    checks: list[dict[str, float]] = field(default_factory=list)  # frames so far, `_check`'s figures
    greedy: list[int] = field(default_factory=list)  # each state's action at the last check

    @property
    def steps(self) -> int:
        return int(self.episodes[-1][0]) if self.episodes else 0

    def as_plain(self) -> dict[str, Any]:
        return {
            "states": [edges.tolist() for edges in self.states],
            "learner": [np.asarray(part).tolist() for part in asdict(self.learner).values()],
            "episodes": self.episodes,
            "checks": self.checks,
            "greedy": self.greedy,
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Run:
        states = States(*(np.array(edges, np.float32) for edges in plain["states"]))
        parts: list[Any] = [np.array(part) if isinstance(part, list) else part for part in plain["learner"]]
        learner = Learner(*parts)
        return cls(states, learner, plain["episodes"], plain["checks"], plain.get("greedy", []))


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
    method = METHODS[recipe.method]
    episodes = Episodes(clips, (recipe.episode_length or _length(clips, method)) + 1, method.strides)
    env = TrackingEnv(engine, Hardships(episodes, method.occluded), OverlapReward(), truncate=True)

    data = f"{dataset.resolve().name}: {len(clips)} targets, {sum(map(len, clips))} frames"
    identity = unless_default(recipe, "method") | unless_default(settings, "vote", "widen_search", "paper")
    identity["data"] = data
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
                advance(0, _check(run, Tracker(engine, _policy(run, method.wariness, fallback)), held_out))
                found = {name: run.checks[-1][name] for name in ("auc", "query_rate") if held_out}
            if due or run.steps // SAVE_EVERY > before // SAVE_EVERY:
                save_checkpoint(checkpoint, identity, run.as_plain())

    path, policy = output / SHIPPED_TABLE, _policy(run, method.wariness, fallback, query_cost)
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


def priced_table(output: Path, query_cost: float) -> Path:
    """Beside a finished run's table, the one for `query_cost`. It is not validated."""
    manifest = weights.read_manifest(output / SHIPPED_TABLE)
    table = TablePolicy.load(
        output / SHIPPED_TABLE, CotrackingEngine(CotrackingSettings.of(**manifest["settings"]))
    )
    run = Run.from_plain(load_checkpoint(output / "checkpoint.pt", {}) or {})
    path = output / f"cost-{query_cost}.npz"
    _policy(run, table.wariness, table.fallback, query_cost).save(path)
    command = re.sub(r"(?<=--query-cost )\S+", str(query_cost), manifest["command"])
    kept = {key: manifest[key] for key in ("seed", "data", "settings", "signature")}
    weights.write_manifest(path, command=command, validation={}, **kept)
    return path


def _length(clips: Sequence[Clip], method: Method) -> int:
    """With a box a second this is the paper's 20 seconds; dense boxes teach as much in far less."""
    spacing = np.median(np.concatenate([np.diff(clip.present) for clip in clips]))
    return max(method.frames, round(20 * spacing))


def _check(run: Run, tracker: Tracker, held_out: Sequence[Clip]) -> str:
    """Note the validation figures, and the percentage of frames whose greedy margin has `moved`."""
    assert isinstance(tracker.policy, TablePolicy)
    actions, frames = tracker.policy.actions, run.learner.visits.sum(axis=1)
    moved = round(100 * float(np.average(actions != run.greedy, weights=frames)), 1) if run.greedy else 100.0
    found = validate(tracker, held_out) if held_out else {}
    run.greedy = actions.tolist()
    run.checks.append({"steps": run.steps, "moved": moved, **found})
    note = f"reward {np.mean([reward for _, reward in run.episodes[-100:]]):.2f}, margins moved {moved:.0f}%"
    return note + (f", AUC {found['auc']:.1f}, queries {found['query_rate']:.0f}%" if found else "")


def _new_run(env: TrackingEnv, recipe: Recipe, action: int) -> Run:
    """Track a little at the fixed margin, to learn where the levels of the state should lie."""
    random, method = np.random.default_rng(recipe.seed), METHODS[recipe.method]
    histograms: list[FloatArray] = []
    while len(histograms) < max(min(SURVEY_FRAMES, recipe.steps // 10), math.prod(method.levels)):
        env.reset(seed=int(random.integers(2**32)))
        ended = False
        while not ended:
            histogram, _, _, ended, _ = env.step(action)
            histograms.append(histogram)
    states = States.fit(histograms, *method.levels)
    learner = Learner.blank(states.size, env.engine.action_count, recipe.discount, random)
    return Run(states, copy.replace(learner, smoothing=method.wariness.smoothing))


def _play_episode(env: TrackingEnv, engine: CotrackingEngine, run: Run, recipe: Recipe) -> None:
    random = np.random.default_rng([recipe.seed, 1 + len(run.episodes)])
    state = run.states.row(env.reset(seed=int(random.integers(2**32)))[0])
    rewards, ended = [], False
    while not ended:
        action = run.learner.explore(state, random)
        scored = score_margins(env) if recipe.method == "paired" else None
        histogram, reward, _, ended, _ = env.step(action)
        following = run.states.row(histogram)
        assert engine.labelling is not None
        if scored:
            run.learner.update(state, slice(None), scored[0], following, scored[1])
        else:
            run.learner.update(state, action, reward, following, engine.labelling.queried.mean())
        rewards.append(reward)
        state = following
    run.learner.replay(0 if recipe.method == "paper" else recipe.replays)
    run.episodes.append([run.steps + len(rewards), float(np.mean(rewards))])


def score_margins(env: TrackingEnv) -> tuple[Floats, Floats]:
    """Each margin's reward on the frame that awaits an action, and the share of the grid that it queries."""
    assert isinstance(env.engine, CotrackingEngine) and isinstance(env.reward, OverlapReward)
    (boxes, shares), truth = env.engine.offers(env.seen), env.moment.truth
    reached = overlaps(boxes, truth).tolist() if truth else [None] * len(boxes)
    return np.array([env.reward.worth(iou) for iou in reached]), shares


def _policy(run: Run, wariness: Wariness, fallback: int, query_cost: float = 0.0) -> TablePolicy:
    learner = copy.deepcopy(run.learner)
    if query_cost:
        # Enough sweeps for the discount to forget the values without the cost.
        learner.replay(round(10 / (1 - learner.discount)), query_cost)
    return TablePolicy(run.states, learner.values, learner.visits, fallback, wariness)
