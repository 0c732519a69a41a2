"""The policy, by fitted policy iteration.

One consultation changes the overlap by about 0.01, far less
than one frame differs from the next; a critic that is told the truth takes that noise out of the returns.
"""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from keepsight.adaptive.engine import Action
from keepsight.adaptive.signals import INDEX
from keepsight.training.adaptive.regression import SmallNet, fit
from keepsight.training.adaptive.rollouts import Steps

DISCOUNT = 0.93
GAIN = 10.0  # brings advantages to about 1
TRACE = 0.6  # λ of the generalised advantage estimate


class _Priced(SmallNet):
    """Takes the price off each consulting action, so that only the rest is left to learn."""

    def forward(self, inputs: Tensor) -> Tensor:
        consults = torch.tensor([float(action != Action.TRUST) for action in Action])
        return super().forward(inputs) - GAIN * inputs[:, INDEX["price"], None].exp() * consults


def advantages(experience: Steps) -> Tensor:
    """How much better each step went than the critic expected."""
    inputs = torch.from_numpy(np.hstack([experience.states, experience.privileged]))
    critic = SmallNet(inputs, 48, 1)
    values = experience.privileged[:, 0].copy()
    for trace in (0.95, 0.8, 0.8):
        targets = torch.from_numpy(values + (1 - DISCOUNT) * _estimate(experience, values, trace))
        fit(critic, partial(_squared_error, critic, inputs, targets), len(inputs), 0.01)
        values = critic(inputs)[:, 0].detach().numpy()
    return torch.from_numpy(_estimate(experience, values, TRACE))


def _squared_error(net: nn.Module, inputs: Tensor, targets: Tensor, rows: Tensor) -> Tensor:
    return functional.mse_loss(net(inputs[rows])[:, 0], targets[rows])


def _estimate(experience: Steps, values: np.ndarray, trace: float) -> np.ndarray:
    """Generalised advantages. `values` are rewards a frame, so that the critic's targets lie near 0 to 1."""
    returns = values / (1 - DISCOUNT)
    errors = experience.rewards + DISCOUNT * np.roll(returns, -1) - returns
    # An episode's end is a cut, not an outcome: its last step is taken to have gone as expected.
    errors[experience.last] = 0
    for i in range(len(errors) - 2, -1, -1):
        if not experience.last[i]:
            errors[i] += DISCOUNT * trace * errors[i + 1]
    return errors.astype(np.float32)


def fit_policy(rounds: list[tuple[Steps, Tensor]]) -> nn.Module:
    """From a state to each action's advantage, given rounds of experience with their `advantages`."""
    states = torch.from_numpy(np.concatenate([one.states for one, _ in rounds]))
    actions = torch.from_numpy(np.concatenate([one.actions for one, _ in rounds]))[:, None]
    gains = GAIN * torch.cat([gain for _, gain in rounds])[:, None]
    # In doubt or lost, the engine hardly heeds the action.
    free = states[:, INDEX["doubts"]] == 0
    states, actions, gains = states[free], actions[free], gains[free]
    net = _Priced(states, 16, len(Action))
    fit(
        net,
        lambda rows: functional.huber_loss(
            net(states[rows]).gather(1, actions[rows]), gains[rows], delta=5.0
        ),
        len(states),
        0.2,
    )
    return net
