"""Whether trackers know that the target is gone, and find it again: on real absences and on edited footage.

    python benchmarks/absences.py --trackers default fast nano vit csrt kcf
    python benchmarks/absences.py --trackers default --dataset otb --seed 1

From Python, with this folder on the path: `show(measure({"mine": make_tracker}))`.
A frame is flagged when the tracker says `lost`; for OpenCV's, when `update` returns False.
"""

import argparse
import json
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from absence_edits import EDITS, cases
from side_by_side import dataset_path, factories, run_together, specs

from keepsight import KeepsightError, datasets, evaluation
from keepsight.evaluation.tables import Table

KINDS = ("real", *EDITS)
GRACE_FRAMES = 5
RETURN_FRAMES = 30
SHARES = {
    "absent_flagged": "Absent frames flagged",
    "tracked_flagged": "Well-tracked frames flagged",
    "returns_found": "Returns found",
}


def outcomes(score):
    """For each of SHARES, whether it holds on each frame or return that it is about."""
    sequence, run = score.sequence, score.runs[0]
    later = np.arange(len(sequence.truth)) > run.start
    tracked = later & (score.timeline > 0.5)
    overdue, returns = np.zeros_like(later), []
    for first, stop in np.flatnonzero(np.diff(later & sequence.absent, prepend=False, append=False)).reshape(
        -1, 2
    ):
        overdue[first + GRACE_FRAMES : stop] = True
        # A return is the next true box after an absence that outlasts the grace.
        if stop - first > GRACE_FRAMES and sequence.visible[stop:].any():
            returns.append(stop + sequence.visible[stop:].argmax())
    found = [(tracked & ~run.lost)[back : back + RETURN_FRAMES].any() for back in set(returns)]
    return {"absent_flagged": run.lost[overdue], "tracked_flagged": run.lost[tracked], "returns_found": found}


def summarise(scores):
    each = [outcomes(score) for score in scores]
    figures = {"f_score": evaluation.summarise(scores)["f_score"]}
    for name in SHARES:
        values = np.concatenate([one[name] for one in each])
        figures[name] = {"percent": 100 * values.mean() if len(values) else None, "of": len(values)}
    return figures


def score_cases(makers, dataset="val", kinds=KINDS, seed=0, every=1):
    """{tracker: {kind: [SequenceScore]}}. `makers` maps names to functions that make a fresh tracker."""
    scores = {name: defaultdict(list) for name in makers}
    for kind, sequence in cases(datasets.load(dataset_path(dataset))[::every], kinds, seed):
        # Scores keep their sequence, and an edited one holds its frames in memory.
        bare = sequence if kind == "real" else replace(sequence, render=None)
        for name, run in run_together(makers, sequence).items():
            scores[name][kind].append(evaluation.score_sequence(bare, run))
    if not any(scores.values()):
        raise KeepsightError(f"{dataset} has no real absence.")
    return scores


def measure(makers, dataset="val", kinds=KINDS, seed=0, every=1):
    """{tracker: {kind or "all": figures}}, with each case's own figures under "cases"."""
    results = {}
    for name, by_kind in score_cases(makers, dataset, kinds, seed, every).items():
        everything = [score for own in by_kind.values() for score in own]
        results[name] = {kind: summarise(by_kind[kind]) for kind in KINDS if kind in by_kind}
        results[name]["all"] = summarise(everything)
        results[name]["cases"] = {score.sequence.name: summarise([score]) for score in everything}
    return results


def show(results, each_case=False):
    def share(figure):
        return f"{figure['percent']:.1f}% of {figure['of']}" if figure["of"] else None

    rows = []
    for name, own in results.items():
        lines = (own["cases"] if each_case else {}) | {kind: own[kind] for kind in own if kind != "cases"}
        rows += [
            [name, kind, *(share(one[key]) for key in SHARES), one["f_score"]] for kind, one in lines.items()
        ]
    print(Table(["Tracker", "Kind", *SHARES.values(), "Long-term F"], rows).markdown())


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    every_tracker = ["default", "fast", "nano", "vit", "csrt", "kcf"]
    parser.add_argument("--trackers", nargs="+", default=every_tracker, help="as for eval, settings included")
    parser.add_argument("--dataset", default="val", help="a path, or a name in KEEPSIGHT_DATA/data")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use only every Nth sequence")
    parser.add_argument("--cases", action="store_true", help="print a row for each case too")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    arguments = parser.parse_args()
    makers = factories(specs(arguments.trackers))
    results = measure(makers, arguments.dataset, arguments.kinds, arguments.seed, arguments.every)
    show(results, arguments.cases)
    if arguments.json:
        arguments.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    try:
        main()
    except KeepsightError as error:
        sys.exit(str(error))
