"""Wall time, from launch, of `eval` on one and two processes, and of `report` on OTB's 100 targets.

python benchmarks/scaling.py [--tracker NAME] [--dataset otb]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from side_by_side import SHARED, dataset_path


def seconds(*arguments):
    began = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "keepsight", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL
    )
    return time.perf_counter() - began


def time_report(scratch):
    report = ["report", SHARED / "data" / "otb100-truth", SHARED / "peers" / "results", "--tracker", "SRDCF"]
    for options in ([], ["--json"], ["--html", scratch / "report.html"]):
        print(f"report {' '.join(options[:1])}: {seconds(*report, *options):.2f} s", flush=True)


def time_jobs(scratch, dataset, tracker):
    times, boxes = [], []
    for jobs in (1, 2):
        times.append(
            seconds("eval", dataset, "--tracker", tracker, "-o", scratch / str(jobs), "--jobs", jobs)
        )
        boxes.append({path.name: path.read_text() for path in scratch.glob(f"{jobs}/*/*.txt")})
        print(f"eval --jobs {jobs}: {times[-1]:.1f} s", flush=True)
    print(f"Two jobs are {times[0] / times[1]:.2f}× as fast. Identical boxes: {boxes[0] == boxes[1]}.")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--tracker", default="default")
    parser.add_argument("--dataset", default="otb", help="a path, or a name in KEEPSIGHT_DATA/data")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        time_report(Path(scratch))
        time_jobs(Path(scratch), dataset_path(arguments.dataset), arguments.tracker)


if __name__ == "__main__":
    main()
