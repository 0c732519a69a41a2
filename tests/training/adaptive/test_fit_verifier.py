import numpy as np
import pytest
import torch

from keepsight.adaptive.signals import EVIDENCE
from keepsight.training.adaptive.fit_verifier import fit_verifier
from keepsight.training.adaptive.rollouts import Cases

COUNT = 5000
LEVELS = [0.15, 0.5, 0.85]


def verdicts(signal):
    """At `LEVELS` of a signal that is the proposed box's chance. The quick one is roughly on target."""
    torch.manual_seed(0)
    random, column = np.random.default_rng(0), EVIDENCE.index(signal)
    evidence = np.zeros((COUNT, len(EVIDENCE)), np.float32)
    evidence[:, column] = random.random(COUNT)
    overlaps = np.column_stack([random.random(COUNT) < evidence[:, column], np.full(COUNT, 0.4)])
    asked = torch.zeros(len(LEVELS), len(EVIDENCE))
    asked[:, column] = torch.tensor(LEVELS)
    return fit_verifier([Cases(evidence, overlaps.astype(np.float32))])(asked).detach().numpy()


@pytest.mark.parametrize("signal", ["peak", "clearance"])
def test_it_is_calibrated(signal):
    np.testing.assert_allclose(verdicts(signal), [[level, level, 1, 0] for level in LEVELS], atol=0.08)


@pytest.mark.parametrize("signal", ["doubts", "view_age"])
def test_it_does_not_learn_that_a_long_absence_foretells_a_return(signal):
    assert (np.diff(verdicts(signal)[:, 0]) <= 1e-6).all()
