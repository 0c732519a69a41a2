"""Accuracy and speed of Keepsight's trackers and OpenCV's, on the same decoded frames, one thread each.

    python benchmarks/compare.py
    python benchmarks/compare.py --trackers default fast nano csrt --datasets otb val
    python benchmarks/compare.py --frames 100 --results results --plot docs/images/accuracy-speed.png

Speed is frames over CPU time in `update`. Only its ratios carry over to another machine.
"""

import os

# Before NumPy loads its BLAS.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import argparse
import json
import platform
import sys
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np
from side_by_side import PEERS, dataset_path, factories, run_together, specs

from keepsight import KeepsightError, datasets, evaluation
from keepsight.evaluation.protocols import first_start
from keepsight.evaluation.results import Results
from keepsight.evaluation.tables import Table, mean_auc

TRACKERS = ["default", "fast", "cf-select", "dcfnet", "qact", "cotrack", *PEERS]
PEER_TITLES = {
    "opencv-nano": "NanoTrack",
    "opencv-vit": "VitTrack",
    "opencv-csrt": "CSRT",
    "opencv-kcf": "KCF",
}
WARM_UP_FRAMES = 30
COLUMNS = {
    "auc": "AUC",
    "fps": "Frames/s",
    "speed_over_nano": "× NanoTrack",
    "speed_over_csrt": "× CSRT",
    "p99_ms": "99th percentile (ms)",
    "p99_over_csrt_mean": "÷ mean CSRT frame",
}


def time_trackers(named, sequences, limit):
    """Each tracker's runs, and the share of CPU time that went to threads that the timer does not see."""
    makers = factories(named)
    run_together(makers, sequences[0], WARM_UP_FRAMES)  # compiles and loads kernels
    process, thread = time.process_time(), time.thread_time()
    runs = {label: [] for label in named}
    for count, sequence in enumerate(sequences, 1):
        print(f"{count}/{len(sequences)} {sequence.name}", file=sys.stderr)
        for label, run in run_together(makers, sequence, limit).items():
            runs[label].append(run)
    return runs, max(1 - (time.thread_time() - thread) / (time.process_time() - process), 0)


def speed_figures(runs):
    seconds = {
        label: np.concatenate([r.cpu_seconds[r.start + 1 :] for r in own]) for label, own in runs.items()
    }
    seconds = {label: values[~np.isnan(values)] for label, values in seconds.items()}
    nano, csrt = (
        seconds[peer].mean() if peer in seconds else None for peer in ("opencv-nano", "opencv-csrt")
    )
    return {
        label: {
            "timed_frames": len(values),
            "fps": 1 / values.mean(),
            "speed_over_nano": nano and nano / values.mean(),
            "speed_over_csrt": csrt and csrt / values.mean(),
            "p99_ms": 1000 * np.percentile(values, 99),
            "p99_over_csrt_mean": csrt and np.percentile(values, 99) / csrt,
        }
        for label, values in seconds.items()
    }


def own_scores(named, sequences, runs, folder):
    """Save and score the timed runs, which went to the end."""
    for label, make in factories(named).items():
        stamp = {"tracker": make().fingerprint()}
        for sequence, run in zip(sequences, runs[label], strict=True):
            Results(folder / label).save(sequence, first_start(sequence), run, stamp)
    return {
        label: list(map(evaluation.score_sequence, sequences, own, strict=True))
        for label, own in runs.items()
    }


def stored_scores(named, sequences, runs, folder):
    """Scores of whole runs, of which any that are missing or stale are made now, and notes on them."""
    print(f"Timing is over. Reading whole runs from {folder}, and making any that it lacks.", file=sys.stderr)
    scores = evaluation.evaluate([f"{label}={spec}" for label, spec in named.items()], sequences, folder)
    notes = []
    for label, own in scores.items():
        gaps = [
            np.nanmax(np.abs(one.runs[0].boxes - run.boxes))
            for one, run in zip(own, runs[label], strict=True)
        ]
        if differing := sum(gap > 0.01 for gap in gaps):
            notes.append(
                f"{label}'s stored and timed boxes differ on {differing} sequences: use eval --force."
            )
    return scores, notes


def compare(named, name, arguments):
    path = dataset_path(name)
    sequences = datasets.load(path)
    runs, unseen = time_trackers(named, sequences, arguments.frames)
    figures = speed_figures(runs)
    if arguments.frames:
        scores, notes = stored_scores(
            named, sequences, runs, (arguments.results or arguments.output) / path.name
        )
        method = f"Speed is on each sequence's first {arguments.frames} frames; AUC is from whole runs."
    else:
        scores, notes = own_scores(named, sequences, runs, arguments.output / path.name), []
        method = "Speed and AUC are from the same whole runs."
    if unseen > 0.02:
        notes.append(f"{unseen:.0%} of the CPU time was in other threads, which the speeds leave out.")
    for label, own in scores.items():
        figures[label] |= {"auc": mean_auc(own), "per_sequence": {one.sequence.name: one.auc for one in own}}
    return {"sequences": len(sequences), "notes": [method, *notes], "trackers": figures}


