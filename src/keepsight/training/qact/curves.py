"""Learning curves: the reward while exploring, and the greedy table's accuracy on held-out clips."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

SMOOTHING = 100  # episodes


def learning_curves(runs: Sequence[dict[str, Any]]) -> Figure:
    """`runs` are the contents of `curves.json` files."""
    figure = Figure((8, 3.2), layout="constrained")
    validated = any("auc" in check for run in runs for check in run["checks"])
    panels = figure.subplots(1, 1 + validated, squeeze=False)[0]
    for run in runs:
        steps, rewards = np.transpose(run["episodes"])
        span = min(SMOOTHING, (len(rewards) + 1) // 2)
        panels[0].plot(steps[span - 1 :], np.convolve(rewards, np.ones(span) / span, "valid"), linewidth=1)
        if validated:
            checks = [check for check in run["checks"] if "auc" in check]
            panels[1].plot(*([check[key] for check in checks] for key in ("steps", "auc")), "o-")
    for axes, label in zip(panels, ("Reward a frame (running mean)", "Validation AUC"), strict=False):
        axes.set(xlabel="Frames of training", ylabel=label)
        axes.locator_params(axis="x", nbins=4)
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    return figure
