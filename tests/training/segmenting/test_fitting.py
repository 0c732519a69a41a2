import numpy as np
import pytest

torch = pytest.importorskip("torch")

from made_data import write_sequence  # noqa: E402

import keepsight  # noqa: E402
from keepsight.cli.app import run  # noqa: E402
from keepsight.segmenting.arbiter import SOURCES  # noqa: E402
from keepsight.segmenting.signals import EDGE_EVIDENCE, EVIDENCE, INDEX, NAMES  # noqa: E402
from keepsight.training.segmenting import train  # noqa: E402
from keepsight.training.segmenting.fitting import fit_arbiter, fit_policy  # noqa: E402


def test_the_arbiter_learns_whose_box_is_right_and_the_policy_when_it_pays():
    random, count = np.random.default_rng(0), 300
    torch.manual_seed(0)
    trusty = random.random(count) < 0.5
    evidence = np.zeros((count, len(EVIDENCE)), np.float32)
    evidence[:, EVIDENCE.index("mask_quality")] = trusty
    truth = np.tile(np.float32([0, 0, 50, 50]), (count, 1))
    boxes = np.tile(np.float32([-10, -10, 65, 65]), (count, len(SOURCES), 1))
    boxes[np.arange(count), trusty.astype(int)] = truth
    edges = np.zeros((count, 4, len(EDGE_EVIDENCE)), np.float32)
    net = fit_arbiter({"boxes": boxes, "evidence": evidence, "edge_evidence": edges, "truth": truth})
    weights = net(torch.from_numpy(evidence), torch.from_numpy(edges))[1]
    assert (weights.argmax(1).numpy() == trusty[:, None]).all()

    states = np.zeros((count, len(NAMES)), np.float32)
    states[:, INDEX["reshaping"]], states[:, INDEX["price"]] = trusty, 0.05
    policy = fit_policy({"states": states, "gains": np.float32(0.1 * trusty)})
    assert (policy(torch.from_numpy(states)).argmax(1).numpy() == trusty).all()


def test_the_command_writes_a_folder_that_loads(tmp_path, monkeypatch):
    monkeypatch.setattr(train, "ROUNDS", 1)
    monkeypatch.setattr("keepsight.training.segmenting.episodes.EDITED", 0)
    monkeypatch.setattr("keepsight.training.segmenting.rollouts.GAPS", (2,))
    write_sequence(tmp_path / "data" / "clip", 12)
    assert (
        run(
            [
                "train",
                "accurate",
                str(tmp_path / "data"),
                "-o",
                str(tmp_path / "w"),
                "--episodes",
                "1",
                "--val",
                str(tmp_path / "data"),
            ]
        )
        == 0
    )
    assert (
        keepsight.create("accurate", weights=tmp_path / "w").fingerprint()
        != keepsight.create("accurate").fingerprint()
    )
