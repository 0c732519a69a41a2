"""The plot of accuracy against speed."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter
from matplotlib.transforms import Bbox

from keepsight.evaluation.plots import save

# By whether the tracker is a peer.
STYLES = {
    False: {"label": "Keepsight", "color": "#0072b2", "marker": "o"},
    True: {"label": "Others", "color": "#666666", "marker": "s"},
}
# Offsets in points, and alignments.
SIDES = (
    (0, 7, "center", "bottom"),
    (8, 0, "left", "center"),
    (0, -8, "center", "top"),
    (-8, 0, "right", "center"),
)


def draw(panels, path):
    """`panels` has, for each data set's name, a `(title, speed, auc, is_peer)` a tracker."""
    figure = Figure((5.2 * len(panels), 4.2), layout="constrained")
    row = figure.subplots(1, len(panels), squeeze=False, sharex=True, sharey=True)[0]
    for axes, (name, points) in zip(row, panels.items(), strict=True):
        for kind, style in STYLES.items():
            places = [(speed, auc) for _, speed, auc, is_peer in points if is_peer == kind]
            axes.scatter(*np.reshape(places, (-1, 2)).T, s=55, zorder=3, **style)
        axes.set(xscale="log", title=f"data/{name}", xlabel="Speed on one thread (× NanoTrack v2)")
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        axes.xaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_major_locator(MaxNLocator(integer=True, steps=(1, 2, 5)))
        axes.margins(0.12)
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    row[0].set_ylabel("Success AUC (%)")
    row[0].legend(loc="best")
    figure.draw_without_rendering()
    for axes, points in zip(row, panels.values(), strict=True):
        _label(axes, points)
    save(figure, path.with_suffix(""), (path.suffix[1:],))


def _label(axes, points):
    """Put each name on the side of its point where it covers least."""
    centres = axes.transData.transform([(speed, auc) for _, speed, auc, _ in points])
    taken = [Bbox([centre - 5, centre + 5]) for centre in centres]
    for title, speed, auc, is_peer in points:
        text = axes.annotate(title, (speed, auc), (0, 0), textcoords="offset points", in_layout=False)
        text.set(color=STYLES[is_peer]["color"], weight="bold" if title == "default" else "normal")

        def put(side, text=text):
            text.set(position=side[:2], horizontalalignment=side[2], verticalalignment=side[3])
            return text.get_window_extent()

        taken.append(put(min(SIDES, key=lambda side: put(side).count_overlaps(taken))))
