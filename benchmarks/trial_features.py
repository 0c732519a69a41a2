"""Trains `dcfnet`'s features until validation stops rising, and sets them beside DCFNet's published ones.

    python benchmarks/trial_features.py --stills FOLDER ... --footage FOLDER

Stop it at any time: it resumes. The ratio to CSRT needs an idle machine.
"""

import json

import numpy as np
import trial
from side_by_side import MODELS, factories, run_together, specs

RUNS = {"features": "--steps 60000 --check-every 3000 --patience 4"}
TIMED_FRAMES = 20


def speeds(named):
    makers = factories(specs(["csrt"]) | named)
    runs = [run_together(makers, sequence, TIMED_FRAMES) for sequence in trial.sequences("otb")]
    seconds = {
        name: np.nanmean(np.concatenate([run[name].cpu_seconds[1:] for run in runs])) for name in makers
    }
    return "Times CSRT's speed: " + ", ".join(
        f"{name} {seconds['opencv-csrt'] / seconds[name]:.1f}" for name in named
    )


def main():
    parser = trial.parser(__doc__, "build/trial-features", RUNS)
    for option in ("--stills", "--footage"):
        parser.add_argument(option, nargs="+", default=[], metavar="FOLDER")
    arguments = parser.parse_args()
    wider = [f"--{kind}={folder}" for kind in ("stills", "footage") for folder in getattr(arguments, kind)]
    folders = trial.train("features", RUNS, arguments, *wider)

    trained = {name: [f"dcfnet,weights={one}/features.onnx" for one in own] for name, own in folders.items()}
    others = {"shipped": "dcfnet", "published": f"dcfnet,weights={MODELS}/dcfnet.npz"}
    claims = [(name, other, "0" if other == "published" else None) for name in trained for other in others]
    scores = trial.Scorer(arguments.output)(trained | others)
    note = speeds({name: own[0] for name, own in trained.items()} | others)
    trial.report(arguments.output, scores, [*claims, ("shipped", "published", "0")], [note])
    checks = {
        name: [json.loads((one / "history.json").read_bytes())["checkpoints"] for one in own]
        for name, own in folders.items()
    }
    trial.plot_checks(
        arguments.output, checks, {"auc": "Validation AUC", "loss": "Validation loss"}, "Batches"
    )


if __name__ == "__main__":
    main()
