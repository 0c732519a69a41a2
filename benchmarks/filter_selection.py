"""Our counterparts of Xie et al.'s Tables 2 to 5, and of their figures 1, 2, 5 and 6 to 11.

    python benchmarks/filter_selection.py [-o build/filter-selection] [--results RESULTS]

It trains whichever policies are missing from OUTPUT/runs, tracks whatever is missing from RESULTS, and
writes tables.md and the figures. Stop it at any time: it resumes.
"""

import argparse
import json
import sys
from functools import partial
from pathlib import Path

import numpy as np
from side_by_side import SHARED, factories, run_together

import keepsight
from keepsight import datasets, evaluation
from keepsight.cli.app import run as run_command
from keepsight.demo import Scene
from keepsight.evaluation import plots, strips, tables
from keepsight.evaluation.experiment import Experiment
from keepsight.evaluation.protocols import first_start
from keepsight.evaluation.results import Results
from keepsight.models import weights
from keepsight.selection.picture import decisions, stacked
from keepsight.selection.rules import Oracle
from keepsight.training.selector.curves import reward_plot

# Each run's options for `keepsight train selector`.
RUNS = {
    "ppo-3": "",
    "ppo-3-seed-1": "--seed 1",
    "ppo-3-seed-2": "--seed 2",
    "a2c-3": "--algorithm a2c --checkpoints 1",
    "dqn-3": "--algorithm dqn --checkpoints 1",
    "ppo-4": "--filters 4 --warm-start 20000 --checkpoints 1",
}
SEEDS = ["ppo-3", "ppo-3-seed-1", "ppo-3-seed-2"]
PEERS = ["SRDCF", "DSST", "KCF"]


def train(folder):
    for name, options in RUNS.items():
        data = [str(SHARED / "data/train"), "--val", str(SHARED / "data/val"), "-o", str(folder / name)]
        finished = (folder / name / "selector.json").exists()
        if not finished and (status := run_command(["train", "selector", *data, *options.split()])):
            sys.exit(status)


def track(specs, sequences, folder, oracle=False):
    """As `keepsight eval` does, but decoding each sequence once for all trackers."""
    experiment = Experiment([f"{label}={spec}" for label, spec in specs.items()], sequences, folder)
    always, oracles = keepsight.create("cf-select", policy="always"), Results(folder / "oracle")
    stamp = {"tracker": always.fingerprint()}
    for sequence in sequences:
        start = first_start(sequence)
        jobs = {job.label: job for job in experiment.pending if job.sequence is sequence}
        makers = dict(factories({label: job.spec for label, job in jobs.items()}))
        if oracle and not oracles.is_current(sequence, start, stamp):
            makers["oracle"] = partial(Oracle, always.engine, sequence.truth[start.frame :])
        for label, run in (run_together(makers, sequence) if makers else {}).items():
            own = experiment._stamp(jobs[label]) if label in jobs else stamp
            Results(folder / label).save(sequence, start, run, own)
    return evaluation.read_scores(sequences, [folder], [*specs, *(["oracle"] if oracle else [])])


def table(scores, baseline):
    """In the order given, with the paired gain in AUC over `baseline`."""
    rows = []
    for name, own in scores.items():
        gain = evaluation.paired_bootstrap(*([one.auc for one in each] for each in (own, scores[baseline])))
        means = [tables.mean_of(measure)(own) for measure in ("auc", "success_60", "precision")]
        rows.append([name, *means, None if name == baseline else gain])
    return tables.Table(["Tracker", "AUC", "OS", "DP", f"AUC over {baseline} [95%]"], rows).markdown()


def seeds_table(scores):
    aucs = {name: np.array([one.auc for one in own]) for name, own in scores.items()}
    mean = np.mean([aucs[name] for name in SEEDS], 0)
    gains = [evaluation.paired_bootstrap(mean, aucs[name]) for name in ("always", "random", "dcfnet")]
    return tables.Table(
        ["AUC", "Over always", "Over random", "Over dcfnet"], [[mean.mean(), *gains]]
    ).markdown()


def training_table(histories):
    rows = [
        [
            name,
            " / ".join(f"{one['auc']:.1f}" for one in own["checkpoints"]),
            own["checkpoints"][-1]["shares"],
        ]
        for name, own in histories.items()
    ]
    return tables.Table(["Run", "Validation AUC at each checkpoint", "Shares of choices"], rows).markdown()


