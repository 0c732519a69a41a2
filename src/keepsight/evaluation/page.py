"""The report as one HTML page that needs no other file and no network."""

import base64
import io
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from keepsight.datasets.attributes import meanings
from keepsight.evaluation import plots, tables
from keepsight.evaluation.palette import colours
from keepsight.evaluation.scoring import Scores, SequenceScore

TIMELINE_POINTS = 300
TIMELINE_TICKS = 7
SHOWN_AT_FIRST = 3

_TEMPLATES = Environment(
    loader=PackageLoader("keepsight.evaluation"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def report_page(scores: Scores, title: str, baseline: str | None = None) -> str:
    attributes = tables.by_attribute(scores)
    return _TEMPLATES.get_template("report.html").render(
        title=title,
        summary=tables.summary_table(scores, baseline),
        plots=[_plot(scores, kind) for kind in plots.KINDS],
        by_attribute=tables.attribute_table(scores) if attributes else None,
        meanings=meanings(attributes),
        by_sequence=tables.sequence_table(scores),
        colours=colours(scores),
        shown=tables.ranked(scores)[:SHOWN_AT_FIRST],
        charts=[_chart(across) for across in zip(*scores.values(), strict=True)],
        most_points=TIMELINE_POINTS,
    )


def _plot(scores: Scores, kind: str) -> dict[str, str]:
    figure, plot = plots.curve_plot(scores, kind), {"kind": kind, "title": plots.KINDS[kind].title}
    for suffix in ("png", "pdf"):
        file = io.BytesIO()
        figure.savefig(file, format=suffix, dpi=150)
        plot[suffix] = base64.b64encode(file.getvalue()).decode()
    return plot


def _chart(across: tuple[SequenceScore, ...]) -> dict[str, Any]:
    """One sequence's timelines. A point covers `step` frames."""
    frames = len(across[0].timeline)
    step = -(-frames // TIMELINE_POINTS)
    spacings = (leading * 10**power for power in range(9) for leading in (1, 2, 5))
    spacing = next(spacing for spacing in spacings if frames <= TIMELINE_TICKS * spacing)
    return {
        "name": across[0].sequence.name,
        "frames": frames,
        "step": step,
        "ticks": range(0, frames, spacing),
        "paths": [_path(one, step) for one in across],
    }


def _path(score: SequenceScore, step: int) -> str:
    """SVG path data: x is a point's first frame, and y its mean overlap over all runs, in percent."""
    timelines = np.array(score.timelines)
    bins = np.arange(timelines.shape[1]) // step
    counts, sums = (
        np.bincount(bins, (~np.isnan(timelines)).sum(0)),
        np.bincount(bins, np.nansum(timelines, 0)),
    )
    places = np.flatnonzero(counts)
    heights = np.rint(100 * sums[places] / counts[places]).astype(int)
    points = zip(places * step, heights, np.diff(places, prepend=-2) == 1, strict=True)
    return "".join(f"L{x} {y}" if joined else f"M{x} {y}h0" for x, y, joined in points)
