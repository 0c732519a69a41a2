"""Teaches the actor what each choice gains at once, before reinforcement learning looks further ahead.

A reward tells of one choice, and mostly of how hard the clip is. Scoring every choice on every frame
cancels that, and so learns from far fewer frames.
"""

from pathlib import Path

import numpy as np
import torch
from numpy.lib.format import open_memmap
from torch import nn
from torch.nn import functional

from keepsight.box import overlaps
from keepsight.core.atomic import atomic_path
from keepsight.core.frames import FloatArray
from keepsight.selection.engine import PoolEngine
from keepsight.selection.rules import action_overlaps
from keepsight.training.environment import EpisodeSource
from keepsight.training.progress import progress_bar

BATCH = 128
EPOCHS = 6
LEARNING_RATE = 1e-3
# Overlap gained per unit of score. It sets how often the sampled policy strays from its best guess.
TEMPERATURE = 0.02
MAX_GAIN = 0.4  # rare jumps to or from the target would drown all else
PATIENCE = 20  # frames on which no filter finds the target, before an episode is given up
FOUND = 0.3  # the overlap from which a box is on the target
# Two effects come too late for one frame's overlap to show them, so they are priced, in overlap:
LESSON = 0.025  # a dynamic filter learns only when it is chosen; at twice this, nothing else is chosen
RESTRAINT = 0.1  # no filter is on the target, and the choice says so


def record_choices(engine: PoolEngine, episodes: EpisodeSource, frames: int, folder: Path) -> None:
    """Track with random choices. Store each state, and (frames, 4, k) outcomes: each choice's overlap,
    whether it is lost, its box's width over the last one's as a logarithm, and its overlap at the last size.
    """
    outcomes: list[np.ndarray] = []
    random = np.random.default_rng(0)
    # Runs on other cores may be reading the same folder.
    with atomic_path(folder / "states.npy") as draft, progress_bar("Scoring every choice", frames) as advance:
        states = open_memmap(draft, "w+", np.float16, (frames, *engine.state_shape))
        while len(outcomes) < frames:
            moments = iter(episodes(random))
            frame, box = next(moments)
            assert box is not None
            engine.start(frame, box)
            # Each episode has its own habits, so that the filters grow apart in every way.
            habits = random.dirichlet([0.2, *[2.0] * (engine.accumulated - 1), 0.5])
            # Careful episodes last long enough for the filters to age, and careless ones show mistakes.
            careful, misses = random.random() < 0.5, 0
            for frame, truth in moments:
                seen = engine.observe(frame)
                reached = action_overlaps(engine, seen, truth or [np.nan] * 4)
                offers, rough = (
                    [engine.propose(seen, one) for one in range(engine.action_count)],
                    engine.rough_boxes(seen),
                )
                growth = np.log([offer.box.w for offer in offers] / rough[:, 2])
                states[len(outcomes)] = seen.state
                unscaled = overlaps(rough, truth or [np.nan] * 4)
                outcomes.append(np.array([reached, [offer.lost for offer in offers], growth, unscaled]))
                advance(1)
                misses = 0 if reached.max() > 0.1 else misses + (truth is not None)
                if misses == PATIENCE or len(outcomes) == frames:
                    break
                action = int(random.choice(engine.action_count, p=habits))
                if careful and reached[action] < reached.max() - 0.1:
                    action = int(reached.argmax())
                engine.apply(seen, action)
        states.flush()
        del states  # Windows cannot move a file that is mapped
    # Written last: its presence says that the folder is whole.
    with atomic_path(folder / "outcomes.npy") as draft:
        np.save(draft, np.array(outcomes, np.float32))


def gains_of(outcomes: FloatArray, priced: bool = True) -> FloatArray:
    """Each choice's (frames, k) gain over the last, which is the accumulated filter."""
    reached, lost = outcomes[:, 0], outcomes[:, 1]
    worth = reached + priced * RESTRAINT * lost * (reached.max(1, keepdims=True) < FOUND)
    worth[:, 1:-1] += priced * LESSON
    return np.clip(worth - worth[:, -1:], -MAX_GAIN, MAX_GAIN)


def imitate(actor: nn.Module, folder: Path, seed: int, priced: bool = True) -> None:
    """Fit the actor's scores to each choice's gain; unless `priced`, to its overlap alone."""
    states, outcomes = np.load(folder / "states.npy", mmap_mode="r"), np.load(folder / "outcomes.npy")
    gains = torch.from_numpy(gains_of(outcomes, priced) / TEMPERATURE)
    device = next(actor.parameters()).device
    steps = max(EPOCHS * len(states) // BATCH, 10)
    optimiser = torch.optim.AdamW(actor.parameters(), LEARNING_RATE, weight_decay=0.1, fused=True)
    random = np.random.default_rng(seed)
    actor.train()
    with progress_bar("Warm start", steps) as advance:
        for step in range(steps):
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * min((step + 1) / 30, 1 - step / steps)
            rows = random.integers(len(states), size=BATCH)
            scores = actor(_mirrored(torch.from_numpy(states[rows]).to(device), random).float())
            wanted = gains[rows].to(device)
            loss = functional.mse_loss(scores, wanted - wanted.mean(1, keepdim=True))
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(actor.parameters(), 1.0)
            optimiser.step()
            advance(1)


def _mirrored(maps: torch.Tensor, random: np.random.Generator) -> torch.Tensor:
    """One of the square's eight symmetries, about the cell of no shift."""
    for axis in (2, 3):
        if random.random() < 0.5:
            maps = maps.flip(axis).roll(1, axis)
    return maps.transpose(2, 3) if random.random() < 0.5 else maps
