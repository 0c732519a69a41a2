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

from keepsight.selection.engine import PoolEngine
from keepsight.selection.rules import action_overlaps
from keepsight.training.environment import EpisodeSource
from keepsight.training.progress import progress_bar

BATCH = 128
EPOCHS = 4
LEARNING_RATE = 1e-3
# Overlap gained per unit of score. It sets how often the sampled policy strays from its best guess.
TEMPERATURE = 0.02
MAX_GAIN = 0.15  # rare jumps to or from the target would drown all else
PATIENCE = 8  # frames on which no filter finds the target, before an episode is given up


def record_choices(engine: PoolEngine, episodes: EpisodeSource, frames: int, folder: Path) -> None:
    """Track with random choices, and store each state with the overlap that every choice would reach."""
    folder.mkdir(parents=True, exist_ok=True)
    states = open_memmap(folder / "states.npy", "w+", np.float16, (frames, *engine.state_shape))
    reached: list[np.ndarray] = []
    random = np.random.default_rng(0)
    with progress_bar("Scoring every choice", frames) as advance:
        while len(reached) < frames:
            moments = iter(episodes(random))
            frame, box = next(moments)
            assert box is not None
            engine.start(frame, box)
            # Each episode has its own habits, so that the filters grow apart in every way.
            habits, misses = random.dirichlet([*[0.5] * engine.accumulated, 1.0]), 0
            for frame, truth in moments:
                seen = engine.observe(frame)
                if truth is not None:
                    states[len(reached)] = seen.state
                    reached.append(action_overlaps(engine, seen, truth))
                    misses = 0 if reached[-1].max() > 0.1 else misses + 1
                    advance(1)
                if misses == PATIENCE or len(reached) == frames:
                    break
                engine.apply(seen, int(random.choice(engine.action_count, p=habits)))
    states.flush()
    # Written last: its presence says that the folder is whole.
    np.save(folder / "overlaps.partial.npy", np.array(reached, np.float32))
    (folder / "overlaps.partial.npy").replace(folder / "overlaps.npy")


def imitate(actor: nn.Module, folder: Path, seed: int) -> None:
    """Fit the actor's scores to each choice's gain over the last, which is the accumulated filter."""
    states, reached = np.load(folder / "states.npy", mmap_mode="r"), np.load(folder / "overlaps.npy")
    gains = torch.from_numpy(np.clip(reached - reached[:, -1:], -MAX_GAIN, MAX_GAIN) / TEMPERATURE)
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
