"""Accuracy and query rate of `qact` at fixed margins: how the `fixed` policy's margin is chosen.

python benchmarks/qact_margins.py
"""

import argparse

import numpy as np
from side_by_side import dataset_path

import keepsight
from keepsight.cotracking.uncertainty import MARGINS
from keepsight.evaluation.tables import Table
from keepsight.training.clips import load_clips
from keepsight.training.qact.validation import validate


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--dataset", default="val", help="a path, or a name in KEEPSIGHT_DATA/data")
    parser.add_argument(
        "--actions", type=int, nargs="+", default=[0, 2, 6, 10, *range(14, 25, 2)], help="0 to 24"
    )
    arguments = parser.parse_args()
    clips = load_clips(dataset_path(arguments.dataset))
    rows = []
    for margin in MARGINS[arguments.actions]:
        found = validate(keepsight.create("qact", policy="fixed", margin=margin), clips)
        rows.append([f"{margin:.3f}", found["auc"], found["query_rate"]])
    print(Table(["Margin", "AUC", "Query rate (%)"], rows).markdown())
    print("Best:", rows[np.argmax([row[1] for row in rows])][0])


if __name__ == "__main__":
    main()
