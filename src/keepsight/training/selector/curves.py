"""Reward curves (Xie et al., figure 9)."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

SMOOTHING = 20  # episodes


def reward_plot(runs: Mapping[str, Sequence[Sequence[float]]]) -> Figure:
    """Each run is a row an episode: frames trained so far, and mean reward a frame."""
    figure = Figure((6.6, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, episodes in runs.items():
        steps, rewards = np.reshape(episodes, (-1, 2)).T
        if span := min(SMOOTHING, (len(rewards) + 1) // 2):
            axes.plot(steps[span - 1 :], np.convolve(rewards, np.ones(span) / span, "valid"), label=name)
    axes.set(xlabel="Frames of training", ylabel="Reward a frame (running mean)")
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    if axes.lines:
        axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return figure
