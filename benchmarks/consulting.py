"""The default tracker's learned policy against fixed rules at equal cost, and how true its confidence is.

    python benchmarks/consulting.py --dataset otb

Each preset's `period` and `threshold` make those rules cost about what its learned policy costs.
"""

import argparse
from functools import partial

import numpy as np
from side_by_side import dataset_path, run_together

from keepsight import datasets, evaluation
from keepsight.evaluation.tables import Table, mean_auc
from keepsight.presets import from_spec

SPECS = [
    *(f"default:{policy}" for policy in ("learned", "periodic", "threshold", "always", "never")),
    *(f"fast:{policy}" for policy in ("learned", "periodic", "threshold")),
]
EDGES = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)


def run(specs, sequences):
    """Each spec's scores, and its runs of the matcher for each frame."""
    scores, looks = {spec: [] for spec in specs}, dict.fromkeys(specs, 0)
    for sequence in sequences:
        trackers = {spec: from_spec(spec) for spec in specs}
        for spec, one in run_together(
            {spec: partial(trackers.get, spec) for spec in specs}, sequence
        ).items():
            scores[spec].append(evaluation.score_sequence(sequence, one))
            looks[spec] += trackers[spec].engine.matcher.looks
    frames = sum(len(sequence.truth) for sequence in sequences)
    return scores, {spec: count / frames for spec, count in looks.items()}


def policy_table(scores, looks):
    """Each row against the first one of its preset."""
    rows, firsts = [], {}
    for spec, own in scores.items():
        aucs = [one.auc for one in own]
        first = firsts.setdefault(spec.partition(":")[0], aucs)
        gain = None if first is aucs else str(evaluation.paired_bootstrap(aucs, first))
        rows.append([spec, f"{looks[spec]:.2f}", mean_auc(own), gain])
    return Table(["Policy", "Matcher runs a frame", "AUC", "Against the first"], rows)


def calibration_table(scores):
    """An absent target counts as a miss."""
    known = [(one, one.sequence.visible | one.sequence.absent) for one in scores]
    confidence = np.concatenate([one.runs[0].confidence[rows][1:] for one, rows in known])
    good = np.concatenate([one.timeline[rows][1:] > 0.5 for one, rows in known])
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
    scores, looks = run(arguments.trackers, datasets.load(dataset_path(arguments.dataset)))
    print(policy_table(scores, looks).markdown())
    table, error = calibration_table(scores[arguments.trackers[0]])
    print(f"\n{arguments.trackers[0]}: expected calibration error {error:.3f}\n{table.markdown()}")


if __name__ == "__main__":
    main()
