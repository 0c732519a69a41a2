import importlib
from pathlib import Path

import numpy as np
import pytest
from made_data import write_sequence

from keepsight import datasets, evaluation
from keepsight.presets import from_spec


@pytest.fixture
def trial(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("trial")


def test_an_interval_is_paired_over_sequences_and_widens_with_the_seeds_spread(trial):
    baseline = np.random.default_rng(0).uniform(10, 90, (1, 67))
    assert trial.gain(baseline + np.ones((3, 1)), baseline) == pytest.approx((1, 1, 1))
    spread = trial.gain(baseline + np.array([[-2], [1], [4]]), baseline)
    assert spread.mean == pytest.approx(1) and spread.low < 0 and spread.high > 2


def test_scores_are_those_of_the_starts_protocol_and_are_kept(trial, tmp_path, monkeypatch):
    write_sequence(tmp_path / "data" / "clip", 8)
    sequences = datasets.load(tmp_path / "data")
    monkeypatch.setattr(trial, "sequences", lambda name: sequences)
    groups = {"seeds": ["qact:svm", "qact:knn"], "oracle": trial.ORACLE + "qact:svm"}
    scores = trial.Scorer(tmp_path)(groups, ["val"])
    assert scores["seeds"][1, 0, 0] == evaluation.score(lambda: from_spec("qact:knn"), sequences, "starts")
    assert [round(trial.query_rate(one)) for one in scores["seeds"]] == [100, 0]
    assert scores["oracle"][0, 0, 0] >= scores["seeds"][:, 0, 0].max()
    monkeypatch.setattr(trial, "run_together", None)
    np.testing.assert_equal(trial.Scorer(tmp_path)(groups, ["val"]), scores)
