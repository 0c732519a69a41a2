"""Our counterparts of Meshgi et al.'s Table 1 and figures 1 and 3 to 5.

    python benchmarks/qact.py

Trains the tables that are not in the output folder yet. Then it runs them and the baselines over the
data set, from one decode.
"""

import argparse
import json
import sys
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from side_by_side import SHARED, dataset_path, run_together

from keepsight import datasets, evaluation
from keepsight.cli.app import run as run_command
from keepsight.cotracking.engine import SHIPPED_TABLE
from keepsight.cotracking.picture import draw_uncertainty
from keepsight.demo import Scene
from keepsight.evaluation import metrics, plots, tables
from keepsight.evaluation.strips import strips
from keepsight.presets import from_spec
from keepsight.training.qact.curves import learning_curves

BASELINES = {"knn": "qact:knn", "svm": "qact:svm", "cotrack": "cotrack", "fixed": "qact:fixed"}
PEERS = ("TLD", "Struck", "MEEM", "MUSTer", "Staple", "SRDCF")


def train(output, runs):
    """Each run's folder."""
    folders = [output / f"learned-{seed}" for seed in range(runs)]
    for seed, folder in enumerate(folders):
        options = [f"--val={dataset_path('val')}", f"--seed={seed}", f"--output={folder}"]
        trained = (folder / SHIPPED_TABLE).exists()
        if not trained and (status := run_command(["train", "qact", str(dataset_path("train")), *options])):
            sys.exit(status)
    return folders


def track(specs, sequences):
    """Each tracker's scores, and its query rate in percent."""
    scores, counts = defaultdict(list), defaultdict(lambda: np.zeros(2))
    for sequence in sequences:
        print(sequence.name, file=sys.stderr, flush=True)
        trackers = {name: from_spec(spec) for name, spec in specs.items()}
        for name, run in run_together(
            {name: partial(trackers.get, name) for name in specs}, sequence
        ).items():
            scores[name].append(evaluation.score_sequence(sequence, run))
            counts[name] += trackers[name].engine.query_count, trackers[name].engine.sample_count
    return dict(scores), {name: 100 * queries / samples for name, (queries, samples) in counts.items()}


def mean_run(runs):
    """Several trainings as one tracker, whose curves on each sequence are their means."""
    return [
        replace(
            across[0],
            runs=[one.runs[0] for one in across],
            success_curve=np.mean([one.success_curve for one in across], axis=0),
            precision_curve=np.mean([one.precision_curve for one in across], axis=0),
        )
        for across in zip(*runs, strict=True)
    ]


def summary(scores, query_rates):
    aucs = {name: [one.auc for one in own] for name, own in scores.items()}
    against = ("fixed", "svm", "knn")
    header = ["Tracker", "AUC", "Pooled AUC", "Precision", "Queries (%)", "Frames/s"]
    table = tables.Table([*header, *(f"Gain on {name}" for name in against)], [])
    for name, own in scores.items():
        figures = evaluation.summarise(own)
        seconds = np.concatenate([run.cpu_seconds[run.start + 1 :] for one in own for run in one.runs])
        speed = round(1 / seconds.mean()) if name in query_rates else None
        gains = [
            evaluation.paired_bootstrap(aucs[name], aucs[other]) if other != name else None
            for other in against
        ]
        table.rows.append(
            [
                name,
                figures["auc"],
                figures["pooled_auc"],
                figures["precision"],
                query_rates.get(name),
                speed,
                *gains,
            ]
        )
    return table


def spread_plot(scores, runs):
    """Figure 3: the mean of the training runs, inside their range, against the fixed margin."""
    figure = plots.curve_plot({name: scores[name] for name in ("learned", "fixed", "svm", "knn")})
    curves = [100 * np.mean([one.success_curve for one in run], axis=0) for run in runs]
    axes = figure.axes[0]
    low, high = np.min(curves, axis=0), np.max(curves, axis=0)
    axes.fill_between(
        metrics.OVERLAP_THRESHOLDS, low, high, color=axes.lines[0].get_color(), alpha=0.25, lw=0
    )
    return figure


def uncertainty_picture():
    """Figure 1, as the generated balloon starts to pass behind the mast."""
    scene, tracker = Scene(), from_spec("qact")
    tracker.init(scene.frame(0), scene.truth[0])
    for index in range(1, 84):
        tracker.update(scene.frame(index))
    return draw_uncertainty(tracker, scene.frame(index))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--dataset", default="otb", help="a path, or a name in KEEPSIGHT_DATA/data")
    parser.add_argument("--runs", type=int, default=5, help="training runs")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use only every Nth sequence")
    parser.add_argument("--output", "-o", type=Path, default=Path("build/qact"))
    arguments = parser.parse_args()
    output, sequences = arguments.output, datasets.load(dataset_path(arguments.dataset))[:: arguments.every]

    folders = train(output, arguments.runs)
    learned = {folder.name: f"qact:{folder / SHIPPED_TABLE}" for folder in folders}
    each, query_rates = track(BASELINES | learned, sequences)
    runs = [each[name] for name in learned]
    scores = {name: each[name] for name in BASELINES} | {"learned": mean_run(runs)}
    query_rates["learned"] = float(np.mean([query_rates[name] for name in learned]))
    if arguments.dataset == "otb":
        scores |= evaluation.read_scores(sequences, [SHARED / "peers" / "results"], PEERS)

    parts = summary(scores | each, query_rates), tables.attribute_table(scores), tables.sequence_table(scores)
    text = "\n\n".join(table.markdown() for table in parts)
    (output / "tables.md").write_text(text + "\n", encoding="utf-8")
    print(text)

    curves = [json.loads((folder / "curves.json").read_bytes()) for folder in folders]
    plots.save(learning_curves(curves), output / "learning")
    plots.save(spread_plot(scores, runs), output / "figure-3")
    compared = {name: scores[name] for name in ("learned", *PEERS) if name in scores}
    for kind in ("precision", "success"):
        plots.save(plots.curve_plot(compared, kind), output / f"figure-4-{kind}")
    shown = sequences[:: max(len(sequences) // 6, 1)]
    strips(compared, {sequence.name: 5 for sequence in shown}).save(output / "figure-5.png")
    uncertainty_picture().save(output / "figure-1.png")


if __name__ == "__main__":
    main()
