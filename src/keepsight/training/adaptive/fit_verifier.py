"""The verifier, fitted to the cases that it met."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from keepsight.adaptive.signals import EVIDENCE
from keepsight.adaptive.transitions import GOOD, ON_TARGET, Verdict
from keepsight.core.frames import FloatArray
from keepsight.training.adaptive.regression import SmallNet, fit
from keepsight.training.adaptive.rollouts import Cases

HIDDEN = 16
DECAY = 0.3  # of the weights; few scenes are held out, and the verifier must not learn them


def untrained_verifier(evidence: FloatArray) -> Verdict:
    """For the first round: the matcher's own word."""
    chance = 1 / (1 + math.exp(-evidence[EVIDENCE.index("posterior")]))
    return Verdict(chance, chance, 0.0, 0.0)


def fit_verifier(rounds: list[Cases]) -> nn.Module:
    """From evidence to a `Verdict`."""
    evidence, overlaps = (torch.from_numpy(np.concatenate(column)) for column in zip(*rounds, strict=True))
    outcomes = (overlaps[:, :, None] > torch.tensor([ON_TARGET, GOOD])).flatten(1).float()
    net = SmallNet(evidence, HIDDEN, len(Verdict._fields))

    def loss(rows: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(net(evidence[rows]), outcomes[rows])

    fit(net, loss, len(outcomes), DECAY)
    return nn.Sequential(net, nn.Sigmoid())