def only(scores, names=None, sequences=None):
    return {
        name: [one for one in scores[name] if sequences is None or one.sequence in sequences]
        for name in names or scores
    }


def draw_decisions(path):
    """Before, during and after an occlusion in the generated scene."""
    scene = Scene(mast=0.06)
    found = list(decisions(keepsight.create("cf-select"), scene, scene.truth[0]))
    hardest = int(np.argmin([one.estimate.confidence for one in found[:110]]))
    stacked(found[index].picture for index in (hardest // 3, hardest, hardest + 30)).save(path, quality=88)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("-o", "--output", type=Path, default=Path("build/filter-selection"))
    parser.add_argument("--results", type=Path, help="holds otb/ and val/; by default OUTPUT/results")
    arguments = parser.parse_args()
    output, runs = arguments.output, arguments.output / "runs"
    results = arguments.results or output / "results"
    train(runs)
    histories = {name: json.loads((runs / name / "history.json").read_bytes()) for name in RUNS}

    trained = {name: f"cf-select:{runs / name}/selector.onnx" for name in RUNS}
    core = {name: trained[name] for name in SEEDS}
    core |= {"always": "cf-select:always", "random": "cf-select:random", "dcfnet": "dcfnet"}
    others = {name: spec for name, spec in trained.items() if name not in SEEDS} | {"apce": "cf-select:apce"}
    # The seed that validates best is the one to ship.
    best = max(
        SEEDS, key=lambda name: weights.read_manifest(runs / name / "selector.onnx")["validation"]["auc"]
    )
    steps = [one["steps"] for one in histories["ppo-3"]["checkpoints"]]
    snapshots = {f"{n} frames": f"cf-select:{runs}/ppo-3/checkpoints/{n}.onnx" for n in steps}

    otb = datasets.load(SHARED / "data/otb")
    early = datasets.select(otb, subset="otb2013")
    scores = track(core, otb, results / "otb")
    held_out = track(core, datasets.load(SHARED / "data/val"), results / "val")
    variants = track(others, early, output / "variants", oracle=True)
    growth = track(snapshots, early, output / "snapshots")
    chosen = {"cf-select": scores[best]}
    rivals = (
        chosen | only(scores, ["dcfnet"]) | evaluation.read_scores(otb, [SHARED / "peers/results"], PEERS)
    )
    strategies = only(chosen | scores, ["cf-select", "always", "random"], early) | variants

    sections = {
        f"Table 2: the {len(early)} targets that are in OTB-2013": table(only(rivals, None, early), "dcfnet"),
        f"Table 3: all {len(otb)} targets": table(rivals, "dcfnet"),
        "Table 4: training length": table(growth, next(iter(growth))),
        "Table 5: update strategies": table(strategies, "always"),
        f"On data/otb (cf-select is {best})": table(scores, "always"),
        "On data/otb, against random": table(only(scores, [*SEEDS, "random"]), "random"),
        "Three seeds' mean on data/otb": seeds_table(scores),
        "On data/val": table(held_out, "always"),
        "Three seeds' mean on data/val": seeds_table(held_out),
        "Attributes (AUC)": tables.attribute_table(rivals | only(scores, ["always"])).markdown(),
        "Training": training_table(histories),
    }
    text = "\n".join(f"## {title}\n\n{body}\n" for title, body in sections.items())
    (output / "tables.md").write_text(text, encoding="utf-8")
    print(text)

    figures = {
        "figure-9": reward_plot(
            {name: own["episodes"] for name, own in histories.items() if "seed" not in name}
        ),
        "figure-11": plots.attribute_plots(rivals),
    }
    for number, group in ((6, only(rivals, None, early)), (7, growth), (8, strategies)):
        figures |= {
            f"figure-{number}-{kind}": plots.curve_plot(group, kind) for kind in ("success", "precision")
        }
    for name, figure in figures.items():
        plots.save(figure, output / name, ("png",), dpi=90)
    strips.strips(rivals, dict.fromkeys(("Girl", "Girl2", "DragonBaby", "Lemming"), 5)).save(
        output / "figure-10.jpg"
    )
    draw_decisions(output / "figure-5.jpg")


if __name__ == "__main__":
    main()
