"""Trains Xie et al.'s policies to convergence, and sets them beside simple rules and the oracle.

    python benchmarks/trial_selection.py [--features FILE] [--runs paired paper-ppo] [--seeds 0]

Stop it at any time: it resumes. Settings are chosen on data/val alone.
"""

import json

import trial

# The paper's window is half as wide as the usual one, and validates no worse in fewer pixels.
PAPER = "paper=true,crop_size=64"
ONE_RATE = "dynamic_rate=none"
LONG = "--steps 960000 --checkpoints 12 --patience 4"
# These start warm, with less noise, so a flat curve shows sooner.
PAIRED = "--method paired --steps 960000 --checkpoints 24 --patience 5"
RUNS = {
    "paired": PAIRED,
    "one-rate": f"{PAIRED} --setting {ONE_RATE}",
    **{
        f"paper-{name}": f"--method paper --algorithm {name} {LONG} --setting {PAPER}"
        for name in ("ppo", "a2c", "dqn")
    },
}
RATES = (0.005, 0.01, 0.02, 0.05)


def main():
    parser = trial.parser(__doc__, "build/trial-selection", RUNS)
    parser.add_argument("--features", default="log-features.onnx", help="a shipped file's name, or a path")
    arguments = parser.parse_args()
    features = f"weights={arguments.features}"
    folders = trial.train("selector", RUNS, arguments, f"--setting={features}")
    score = trial.Scorer(arguments.output)

    def pool(policy, *settings):
        return ",".join([f"cf-select:{policy}", features, *settings])

    def always(rate):
        """The same boxes as `cf-select:always`, without the other filters' work."""
        return f"dcfnet,{features},learning_rate={rate}"

    groups = {name: [f"cf-select:{one}/selector.onnx" for one in own] for name, own in folders.items()}
    claims = []
    if "paired" in folders:
        rates = {f"always, η = {rate}": always(rate) for rate in RATES}
        rules = {rule: pool(rule) for rule in ("apce", "peak", "initial")}
        rate, rule = score.best_on_val(rates), score.best_on_val(rules)
        rivals = {
            "random": pool("random"),
            rule: rules[rule],
            "dcfnet": f"dcfnet,{features}",
            rate: rates[rate],
        }
        bounds = {
            "supervised": [f"cf-select:{one}/checkpoints/0.onnx" for one in folders["paired"]],
            "oracle": trial.ORACLE + pool("always"),
        }
        groups |= rivals | bounds
        claims += [("paired", name, "> 0") for name in rivals] + [(name, rate, None) for name in bounds]
    if "one-rate" in folders:
        groups |= {"always, η = 0.05": always(0.05), "one-rate random": pool("random", ONE_RATE)}
        claims += [("one-rate", "always, η = 0.05", "1.8"), ("one-rate", "one-rate random", None)]
    if written := [name for name in folders if name.startswith("paper")]:
        groups |= {f"paper {rule}": pool(rule, PAPER) for rule in ("always", "random", "apce")}
        groups["paper oracle"] = trial.ORACLE + groups["paper always"]
        claims += [(name, "paper always", "1.8" if name == "paper-ppo" else None) for name in written]
        claims += [
            ("paper-ppo", name, None) for name in ("paper random", "paper apce", "paper-a2c", "paper-dqn")
        ]
        claims += [("paper oracle", "paper always", None)]
    # What the departures gain, one group at a time.
    claims += [
        ("one-rate", "paper-ppo", None),
        ("always, η = 0.05", "paper always", None),
        ("paired", "one-rate", None),
    ]
    trial.report(arguments.output, score(groups), claims)
    checks = {
        name: [json.loads((one / "history.json").read_bytes())["checkpoints"] for one in own]
        for name, own in folders.items()
    }
    trial.plot_checks(arguments.output, checks, {"auc": "Validation AUC"}, "Frames of training")


if __name__ == "__main__":
    main()
