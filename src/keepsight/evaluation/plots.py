"""Success and precision plots. Needs the `report` extra."""

import itertools
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keepsight.core.atomic import atomic_path
from keepsight.core.errors import needs_extra
from keepsight.evaluation import metrics
from keepsight.evaluation.palette import colours
from keepsight.evaluation.scoring import Scores
from keepsight.evaluation.tables import by_attribute, mean_of, ranked

with needs_extra("report"):
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Kind(NamedTuple):
    title: str
    curve: str  # these two name attributes of SequenceScore
    score: str
    legend: str
    thresholds: metrics.Floats
    x_label: str


KINDS = {
    "success": Kind("Success", "success_curve", "auc", "AUC", metrics.OVERLAP_THRESHOLDS, "Overlap above"),
    "precision": Kind(
        "Precision",
        "precision_curve",
        "precision",
        "At 20 px",
        metrics.PIXEL_THRESHOLDS,
        "Centre error within (px)",
    ),
    "normalised-precision": Kind(
        "Normalised precision",
        "normalised_curve",
        "normalised_precision",
        "At 0.2",
        metrics.NORMALISED_THRESHOLDS,
        "Centre error within (target sizes)",
    ),
}
DASHES = ("-", "--", "-.")


def curve_plot(scores: Scores, kind: str = "success", title: str | None = None) -> Figure:
    """Each tracker's curve, averaged over sequences, with the legend in rank order."""
    figure = Figure((6.6, max(4.0, 0.6 + 0.22 * len(scores))), layout="constrained")
    axes = figure.subplots()
    _draw(axes, scores, KINDS[kind], title or KINDS[kind].title)
    _legend(axes, scores, KINDS[kind], size=9)
    return figure


def attribute_plots(scores: Scores, kind: str = "success", columns: int = 3) -> Figure:
    """A panel for each attribute, and one for all sequences."""
    groups = {**by_attribute(scores), "All": scores}
    columns = min(columns, len(groups))
    rows = math.ceil(len(groups) / columns)
    figure = Figure((4.8 * columns, max(3.1, 1 + 0.16 * len(scores)) * rows))
    # A fixed grid: fitting the layout would take longer than drawing.
    margins = {
        "left": 0.14 / columns,
        "right": 1 - 0.32 / columns,
        "bottom": 0.16 / rows,
        "top": 1 - 0.1 / rows,
    }
    grid = figure.add_gridspec(rows, columns, wspace=0.85, hspace=0.36, **margins)
    for place, (name, group) in enumerate(groups.items()):
        axes = figure.add_subplot(grid[place])
        _draw(axes, group, KINDS[kind], f"{name} ({len(next(iter(group.values())))})")
        _legend(axes, group, KINDS[kind], size=7)
    return figure


def save(figure: Figure, path: Path, formats: tuple[str, ...] = ("png", "pdf"), dpi: int = 110) -> None:
    """Write `path` with each suffix added."""
    for suffix in formats:
        with atomic_path(Path(f"{path}.{suffix}")) as draft:
            figure.savefig(draft, dpi=dpi)


def save_all(scores: Scores, folder: Path) -> None:
    for kind in KINDS:
        save(curve_plot(scores, kind), folder / kind)
    if by_attribute(scores):
        save(attribute_plots(scores), folder / "success-by-attribute")


def _draw(axes: Axes, scores: Scores, kind: Kind, title: str) -> None:
    # Styles go by the order given, so that a tracker looks the same in every plot.
    for (name, colour), dashes in zip(colours(scores).items(), itertools.cycle(DASHES), strict=False):
        curve = 100 * np.mean([getattr(one, kind.curve) for one in scores[name]], axis=0)
        axes.plot(kind.thresholds, curve, color=colour, linestyle=dashes, linewidth=1.6)
    axes.set(xlim=(0, kind.thresholds[-1]), ylim=(0, 100), xlabel=kind.x_label, ylabel="Frames (%)")
    axes.set_title(title, parse_math=False)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)


def _legend(axes: Axes, scores: Scores, kind: Kind, size: int) -> None:
    measure, lines = mean_of(kind.score), dict(zip(scores, axes.lines, strict=True))
    order = ranked(scores, measure)
    labels = [
        f"{measure(scores[name]):.1f}  {name if len(name) <= 32 else name[:31] + '…'}" for name in order
    ]
    legend = axes.legend(
        [lines[name] for name in order],
        labels,
        title=kind.legend,
        title_fontsize=size,
        alignment="left",
        fontsize=size,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
