"""A gate on real footage: no tracker may fall behind its stored scores on a few short stretches.

After a change that is meant to move them, renew the scores, and read the difference:

    python tests/test_accuracy.py [TRACKER ...]

Another CPU rounds differently, which can win or lose a hard stretch. So renewing runs each stretch several
times with slight noise, keeps only those whose score holds, and stores the worst that it saw.
"""

import json
import os
import sys
from copy import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest

import keepsight
from keepsight import Box, datasets, evaluation
from keepsight.evaluation import Run

STORED = Path(__file__).with_name("accuracy.json")
TRACKERS = ("default", "fast", "dcfnet", "cf-select", "qact", "cotrack")
# Sequence of `data/val`, first frame and length.
STRETCHES = [
    # Changes of shape and size.
    ("davis-dog", 0, 40),
    ("davis-drift-straight", 0, 40),
    ("davis-scooter-black", 0, 40),
    ("davis-parkour", 20, 40),
    ("davis-soapbox", 30, 40),
    ("dtb70-BMX3", 0, 40),
    ("vot-bag", 0, 50),
    # Small, fast or faint targets.
    ("dtb70-Gull1", 0, 40),
    ("uav123-truck4", 0, 40),
    ("vot-ball1", 0, 40),
    ("vottir-horse", 100, 50),
    # Occlusion, and absence with a return.
    ("davis-libby", 0, 40),
    ("vot-bicycle", 160, 50),
    ("uav123-group2_2", 150, 50),
    ("uav123-person9", 0, 50),
    ("votlt-yamaha", 250, 70),
]
TRIALS = 6
# In points of percent.
STABLE_WITHIN = 5
LEAST_AUC = 40  # A stretch that is lost already has nothing to guard.
TOLERANCE_OF_ONE, TOLERANCE_OF_MEAN = 8, 1.5
# The sign that makes more of a figure better.
FIGURES = {"auc": 1, "false_lost": -1, "wrong_unflagged": -1}


def load_stretches(shared):
    """{name: (sequence, frames)}"""
    stretches = {}
    for name, first, length in STRETCHES:
        (whole,) = datasets.load(shared / "data" / "val" / name)
        stretch = replace(whole, truth=whole.truth[first : first + length], offset=first)
        stretches[f"{name} {first}+{length}"] = stretch, list(stretch.frames())
    return stretches


def figures(tracker, sequence, frames, seed=None):
    """With a `seed`, the first box moves by about a tenth of a pixel, and lowest bits flip at random."""
    box, noise = sequence.truth[0], np.uint8(0)
    if seed is not None:
        random = np.random.default_rng(seed)
        box, noise = box + random.normal(0, 0.1, 4), random.integers(0, 2, frames[0].shape, np.uint8)
    run = Run.blank(len(frames))
    for index, frame in enumerate(frames):
        run.step(tracker, index, frame ^ noise, Box(*box.tolist()))
    score = evaluation.score_sequence(sequence, run)
    return np.array([sign * getattr(score, name) for name, sign in FIGURES.items()])


def shortfalls(make_tracker, stored, stretches):
    signs = list(FIGURES.values())
    drops = {
        name: np.multiply(stored[name], signs) - figures(make_tracker(), *stretches[name]) for name in stored
    }
    checks = [(name, drop, TOLERANCE_OF_ONE) for name, drop in drops.items()]
    checks.append(("the mean", np.mean(list(drops.values()), axis=0), TOLERANCE_OF_MEAN))
    return [
        f"{figure} is {points:.1f} points worse on {name}"
        for name, drop, tolerance in checks
        for figure, points in zip(FIGURES, drop, strict=True)
        if points > tolerance
    ]


@cache
def stored_scores():
    """{tracker: {stretch: FIGURES}}"""
    return json.loads(STORED.read_text())


@pytest.fixture(scope="module")
def stretches(shared):
    return load_stretches(shared)


@pytest.mark.parametrize("name", TRACKERS)
def test_accuracy_holds_on_real_footage(name, stretches):
    assert len(stored_scores()[name]) >= 5
    assert not shortfalls(partial(keepsight.create, name), stored_scores()[name], stretches)


class Crippled:
    def __init__(self, spoil):
        self.tracker, self.spoil = keepsight.create(), spoil

    def init(self, frame, box):
        self.tracker.init(frame, box)
        self.first = box

    def update(self, frame):
        return self.spoil(self.tracker.update(frame), self.first)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda one, first: replace(
            one, box=Box.from_centre(*one.box.centre, *np.multiply(one.box[2:], 1.15))
        ),
        lambda one, first: replace(one, lost=one.confidence < 0.9),
    ],
    ids=["loose boxes", "quick to give up"],
)
def test_a_crippled_tracker_fails(spoil, stretches):
    assert shortfalls(partial(Crippled, spoil), stored_scores()["default"], stretches)


def renew(names):
    stretches = load_stretches(Path(os.environ.get("KEEPSIGHT_DATA", Path(__file__).parents[2] / "shared")))
    scores = stored_scores()
    for name in names:
        old, scores[name] = scores.get(name, {}), {}
        for title, stretch in stretches.items():
            trials = np.array(
                [figures(keepsight.create(name), *stretch, seed) for seed in (None, *range(TRIALS))]
            )
            worst = np.abs(trials.min(0)).round(1).tolist()
            spread = np.ptp(trials, axis=0).max()
            if kept := spread <= STABLE_WITHIN and worst[0] >= LEAST_AUC:
                scores[name][title] = worst
            verdict = "kept" if kept else "left out"
            print(f"{name}, {title}: {old.get(title)} -> {worst}, spread {spread:.1f}, {verdict}")
    STORED.write_text(json.dumps(scores, indent=1).replace("\n   ", " ").replace("\n  ]", " ]") + "\n")


if __name__ == "__main__":
    renew(sys.argv[1:] or TRACKERS)
