"""`qact`'s speed beside CSRT's, its time and memory over a long run, and its solver beside LIBLINEAR.

    python benchmarks/qact_speed.py

The last part needs scikit-learn, and is left out without it. All times are CPU times on one thread.
"""

import argparse
import copy
import itertools
import pickle
import resource
import time
from importlib.util import find_spec

import numpy as np
from side_by_side import dataset_path, factories, run_together, specs

import keepsight
from keepsight import datasets
from keepsight.cotracking.features import CHANNELS
from keepsight.demo import Scene
from keepsight.evaluation.tables import Table
from keepsight.training.clips import back_and_forth


def against_csrt(frames):
    makers = factories(specs(["qact", "cotrack", "csrt"]))
    runs = [run_together(makers, sequence, frames) for sequence in datasets.load(dataset_path("otb"))]
    speeds = {
        name: 1 / np.nanmean(np.concatenate([run[name].cpu_seconds[1:] for run in runs])) for name in makers
    }
    rows = [[name, speed, speed / speeds["opencv-csrt"]] for name, speed in speeds.items()]
    print(Table(["Tracker", "Frames/s", "× CSRT"], rows).markdown())


def long_run(blocks=5, length=2000):
    scene, tracker = Scene(count=100), keepsight.create("qact")
    frames, order, rows = list(scene), back_and_forth(1, 1, 0, 99), []
    tracker.init(frames[0], scene.truth[0])
    for block in range(1, blocks + 1):
        start = time.thread_time()
        lost = sum(tracker.update(frames[index]).lost for index in itertools.islice(order, length))
        each = (time.thread_time() - start) / length
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        rows.append([block * length, each * 1e3, len(pickle.dumps(tracker)) / 2**20, peak, lost])
    print(Table(["Frames", "ms a frame", "Tracker (MB)", "Process peak (MB)", "Lost"], rows, 2).markdown())
    return tracker.engine


def solvers(engine):
    """One retraining. LIBLINEAR has no warm start; it gets the support vectors ready mined, and no parts."""
    from sklearn.svm import LinearSVC

    svm, rows, length = copy.deepcopy(engine.svm), engine.sampler.rows, engine.sampler.columns * CHANNELS
    found = [
        (frame.grid.features[y : y + rows, x * CHANNELS :][:, :length].ravel(), frame.grid.duals[y, x] > 0)
        for frame in svm.frames
        for y, x in np.argwhere(frame.grid.duals)
    ]
    samples, labels = map(np.array, zip(*found, strict=True))
    start = time.thread_time()
    LinearSVC().fit(samples / np.sqrt(length * rows / CHANNELS), labels)
    theirs = time.thread_time() - start
    for step, frame in enumerate(svm.frames[-3:], 10):
        features = frame.grid.features.reshape(len(frame.grid.features), -1, CHANNELS)
        svm.add(svm.frames[-1].time + step, features, [one.features for one in frame.wrong_scales])
    start = time.thread_time()
    svm.retrain()
    ours = time.thread_time() - start
    print(
        f"Retraining on {len(samples)} support vectors: {ours * 1e3:.1f} ms; LIBLINEAR {theirs * 1e3:.1f} ms"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--frames", type=int, default=30, help="of each sequence, for the ratio to CSRT")
    frames = parser.parse_args().frames
    engine = long_run()
    if find_spec("sklearn"):
        solvers(engine)
    if frames:
        against_csrt(frames)
