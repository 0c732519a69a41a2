"""A colour for each tracker, the same in plots, timelines and strips."""

import itertools
from collections.abc import Iterable

PALETTE = (
    *("#e6194b", "#0072b2", "#1a9e4b", "#f58518", "#8e44ad", "#17becf", "#e377c2"),
    *("#8c564b", "#b5b400", "#555555", "#1b2a80", "#7fbf7f", "#f2a6a0", "#9aa7e0"),
)


def colours(names: Iterable[str]) -> dict[str, str]:
    return dict(zip(names, itertools.cycle(PALETTE), strict=False))
