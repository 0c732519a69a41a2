"""Trains Meshgi et al.'s table to convergence, and sets it beside fixed margins and the oracle.

    python benchmarks/trial_qact.py [--runs paired] [--seeds 0] [--departures]

Stop it at any time: it resumes. Settings are chosen on data/val alone.
"""

import json

import numpy as np
import trial

from keepsight.cotracking.settings import PAPER
from keepsight.cotracking.uncertainty import MARGINS
from keepsight.training.qact.train import priced_table

LONG = "--steps 1000000 --checkpoints 10"
# Learning from less certain frames validates better than the default does, and keeps a target that turns.
SETTINGS = {"paired": "learn_above=0.6", "paper": "paper=true"}
RUNS = {name: f"--method {name} {LONG} --setting {settings}" for name, settings in SETTINGS.items()}
# Reward lost for querying the whole grid. The paper has none.
COSTS = {"paired": (0, 0.003, 0.01, 0.03), "paper": (0,)}


def equal_queries(score, rate, settings):
    """A fixed margin's scores at the query `rate`: between those of the two margins on either side of it."""

    def fixed(action):
        return score({"fixed": f"qact:fixed,margin={MARGINS[action]}{settings}"})["fixed"]

    low, high = 0, len(MARGINS) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if trial.query_rate(fixed(middle)) < rate else (low, middle)
    below, above = fixed(low), fixed(high)
    share = np.interp(rate, [trial.query_rate(below), trial.query_rate(above)], [0, 1])
    return below + share * (above - below), f"{MARGINS[low]:.3f} to {MARGINS[high]:.3f}"


def main():
    parser = trial.parser(__doc__, "build/trial-qact", RUNS)
    parser.add_argument("--departures", action="store_true", help="also undo each one, at the fixed margin")
    arguments = parser.parse_args()
    folders, score = trial.train("qact", RUNS, arguments), trial.Scorer(arguments.output)

    scores, claims, notes = {}, [], []
    for name, own in folders.items():
        settings = f",{SETTINGS[name]}"
        tables = {cost: [f"qact:{priced_table(one, cost)}{settings}" for one in own] for cost in COSTS[name]}
        cost = score.best_on_val(tables)
        groups = {f"{name}: {rule}": f"qact:{rule}{settings}" for rule in ("svm", "knn")}
        scores |= score(
            {name: tables[cost], **groups, f"{name}: oracle": trial.ORACLE + f"qact:svm{settings}"}
        )
        scores[f"{name}: equal queries"], margins = equal_queries(
            score, trial.query_rate(scores[name]), settings
        )
        claims += [(name, other, "> 0") for other in groups]
        claims += [(name, f"{name}: equal queries", "1"), (f"{name}: oracle", f"{name}: svm", None)]
        notes.append(f"{name}: a query cost of {cost}; margins of {margins} query as much.")
    if arguments.departures:
        fixed = f"qact:fixed,{SETTINGS['paired']}"
        undone = {f"{key}={value}": f"{fixed},{key}={value}" for key, value in PAPER.items()}
        scores |= score({"fixed": fixed, **undone})
        claims += [("fixed", name, None) for name in undone]
    trial.report(arguments.output, scores, [*claims, ("paired", "paper", None)], notes)
    checks = {
        name: [json.loads((one / "curves.json").read_bytes())["checks"] for one in own]
        for name, own in folders.items()
    }
    measures = {"auc": "Validation AUC", "moved": "Frames whose greedy margin moved (%)"}
    trial.plot_checks(arguments.output, checks, measures, "Frames of training")


if __name__ == "__main__":
    main()
