"""The report as one HTML page that needs no other file, no script and no network."""

import base64
import io
from html import escape

import numpy as np

from keepsight.evaluation import plots, tables
from keepsight.evaluation.metrics import Floats
from keepsight.evaluation.palette import colours
from keepsight.evaluation.scoring import Scores
from keepsight.evaluation.tables import Table

TIMELINE_POINTS = 300

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1240px; margin: 2em auto; padding: 0 1em }
h2 { margin: 1.8em 0 .2em } p, figcaption { color: #555 } figure { margin: 0 } img { width: 100% }
.scroll { overflow-x: auto } .best { font-weight: 700; background: #e9f4ea }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25em .7em; text-align: right; border-bottom: 1px solid #e2e2e2; white-space: nowrap }
th { background: #f3f3f3 } th:first-child, td:first-child { text-align: left }
.grid { display: grid; gap: 1em; grid-template-columns: repeat(auto-fill, minmax(min(100%, 480px), 1fr)) }
svg { width: 100%; height: 80px; background: #f7f7f7; display: block }
path { fill: none; stroke-width: 1.3; stroke-linecap: round; vector-effect: non-scaling-stroke }
label { margin-right: 1em; white-space: nowrap }
"""


def report_page(scores: Scores, title: str, baseline: str | None = None) -> str:
    count = len(next(iter(scores.values())))
    parts = [
        f"<h1>{escape(title)}</h1>",
        f"<p>{count} sequences. Scores are in percent; the best possible AUC is 95.2. Precision is at 20 px. "
        "Intervals are paired bootstraps over sequences.</p>",
        _table(tables.summary_table(scores, baseline), best_along=0),
        f'<h2>Plots</h2><div class="grid">{"".join(_plot(scores, kind) for kind in plots.KINDS)}</div>',
    ]
    if tables.by_attribute(scores):
        parts += ["<h2>AUC by attribute</h2>", _table(tables.attribute_table(scores), best_along=0)]
    parts += [
        "<h2>AUC by sequence</h2>",
        _table(tables.sequence_table(scores), best_along=1),
        _timelines(scores),
    ]
    switches = "".join(f"body:has(#t{i}:not(:checked)) .t{i} {{ display: none }}" for i in range(len(scores)))
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{STYLE}{switches}</style></head><body>\n"
        + "\n".join(parts)
        + "\n</body></html>\n"
    )


def _table(table: Table, best_along: int) -> str:
    """Marks the best of each column (`best_along=0`) or row (1)."""
    values = np.array([[cell if isinstance(cell, float) else -np.inf for cell in row] for row in table.rows])
    scored = np.isfinite(values)
    best = (
        scored
        & (values == values.max(best_along, keepdims=True))
        & (scored.sum(best_along, keepdims=True) > 1)
    )
    header, *rows = table.cells()
    lines = ["".join(f"<th>{escape(cell)}</th>" for cell in header)]
    for row, marks in zip(rows, best, strict=True):
        opening = ['<td class="best">' if mark else "<td>" for mark in marks]
        lines.append("".join(f"{tag}{escape(cell)}</td>" for tag, cell in zip(opening, row, strict=True)))
    return f'<div class="scroll"><table>{"".join(f"<tr>{line}</tr>" for line in lines)}</table></div>'


def _plot(scores: Scores, kind: str) -> str:
    figure, addresses = plots.curve_plot(scores, kind), []
    for suffix, media in (("png", "image/png"), ("pdf", "application/pdf")):
        file = io.BytesIO()
        figure.savefig(file, format=suffix, dpi=150)
        addresses.append(f"data:{media};base64,{base64.b64encode(file.getvalue()).decode()}")
    return (
        f'<figure><img alt="{plots.KINDS[kind].title} plot" src="{addresses[0]}">'
        f'<figcaption><a download="{kind}.pdf" href="{addresses[1]}">Save as PDF</a></figcaption></figure>'
    )


def _timelines(scores: Scores) -> str:
    palette, shown = colours(scores), tables.ranked(scores)[:3]
    switches = " ".join(
        f'<label style="color:{colour}"><input type="checkbox" id="t{i}"{" checked" * (name in shown)}>'
        f"{escape(name)}</label>"
        for i, (name, colour) in enumerate(palette.items())
    )
    charts = []
    for across in zip(*scores.values(), strict=True):
        lines = "".join(
            f'<path class="t{i}" stroke="{colour}" d="{_path(one.timeline)}"/>'
            for i, (one, colour) in enumerate(zip(across, palette.values(), strict=True))
        )
        width = max(min(len(across[0].timeline), TIMELINE_POINTS) - 1, 1)
        charts.append(
            f"<figure><figcaption>{escape(across[0].sequence.name)}, "
            f"{len(across[0].timeline)} frames</figcaption>"
            f'<svg viewBox="0 0 {width} 100" preserveAspectRatio="none">'
            f'<path stroke="#ccc" d="M0 50H{width}"/>{lines}</svg></figure>'
        )
    return (
        "<h2>Overlap timelines</h2><p>Overlap with the truth from 0 to 1, with a line at 0.5. "
        f"Gaps have no true box. Long sequences are averaged into {TIMELINE_POINTS} points.</p>"
        f'<p>{switches}</p><div class="grid">{"".join(charts)}</div>'
    )


def _path(timeline: Floats) -> str:
    bins = np.arange(len(timeline)) * min(len(timeline), TIMELINE_POINTS) // len(timeline)
    counts, sums = np.bincount(bins, ~np.isnan(timeline)), np.bincount(bins, np.nan_to_num(timeline))
    places = np.flatnonzero(counts)
    heights = np.rint(100 - 100 * sums[places] / counts[places]).astype(int)
    points = zip(places.tolist(), heights.tolist(), (np.diff(places, prepend=-2) == 1).tolist(), strict=True)
    return "".join(f"L{x} {y}" if joined else f"M{x} {y}h0" for x, y, joined in points)
