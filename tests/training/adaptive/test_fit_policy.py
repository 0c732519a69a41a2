import numpy as np
import torch

from keepsight.adaptive.engine import Action
from keepsight.adaptive.signals import INDEX, NAMES
from keepsight.training.adaptive.fit_policy import advantages, fit_judge, fit_policy
from keepsight.training.adaptive.rollouts import Experience

COUNT = 5000
FREE = -9  # the log of a price


def toy_experience():
    """Consulting pays only when the peak is low, and a box is good as often as the peak says."""
    random = np.random.default_rng(0)
    states = np.zeros((COUNT, len(NAMES)), np.float32)
    states[:, INDEX["price"]] = FREE
    states[:, INDEX["peak"]] = peaks = random.random(COUNT)
    actions, secrets = random.integers(len(Action), size=COUNT), random.random((COUNT, 5), np.float32)
    rewards = secrets[:, 0] + 0.1 * (actions != Action.TRUST) * (0.5 - peaks)
    good = (random.random(COUNT) < peaks).astype(np.float32)
    return Experience(
        states, secrets, actions, rewards.astype(np.float32), np.arange(COUNT) % 50 == 49, states, good
    )


def at_peaks(net, peaks):
    states = torch.zeros(len(peaks), len(NAMES))
    states[:, INDEX["price"]] = FREE
    states[:, INDEX["peak"]] = torch.tensor(peaks)
    return net(states).detach().numpy()


def test_the_policy_finds_a_small_gain_under_noisy_rewards():
    torch.manual_seed(0)
    experience = toy_experience()
    choices = at_peaks(fit_policy([(experience, advantages(experience))]), [0.1, 0.25, 0.75, 0.9]).argmax(1)
    assert (choices == Action.TRUST).tolist() == [False, False, True, True]


def test_the_judge_is_calibrated():
    torch.manual_seed(0)
    peaks = [0.15, 0.5, 0.85]
    np.testing.assert_allclose(at_peaks(fit_judge([toy_experience()]), peaks)[:, 0], peaks, atol=0.07)
