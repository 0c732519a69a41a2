"""The default tracker's learned policy against fixed rules at equal cost, and how true its confidence is.

    python benchmarks/consulting.py --dataset otb

Runs follow the `starts` protocol. Each preset's `period` and `threshold` make those rules cost about
what its learned policy costs.
"""

import argparse

import numpy as np
from side_by_side import dataset_path

from keepsight import datasets, evaluation
from keepsight.evaluation.tables import Table, mean_auc
from keepsight.presets import from_spec

SPECS = [
    *(f"default:{policy}" for policy in ("learned", "periodic", "threshold", "always", "never")),
    *(f"fast:{policy}" for policy in ("learned", "periodic", "threshold")),
]
EDGES = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)


def run(spec, sequences):
    """Its scores, and its runs of the matcher for each frame."""
    scores, runs, trackers = [], 0, []

    def make():
        trackers.append(from_spec(spec))
        return trackers[-1]

    for sequence in sequences:
        scores += evaluation.score_all(make, [sequence], "starts")
        runs += sum(tracker.engine.matcher.runs for tracker in trackers)
        trackers.clear()
    return scores, runs / sum(len(run.frames) for one in scores for run in one.runs)


def policy_table(outcomes):
    """Each row against the first one of its preset."""
    rows, firsts = [], {}
    for spec, (own, runs) in outcomes.items():
        aucs = [one.auc for one in own]
        first = firsts.setdefault(spec.partition(":")[0], aucs)
        gain = None if first is aucs else str(evaluation.paired_bootstrap(aucs, first))
        rows.append([spec, f"{runs:.2f}", mean_auc(own), gain])
    return Table(["Policy", "Matcher runs a frame", "AUC", "Against the first"], rows)


def calibration_table(scores):
    """An absent target counts as a miss."""
    confidence, good = [], []
    for one in scores:
        known = one.sequence.visible | one.sequence.absent
        for run, timeline in zip(one.runs, one.timelines, strict=True):
            rows = run.frames[1:][known[run.frames[1:]]]
            confidence.extend(run.confidence[rows])
            good.extend(timeline[rows] > 0.5)
    confidence, good = np.array(confidence), np.array(good)
    bins, rows, error = np.digitize(confidence, EDGES[1:-1]), [], 0.0
    for index in np.unique(bins):
        inside = bins == index
        said, found = float(confidence[inside].mean()), float(good[inside].mean())
        rows.append([f"{EDGES[index]} to {EDGES[index + 1]}", int(inside.sum()), said, found])
        error += float(inside.mean()) * abs(said - found)
    return Table(["Confidence", "Frames", "Its mean", "Share with IoU > 0.5"], rows, 2), error


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--dataset", default="val", help="a path, or a name in KEEPSIGHT_DATA/data")
    parser.add_argument("--trackers", nargs="+", default=SPECS)
    arguments = parser.parse_args()
    sequences = datasets.load(dataset_path(arguments.dataset))
    outcomes = {spec: run(spec, sequences) for spec in arguments.trackers}
    print(policy_table(outcomes).markdown())
    table, error = calibration_table(outcomes[arguments.trackers[0]][0])
    print(f"\n{arguments.trackers[0]}: expected calibration error {error:.3f}\n{table.markdown()}")


if __name__ == "__main__":
    main()
