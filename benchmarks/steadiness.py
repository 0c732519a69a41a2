"""Whether the time of `update` depends on the frame's size, the target's size, or the length of the run.

python benchmarks/steadiness.py --trackers default fast nano
"""

import argparse
import pickle
import time

import numpy as np
from side_by_side import factories, specs

from keepsight import Tracker
from keepsight.box import Box
from keepsight.demo import Scene
from keepsight.evaluation.tables import Table

SIZES = {"240p": (426, 240), "480p": (854, 480), "4K": (3840, 2160)}
SHOWN = 12  # frames, played back and forth


def milliseconds(tracker, frames, count):
    order = np.pad(np.arange(len(frames)), (0, count), "reflect")[1 : count + 1]
    start = time.thread_time()
    for index in order:
        tracker.update(frames[index])
    return 1000 * (time.thread_time() - start) / count


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--trackers", nargs="+", default=["default", "fast", "nano"])
    parser.add_argument("--updates", type=int, default=10000, help="of the long run")
    arguments = parser.parse_args()
    cases = {}
    for label, size in SIZES.items():
        scene = Scene(*size, mast=0)
        cases[label] = [scene.frame(index) for index in range(SHOWN)], Box(*scene.truth[0].tolist())
    frames, box = cases["480p"]
    cases["480p, 16 px"] = frames, Box.from_centre(*box.centre, 16, 16)
    cases["480p, half the frame"] = frames, Box(10, 100, 604, 340)
    cycle = 2 * (SHOWN - 1)

    rows = []
    for name, make in factories(specs(arguments.trackers)).items():
        tracker, row = make(), [name]
        for pictures, start in cases.values():
            tracker.init(pictures[0], start)
            milliseconds(tracker, pictures, cycle)
            row.append(milliseconds(tracker, pictures, 6 * cycle))
        if isinstance(tracker, Tracker):
            tracker.init(frames[0], box)
            tenth = -(-arguments.updates // (10 * cycle)) * cycle
            tenths = [(milliseconds(tracker, frames, tenth), len(pickle.dumps(tracker))) for _ in range(10)]
            row += np.divide(tenths[-1], tenths[0]).tolist()
        rows.append(row + [None] * (len(cases) + 3 - len(row)))
    header = ["ms an update", *cases, "Time, last tenth over first", "State size, the same"]
    print(Table(header, rows, 2).markdown())


if __name__ == "__main__":
    main()
