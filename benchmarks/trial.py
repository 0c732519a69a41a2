"""What the papers' trials share: long runs that resume, scores by `starts`, and gains over seeds."""

import argparse
import json
import sys
from functools import cache
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from side_by_side import dataset_path, run_together

from keepsight import datasets, evaluation
from keepsight.box import overlaps
from keepsight.cli.app import run as run_command
from keepsight.core.atomic import write_atomic
from keepsight.evaluation import plots
from keepsight.evaluation.bootstrap import RESAMPLES, Interval
from keepsight.evaluation.protocols import starts
from keepsight.evaluation.tables import Table
from keepsight.presets import from_spec
from keepsight.selection.engine import PoolEngine
from keepsight.selection.rules import Oracle

SETS = ("val", "otb")
ORACLE = "oracle "  # before a spec


def parser(description, output, runs):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("-o", "--output", type=Path, default=Path(output))
    parser.add_argument("--runs", nargs="+", choices=runs, default=list(runs), help="by default, all")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--train-only", action="store_true", help="to share runs out between cores")
    return parser


def train(kind, runs, arguments, *more):
    """Each run's folders, one for each seed. A run is resumed unless it has finished with these options."""
    folders = {
        name: [arguments.output / f"{name}-{seed}" for seed in arguments.seeds] for name in arguments.runs
    }
    for name, own in folders.items():
        for seed, folder in zip(arguments.seeds, own, strict=True):
            options, done = [*runs[name].split(), *more, f"--seed={seed}"], folder / "finished.json"
            if not done.exists() or json.loads(done.read_bytes()) != options:
                data = str(dataset_path("train")), f"--val={dataset_path('val')}", f"--output={folder}"
                if status := run_command(["train", kind, *data, *options]):
                    sys.exit(status)
                write_atomic(done, json.dumps(options).encode())
    if arguments.train_only:
        sys.exit()
    return folders


class MarginOracle(Oracle):
    def overlaps(self, seen, truth):
        return overlaps(self.engine.offers(seen)[0], truth)


def make(spec, truth):
    tracker = from_spec(spec.removeprefix(ORACLE))
    if not spec.startswith(ORACLE):
        return tracker
    return (Oracle if isinstance(tracker.engine, PoolEngine) else MarginOracle)(tracker.engine, truth)


@cache
def sequences(name):
    return datasets.load(dataset_path(name))


class Scorer:
    """Scores by `starts`, stored under each tracker's fingerprint. Trackers share a sequence's decoding."""

    def __init__(self, output):
        self.folder = output / "scores"

    def __call__(self, groups, sets=SETS):
        """`groups` has a spec, or one for each seed, by name. Gives (seeds, sequences, 3) arrays of the AUC,
        and of a co-tracker's queries and samples.
        """
        groups = {name: [specs] if isinstance(specs, str) else specs for name, specs in groups.items()}
        keys = {spec: self._key(spec) for specs in groups.values() for spec in specs}
        rows = [self._score(keys, name, sequence) for name in sets for sequence in sequences(name)]
        return {
            name: np.array([[row[spec] for row in rows] for spec in specs]) for name, specs in groups.items()
        }

    def _key(self, spec):
        return "oracle-" * spec.startswith(ORACLE) + from_spec(spec.removeprefix(ORACLE)).fingerprint()[:16]

    def _score(self, keys, name, sequence):
        paths = {spec: self.folder / key / name / f"{sequence.name}.json" for spec, key in keys.items()}
        missing = {path: spec for spec, path in paths.items() if not path.exists()}
        runs, counts = {path: [] for path in missing}, {path: np.zeros(2) for path in missing}
        for start in starts(sequence, "starts") if missing else ():
            truth = sequence.truth[start.frames(len(sequence.truth))]
            trackers = {path: make(spec, truth) for path, spec in missing.items()}
            makers = {path: lambda one=one: one for path, one in trackers.items()}
            for path, run in run_together(makers, sequence, start=start).items():
                runs[path].append(run)
                counts[path] += [
                    getattr(trackers[path].engine, count, 0) for count in ("query_count", "sample_count")
                ]
        for path in missing:
            auc = evaluation.score_sequence(sequence, *runs[path]).auc
            write_atomic(path, json.dumps([auc, *counts[path]]).encode())
        if missing:
            print(sequence.name, file=sys.stderr, flush=True)
        return {spec: json.loads(path.read_bytes()) for spec, path in paths.items()}

    def best_on_val(self, groups):
        scores = self(groups, ["val"])
        return max(scores, key=lambda name: scores[name][..., 0].mean())


def gain(scores, baseline):
    """Of (seeds, sequences) scores. Sequences are resampled in pairs, and each side's seeds on their own."""
    random, count = np.random.default_rng(0), scores.shape[1]

    def shares(count):
        return random.multinomial(count, np.full(count, 1 / count), RESAMPLES) / count

    gains = shares(len(scores)) @ scores - shares(len(baseline)) @ baseline
    low, high = np.percentile((gains * shares(count)).sum(1), [2.5, 97.5])
    return Interval(float(scores.mean() - baseline.mean()), float(low), float(high))


def query_rate(scores):
    return 100 * scores[..., 1].sum() / scores[..., 2].sum()


def report(output, scores, claims, notes=()):
    """`claims` are (tracker, baseline, the lead that is asked for or None). Unscored ones are left out."""
    val = len(sequences("val"))
    parts = {"Both": np.s_[:, :, 0], "data/val": np.s_[:, :val, 0], "data/otb": np.s_[:, val:, 0]}
    levels = Table(["Tracker", *parts, "Each seed", "Queries (%)"], [])
    for name, own in scores.items():
        seeds = " / ".join(f"{one:.1f}" for one in own[..., 0].mean(1)) if len(own) > 1 else None
        rate = query_rate(own) if own[..., 2].any() else None
        levels.rows.append([name, *(own[part].mean() for part in parts.values()), seeds, rate])
    leads = Table(["Tracker", "Over", "Asked for", *parts], [])
    for name, other, asked in claims:
        if name in scores and other in scores:
            gains = [gain(scores[name][part], scores[other][part]) for part in parts.values()]
            leads.rows.append([name, other, asked, *gains])
    text = "\n\n".join([levels.markdown(), leads.markdown(), *notes])
    write_atomic(output / "tables.md", f"{text}\n".encode())
    print(text)


def plot_checks(output, checks, measures, unit):
    """`checks` has each seed's list of checks by run, and `measures` a title for each of their keys."""
    figure = Figure((4.4 * len(measures), 3.4), layout="constrained")
    panels = figure.subplots(1, len(measures), squeeze=False)[0]
    for axes, (key, title) in zip(panels, measures.items(), strict=True):
        for number, (name, seeds) in enumerate(checks.items()):
            for seed, own in enumerate(seeds):
                points = np.transpose([(check["steps"], check[key]) for check in own])
                axes.plot(*points, ".-", color=f"C{number}", label=None if seed else name)
        axes.set(xlabel=unit, ylabel=title)
        axes.grid(alpha=0.3)
    panels[0].legend(frameon=False)
    plots.save(figure, output / "learning", ("png",))
