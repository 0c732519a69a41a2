"""Accuracy and speed of Keepsight's trackers and their peers, by the `starts` protocol.

    python benchmarks/compare.py
    python benchmarks/compare.py --trackers default fast          # after new weights; the other rows stay
    python benchmarks/compare.py --measure --plot docs/images/accuracy-speed.png     # only show and draw

Figures gather in OUTPUT/compare.json. Accuracy comes from whole runs, which are stored in OUTPUT and repeated
only when stale, so it can be measured on a busy machine. Speed needs an idle one: the trackers take turns on
two of each sequence's runs, on one thread, and always beside NanoTrack v2.
"""

import os

# Before NumPy loads its BLAS.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import argparse
import json
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from machine import describe
from side_by_side import PEERS, TITLES, dataset_path, factories, run_together, specs

from keepsight import KeepsightError, datasets, evaluation
from keepsight.core.atomic import write_atomic
from keepsight.evaluation.protocols import starts
from keepsight.evaluation.tables import Table

TRACKERS = ["default", "fast", "accurate", "nano", "nanotrackv3", "fearxs", "lightfc"]
REFERENCE = "opencv-nano"
WARM_UP_FRAMES = 30
FIGURES = {"auc": "AUC", "false_lost": "False lost", "wrong_unflagged": "Wrong"}


def accuracy(named, sequences, folder, jobs):
    trackers = [f"{label}={spec}" for label, spec in named.items()]
    figures = {}
    for label, scores in evaluation.evaluate(trackers, sequences, folder, "starts", jobs).items():
        each = {one.sequence.name: [getattr(one, key) for key in FIGURES] for one in scores}
        means = np.mean(list(each.values()), axis=0).tolist()
        figures[label] = dict(zip(FIGURES, means, strict=True), per_sequence=each)
    return figures


def speed(named, sequences, limit):
    """Frames over CPU time in `update`, on one forward and one backward run of each sequence.

    A peer does the same work on every frame, so the first `limit` updates stand for its run. What ours do
    depends on how the run has gone, so they are timed to its end.
    """
    makers = factories(specs([REFERENCE]) | named)
    run_together(makers, sequences[0], WARM_UP_FRAMES)  # compiles and loads kernels
    process, thread = time.process_time(), time.thread_time()
    peers = {label: make for label, make in makers.items() if label in PEERS}
    ours = {label: make for label, make in makers.items() if label not in PEERS}
    seconds, weights = defaultdict(list), defaultdict(list)
    for number, sequence in enumerate(sequences):
        for start in starts(sequence, "starts")[number % 2 :: 2]:
            runs = run_together(peers, sequence, limit + 1, start)
            runs |= run_together(ours, sequence, None, start) if ours else {}
            for label, run in runs.items():
                updates = run.frames[1:]
                timed = updates[:limit] if label in peers else updates
                seconds[label].extend(run.cpu_seconds[timed])
                weights[label].extend(len(updates) / len(timed) for _ in timed)
    if (unseen := 1 - (time.thread_time() - thread) / (time.process_time() - process)) > 0.02:
        print(
            f"{unseen:.0%} of the CPU time was in other threads, which the speeds leave out.", file=sys.stderr
        )
    means = {label: np.average(own, weights=weights[label]) for label, own in seconds.items()}
    return {
        label: {
            "speed": means[REFERENCE] / means[label],
            "fps": 1 / means[label],
            "p99_ms": 1000 * np.percentile(own, 99),
            "timed_frames": len(own),
        }
        for label, own in seconds.items()
    }


def table(results):
    """A row a tracker, and four columns a data set."""
    header, known = ["Tracker"], {label for trackers in results.values() for label in trackers}
    order = dict.fromkeys([*specs(TRACKERS), *sorted(known)])
    rows = {label: [TITLES.get(label, f"`{label}`")] for label in order if label in known}
    for name, trackers in results.items():
        first, *rest = FIGURES.values()
        header += [f"`{name}` {first}", *rest, "Speed"]
        for label, row in rows.items():
            own = trackers.get(label, {})
            row += [*map(own.get, FIGURES), f"{own['speed']:.2f}" if "speed" in own else None]
    return Table(header, list(rows.values()))


def points(trackers):
    return [
        (TITLES.get(label, label), own["speed"], own["auc"], label in PEERS)
        for label, own in trackers.items()
        if {"speed", "auc"} <= own.keys()
    ]


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--trackers", nargs="+", default=TRACKERS, help=f"as for eval, or {', '.join(PEERS)}")
    add("--datasets", nargs="+", default=["otb", "val"], help="paths, or names in KEEPSIGHT_DATA/data")
    add("--measure", nargs="*", choices=["accuracy", "speed"], default=["accuracy", "speed"])
    add("--frames", type=int, default=10, help="how many of a peer's updates are timed in each run")
    add("-j", "--jobs", type=int, default=1, help="processes, for accuracy")
    add("-o", "--output", type=Path, default=Path("build/compare"), help="for boxes and JSON")
    add("--plot", type=Path, help="default: OUTPUT/accuracy-speed.png")
    arguments = parser.parse_args()
    if arguments.frames < 1:
        parser.error("--frames must be 1 or more")
    return arguments


def main():
    arguments = parse_arguments()
    file = arguments.output / "compare.json"

    def read():
        return json.loads(file.read_text()) if file.exists() else {"machine": describe(), "datasets": {}}

    def store(name, figures):
        stored = read() | {"machine": describe()}
        for label, own in figures.items():
            stored["datasets"].setdefault(name, {}).setdefault(label, {}).update(own)
        write_atomic(file, json.dumps(stored, indent=1).encode())

    if arguments.measure and read()["machine"]["processor"] != describe()["processor"]:
        raise KeepsightError(f"{file} is from another processor. Give a new folder with -o.")
    named = specs(arguments.trackers)
    for path in map(dataset_path, arguments.datasets if arguments.measure else ()):
        sequences, name = datasets.load(path), path.absolute().name
        if "accuracy" in arguments.measure:
            print(f"Accuracy on {name}", file=sys.stderr)
            store(name, accuracy(named, sequences, arguments.output / name, arguments.jobs))
        if "speed" in arguments.measure:
            print(f"Speed on {name}", file=sys.stderr)
            store(name, speed(named, sequences, arguments.frames))

    machine, results = read().values()
    print("; ".join(f"{key} {value}" for key, value in machine.items()), end="\n\n")
    print(table(results).markdown())
    for name, trackers in results.items():
        if fps := trackers.get(REFERENCE, {}).get("fps"):
            print(f"\nOn {name}, speed 1 is {fps:.0f} frames a second.")
    if panels := {name: found for name, trackers in results.items() if (found := points(trackers))}:
        from compare_plot import draw

        draw(panels, arguments.plot or arguments.output / "accuracy-speed.png")


if __name__ == "__main__":
    try:
        main()
    except KeepsightError as error:
        sys.exit(str(error))
