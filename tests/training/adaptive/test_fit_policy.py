import numpy as np
import torch

from keepsight.adaptive.engine import Action
from keepsight.adaptive.signals import INDEX, NAMES
from keepsight.training.adaptive.fit_policy import advantages, fit_policy
from keepsight.training.adaptive.rollouts import Steps

COUNT = 5000
FREE = -9  # the log of a price


def toy_experience():
    """Consulting pays only when the peak is low."""
    random = np.random.default_rng(0)
    states = np.zeros((COUNT, len(NAMES)), np.float32)
    states[:, INDEX["price"]] = FREE
    states[:, INDEX["peak"]] = peaks = random.random(COUNT)
    actions, privileged = random.integers(len(Action), size=COUNT), random.random((COUNT, 5), np.float32)
    rewards = privileged[:, 0] + 0.1 * (actions != Action.TRUST) * (0.5 - peaks)
    return Steps(states, privileged, actions, rewards.astype(np.float32), np.arange(COUNT) % 50 == 49)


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
