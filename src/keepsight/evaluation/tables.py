"""Scores arranged for reading: overall, by attribute and by sequence."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from keepsight.core.errors import unknown
from keepsight.evaluation.bootstrap import Interval, bootstrap, paired_bootstrap
from keepsight.evaluation.scoring import MEANS, Scores, SequenceScore, mask_means, summarise

type Measure = Callable[[list[SequenceScore]], float]

FAULTS = {"false_lost": "False lost", "wrong_unflagged": "Wrong, unflagged"}


class Table(NamedTuple):
    header: list[str]
    rows: list[list[Any]]  # floats are shown to `decimals` places, and None as a dash
    decimals: int = 1
    faults: tuple[str, ...] = ()  # the columns in which less is better

    def best(self, along: int) -> list[list[bool]]:
        """Which cells are the best of their column (`along=0`) or row (1), where there is a contest."""
        values = np.array(
            [[cell if isinstance(cell, float) else np.nan for cell in row] for row in self.rows]
        )
        values *= [-1 if name in self.faults else 1 for name in self.header]
        highest, lowest = (extreme.reduce(values, along, keepdims=True) for extreme in (np.fmax, np.fmin))
        return ((values == highest) & (highest > lowest)).tolist()

    def cells(self) -> list[list[str]]:
        def show(cell: Any) -> str:
            return (
                "-" if cell is None else f"{cell:.{self.decimals}f}" if isinstance(cell, float) else str(cell)
            )

        return [[show(cell) for cell in row] for row in (self.header, *self.rows)]

    def markdown(self) -> str:
        """Padded, so that it also reads well in a terminal."""
        cells = [[cell.replace("|", r"\|") for cell in row] for row in self.cells()]
        widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
        padded = [
            [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)] for row in cells
        ]
        return "\n".join(f"| {' | '.join(row)} |" for row in padded)


def mean_of(name: str) -> Measure:
    """The mean over sequences of one of `scoring.MEANS`."""
    return lambda scores: float(np.mean([getattr(one, name) for one in scores]))


mean_auc = mean_of("auc")


def ranked(scores: Scores, measure: Measure = mean_auc) -> list[str]:
    return sorted(scores, key=lambda name: -measure(scores[name]))


def by_attribute(scores: Scores) -> dict[str, dict[str, list[SequenceScore]]]:
    """For each attribute, every tracker's scores on the sequences that have it."""
    names = sorted({name for one in next(iter(scores.values())) for name in one.sequence.attributes})
    return {
        name: {
            tracker: [one for one in own if name in one.sequence.attributes]
            for tracker, own in scores.items()
        }
        for name in names
    }


def figures(scores: Scores, baseline: str | None = None) -> dict[str, dict[str, Any]]:
    """What `report --json` prints, best tracker first. Gains are over `baseline`, by default the best."""
    order = ranked(scores)
    baseline = order[0] if baseline is None else baseline
    if baseline not in scores:
        raise unknown("baseline", baseline, order)
    aucs = {name: [one.auc for one in scores[name]] for name in order}
    groups = by_attribute(scores)
    return {
        name: summarise(scores[name])
        | {
            "auc_interval": bootstrap(aucs[name])[1:],
            "auc_gain": {"over": baseline, **paired_bootstrap(aucs[name], aucs[baseline])._asdict()},
            "attributes": {
                key: _means(group[name]) | {"sequences": len(group[name])} for key, group in groups.items()
            },
            "per_sequence": {one.sequence.name: _means([one]) for one in scores[name]},
        }
        for name in order
    }


def summary_table(scores: Scores, baseline: str | None = None) -> Table:
    """The protocol's usual scores, and those that the data set's own benchmark quotes."""
    sequences = [one.sequence for one in next(iter(scores.values()))]
    columns = {"auc": "AUC", "precision": "Precision", "success_50": "IoU>0.5", "success_60": "IoU>0.6"}
    if next(iter(scores.values()))[0].runs[0].plan.protocol == "starts":
        columns = {"auc": "AUC", **FAULTS}
    elif sequences[0].benchmark == "got10k":
        columns |= {"ao": "AO", "sr_50": "SR 0.5", "sr_75": "SR 0.75"}
    elif sequences[0].benchmark == "lasot":
        columns |= {"normalised_precision": "Norm. precision at 0.2"}
    if sequences[0].benchmark not in ("otb", "got10k") and any(one.absent.any() for one in sequences):
        columns |= {"f_score": "Long-term F"}
    found = figures(scores, baseline)
    if any("j" in own for own in found.values()):
        columns |= {"j": "J", "f": "F"}
    rows = [[name, *map(own.get, columns)] for name, own in found.items()]
    table = Table(
        ["Tracker", *columns.values()], rows, 2, tuple(columns[key] for key in FAULTS if key in columns)
    )
    if any(own["fps"] for own in found.values()):
        table.header.append("Frames/s")
        for row, own in zip(table.rows, found.values(), strict=True):
            row.append(own["fps"] and round(own["fps"]))
    if len(found) > 1:
        table.header.append("AUC gain [95%]")
        for row, own in zip(table.rows, found.values(), strict=True):
            over, *gain = own["auc_gain"].values()
            row.append("baseline" if over == row[0] else Interval(*gain))
    return table


def attribute_table(scores: Scores, measure: Measure = mean_auc) -> Table:
    """A row a tracker, a column an attribute (with its number of sequences), and all sequences last."""
    groups = {**by_attribute(scores), "All": scores}
    header = [f"{name} ({len(next(iter(group.values())))})" for name, group in groups.items()]
    rows = [[name, *(measure(group[name]) for group in groups.values())] for name in ranked(scores, measure)]
    return Table(["Tracker", *header], rows)


def sequence_table(scores: Scores, measure: Measure = mean_auc) -> Table:
    order = ranked(scores, measure)
    across = zip(*(scores[name] for name in order), strict=True)
    return Table(
        ["Sequence", *order], [[row[0].sequence.name, *(measure([one]) for one in row)] for row in across]
    )


def _means(scores: list[SequenceScore]) -> dict[str, float]:
    return {name: mean_of(name)(scores) for name in MEANS} | mask_means(scores)
