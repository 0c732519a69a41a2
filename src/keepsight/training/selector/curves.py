"""Reward curves (Xie et al., figure 9)."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

POINTS = 50


def reward_plot(runs: Mapping[str, Sequence[Sequence[float]]]) -> Figure:
    """Each run is a row an episode: frames trained so far, and mean reward a frame."""
    figure = Figure((6.6, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, episodes in runs.items():
        steps, rewards = np.reshape(episodes, (-1, 2)).T
        # Actors end their episodes together, so a point is the mean of a batch, or of many in a long run.
        ends, batch = np.unique(steps, return_inverse=True)
        point = batch // (len(ends) // POINTS + 1)
        if len(ends):
            x, y = (np.bincount(point, values) / np.bincount(point) for values in (steps, rewards))
            axes.plot(x, y, marker=".", label=name)
    axes.set(xlabel="Frames of training", ylabel="Reward a frame")
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    if axes.lines:
        axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return figure
