import json

import numpy as np
import pytest
from typer.testing import CliRunner

from keepsight import datasets
from keepsight.cli.app import app
from keepsight.evaluation.results import Results


def test_results_score_as_they_did(sample):
    result = CliRunner().invoke(app, ["report", "data", "results", "--json"], catch_exceptions=False)
    now, then = (
        json.loads(text)["default"] for text in (result.stdout, (sample / "report.json").read_text())
    )
    figures = {name: value for name, value in then.items() if isinstance(value, int | float)}
    assert {"auc", "f_score", "fps"} < figures.keys()
    assert {name: now[name] for name in figures} == pytest.approx(figures)


@pytest.mark.parametrize("protocol", ["ope", "tre", "sre"])
def test_every_run_opens_with_its_details(sample, protocol):
    folder = sample / "results/default"
    runs = Results(folder).read(datasets.load("data")[0], protocol)
    stored = []
    for path in (folder if protocol == "ope" else folder / protocol).glob("*.txt"):
        details = json.loads((path.parent / "details" / f"{path.stem}.json").read_bytes())
        stored.append((np.loadtxt(path, delimiter=",").tolist(), details["lost"]))
    assert stored
    found = [(run.boxes[run.start :].tolist(), run.lost[run.start :].tolist()) for run in runs]
    assert sorted(found) == sorted(stored)