def show(name, result):
    rows = [[label, *(own[key] for key in COLUMNS)] for label, own in result["trackers"].items()]
    rows = [[label, f"{auc:.1f}", round(fps), *rest] for label, auc, fps, *rest in rows]
    print(f"\n{name}, {result['sequences']} sequences. {' '.join(result['notes'])}\n")
    print(Table(["Tracker", *COLUMNS.values()], rows, decimals=2).markdown(), flush=True)


def draw(results, path):
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter

    figure = Figure((5.6 * len(results) + 0.6, 4.2), layout="constrained")
    for axes, (name, result) in zip(
        figure.subplots(1, len(results), squeeze=False)[0], results.items(), strict=True
    ):
        trackers = result["trackers"]
        speed = "speed_over_nano" if "opencv-nano" in trackers else "fps"
        for title, colour, marker, peer in (
            ("Keepsight", "#0072b2", "o", False),
            ("OpenCV", "#777777", "s", True),
        ):
            points = [(own[speed], own["auc"]) for label, own in trackers.items() if (label in PEERS) == peer]
            axes.scatter(
                *np.reshape(points, (-1, 2)).T, s=55, color=colour, marker=marker, label=title, zorder=3
            )
        axes.set(
            xscale="log", ylabel="Success AUC (%)", title=f"{Path(name).name} ({result['sequences']} targets)"
        )
        axes.set_xlabel(
            "Speed, one thread (× NanoTrack)" if speed != "fps" else "Frames a second, one thread"
        )
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        axes.xaxis.set_major_formatter("{x:g}")
        axes.margins(0.15)
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc="best")
        _label_points(axes, {label: (own[speed], own["auc"]) for label, own in trackers.items()})
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


def _label_points(axes, points):
    """Put each name on the first side of its point where it covers nothing."""
    from matplotlib.transforms import Bbox

    axes.figure.draw_without_rendering()
    taken = [Bbox([centre - 5, centre + 5]) for centre in axes.transData.transform(list(points.values()))]
    sides = (
        (0, 7, "center", "bottom"),
        (8, 0, "left", "center"),
        (0, -8, "center", "top"),
        (-8, 0, "right", "center"),
    )
    for label, point in points.items():
        text = axes.annotate(
            PEER_TITLES.get(label, label), point, (0, 0), textcoords="offset points", in_layout=False
        )
        text.set(
            color="#555555" if label in PEERS else "#005a8c",
            weight="bold" if label == "default" else "normal",
        )
        for x, y, horizontal, vertical in sides:
            text.set(position=(x, y), horizontalalignment=horizontal, verticalalignment=vertical)
            if not text.get_window_extent().count_overlaps(taken):
                break
        taken.append(text.get_window_extent())


def machine():
    info = Path("/proc/cpuinfo")
    names = [line for line in info.read_text().splitlines() if "model name" in line] if info.exists() else []
    return {
        "processor": names[0].partition(":")[2].strip() if names else platform.processor(),
        "python": platform.python_version(),
        "opencv": getattr(sys.modules.get("cv2"), "__version__", None),
        **{package: version(package) for package in ("keepsight", "numba", "onnxruntime")},
    }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--trackers", nargs="+", default=TRACKERS, help="as for eval, or nano, vit, csrt, kcf"
    )
    parser.add_argument(
        "--datasets", nargs="+", default=["otb"], help="paths, or names in KEEPSIGHT_DATA/data"
    )
    parser.add_argument("--frames", type=int, help="time only this many frames of each sequence")
    parser.add_argument(
        "--results", type=Path, help="with --frames: holds DATASET/TRACKER/, as eval wrote them"
    )
    parser.add_argument("-o", "--output", type=Path, default=Path("build/compare"), help="for boxes and JSON")
    parser.add_argument("--plot", type=Path, help="default: OUTPUT/accuracy-speed.png")
    parser.add_argument("--redraw", action="store_true", help="run nothing; use OUTPUT/compare.json")
    arguments = parser.parse_args()
    if arguments.frames is not None and arguments.frames < 2:
        parser.error("--frames must be 2 or more")

    file = arguments.output / "compare.json"
    results = json.loads(file.read_text())["datasets"] if arguments.redraw else {}
    arguments.output.mkdir(parents=True, exist_ok=True)
    for name in list(results) or arguments.datasets:
        if not arguments.redraw:
            results[name] = compare(specs(arguments.trackers), name, arguments)
            file.write_text(json.dumps({"machine": machine(), "datasets": results}, indent=1))
        show(name, results[name])
    draw(results, arguments.plot or arguments.output / "accuracy-speed.png")


if __name__ == "__main__":
    try:
        main()
    except KeepsightError as error:
        sys.exit(str(error))
