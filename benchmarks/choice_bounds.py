"""How much the best choice gains on one frame, and how much of that a supervised model can foresee.

    python benchmarks/choice_bounds.py cf-select:always [--frames 40000]
    python benchmarks/choice_bounds.py qact:fixed

Every action is scored on every frame. Models are fitted on data/train and tried on data/val. Gains are in
points of overlap a frame, over the one action that is best on data/val, with 95% intervals over blocks
of frames. They leave out what a choice does to later frames, which the trials' oracles include.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from gymnasium.spaces import Box
from side_by_side import dataset_path
from torch import nn

from keepsight.box import overlaps
from keepsight.core.atomic import atomic_path
from keepsight.evaluation.bootstrap import bootstrap
from keepsight.evaluation.tables import Table
from keepsight.presets import from_spec
from keepsight.selection.engine import PoolEngine
from keepsight.selection.rules import apce
from keepsight.training.clips import Episodes, load_clips
from keepsight.training.hardships import Hardships
from keepsight.training.selector import warm_start
from keepsight.training.selector.network import WIDTH, Trunk
from keepsight.training.selector.train import OCCLUDERS, STRIDES

LENGTH = 100  # frames of an episode, and of a block
EPOCHS, BATCH = 20, 256


def record_margins(tracker, episodes, frames, folder):
    """As `warm_start.record_choices`, under the tracker's own policy. The one outcome is the overlap."""
    engine, random, states, outcomes = tracker.engine, np.random.default_rng(0), [], []
    while len(states) < frames:
        moments = iter(episodes(random))
        engine.start(*next(moments))
        for frame, truth in moments:
            seen = engine.observe(frame)
            states.append(seen.state)
            outcomes.append([overlaps(engine.offers(seen)[0], truth or [np.nan] * 4)])
            engine.apply(seen, tracker.policy(seen.state))
    for name, values in (("states", states), ("outcomes", outcomes)):
        with atomic_path(folder / f"{name}.npy") as draft:
            np.save(draft, np.array(values[:frames], np.float32))


def recorded(tracker, name, occluded, frames, output):
    folder = output / f"{tracker.fingerprint()[:16]}-{name}-{frames}{'-occluded' * occluded}"
    if not (folder / "outcomes.npy").exists():
        clips = load_clips(dataset_path(name))
        episodes = (
            Hardships(Episodes(clips, LENGTH, STRIDES), **OCCLUDERS) if occluded else Episodes(clips, LENGTH)
        )
        if isinstance(tracker.engine, PoolEngine):
            warm_start.record_choices(tracker.engine, episodes, frames, folder)
        else:
            record_margins(tracker, episodes, frames, folder)
    return folder


def read(folder):
    return np.load(folder / "states.npy", mmap_mode="r"), np.load(folder / "outcomes.npy")


def peaks(states, outcomes):
    """Each map's height, APCE and peak's place, how far that is from the others', and whether it is lost."""
    rows = []
    for maps in states:
        maps = maps.astype(np.float32)
        flat = maps.reshape(len(maps), -1)
        places = np.column_stack(np.unravel_index(flat.argmax(1), maps.shape[1:])) - len(maps[0]) // 2
        distances = [np.log1p(np.hypot(*(places - origin).T)) for origin in (0, *places)]
        rows.append(np.concatenate([flat.max(1), np.log1p(apce(maps)), *distances]))
    return np.hstack([rows, outcomes[:, 1]])


def small_model(describe, training):
    """A regression of each action's gain on what `describe` makes of a frame."""
    states, outcomes = read(training)
    inputs, gains = (
        torch.tensor(describe(states, outcomes), dtype=torch.float32),
        torch.tensor(outcomes[:, 0]),
    )
    gains = 20 * (gains - gains.mean(1, keepdim=True)).clamp(-warm_start.MAX_GAIN, warm_start.MAX_GAIN)
    mean, spread = inputs.mean(0), inputs.std(0) + 1e-3
    model = nn.Sequential(
        nn.Linear(len(mean), 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, gains.shape[1])
    )
    optimiser, steps = torch.optim.AdamW(model.parameters(), weight_decay=0.3), EPOCHS * len(inputs) // BATCH
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = 2e-3 * (1 - step / steps)
        rows = torch.randint(len(inputs), (BATCH,))
        optimiser.zero_grad()
        nn.functional.mse_loss(model((inputs[rows] - mean) / spread), gains[rows]).backward()
        optimiser.step()
    return lambda *frames: model((torch.tensor(describe(*frames), dtype=torch.float32) - mean) / spread)


def decision_network(engine, training):
    trunk = Trunk(Box(0, 1, engine.state_shape))
    dense = nn.Linear(trunk.features_dim, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU()
    actor = nn.Sequential(trunk, *dense, nn.Linear(WIDTH, engine.action_count))
    warm_start.imitate(actor, training, 0, priced=False)
    return lambda states, _: torch.cat(
        [actor(torch.tensor(part).float()) for part in np.array_split(states, 50)]
    )


def choosers(engine, training):
    """By name, functions from states and outcomes to each action's score."""
    oracle = {"Oracle": lambda _, outcomes: outcomes[:, 0]}
    if not isinstance(engine, PoolEngine):
        return oracle | {
            "Supervised: the whole histogram": small_model(lambda states, _: states.cumsum(1), training)
        }
    return oracle | {
        "Oracle of the place alone": lambda _, outcomes: outcomes[:, 3],
        "Supervised: the maps, by the paper's network": decision_network(engine, training),
        "Supervised: the maps' peaks": small_model(peaks, training),
        "Supervised: peaks and scale choices": small_model(
            lambda states, outcomes: np.hstack([peaks(states, outcomes), 40 * outcomes[:, 2]]), training
        ),
    }


def gain(scores, reached):
    gains = 100 * (
        reached[np.arange(len(reached)), np.asarray(scores).argmax(1)] - reached[:, reached.mean(0).argmax()]
    )
    return "{:+.2f} [{:+.2f}, {:+.2f}]".format(
        *bootstrap(gains[: len(gains) // LENGTH * LENGTH].reshape(-1, LENGTH).mean(1))
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tracker", help="cf-select or qact, as for `keepsight eval`")
    parser.add_argument("--frames", type=int, default=40_000, help="to fit on; a quarter as many are tried")
    parser.add_argument("-o", "--output", type=Path, default=Path("build/choice-bounds"))
    arguments = parser.parse_args()
    tracker = from_spec(arguments.tracker)
    training = recorded(tracker, "train", True, arguments.frames, arguments.output)
    tests = [
        read(recorded(tracker, "val", kind, arguments.frames // 4, arguments.output))
        for kind in (False, True)
    ]
    torch.manual_seed(0)
    table = Table(["Choice", "data/val", "With added occluders"], [])
    for name, choose in choosers(tracker.engine, training).items():
        with torch.no_grad():
            table.rows.append([name, *(gain(choose(*test), test[1][:, 0]) for test in tests)])
    print(table.markdown())


if __name__ == "__main__":
    main()
