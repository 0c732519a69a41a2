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

# Few scenes are held out, and the verifier must not learn them. So its word on the proposed box can only
# rise with some signals and fall with others, and it does not read those that tell scenes or edits apart.
FOR = (
    *("peak", "relative_peak", "posterior", "logit", "relative_logit", "lead", "quality", "agreement"),
    *("colour", "relative_colour", "resemblance", "relative_resemblance", "anchor", "relative_anchor"),
    *("presence", "steadiness"),
)
AGAINST = ("peak_drop", "innovation", "doubts", "jump", "deformation", "runner_up")
UNREAD = ("view_age", "usual_innovation", "usual_disagreement")
BOUND, FREE = 16, 8  # hidden units. The free ones speak only of the quick filter's box
DECAY = 0.3  # of the weights


def untrained_verifier(evidence: FloatArray) -> Verdict:
    """For the first round: the matcher's own word."""
    chance = 1 / (1 + math.exp(-evidence[EVIDENCE.index("posterior")]))
    return Verdict(chance, chance, 0.0, 0.0)


def fit_verifier(rounds: list[Cases]) -> nn.Module:
    """From evidence to a `Verdict`."""
    evidence, overlaps = (torch.from_numpy(np.concatenate(column)) for column in zip(*rounds, strict=True))
    outcomes = (overlaps[:, :, None] > torch.tensor([ON_TARGET, GOOD])).flatten(1).float()
    net = SmallNet(evidence, BOUND + FREE, len(Verdict._fields))

    def loss(rows: Tensor) -> Tensor:
        _constrain(net)
        return functional.binary_cross_entropy_with_logits(net(evidence[rows]), outcomes[rows])

    fit(net, loss, len(outcomes), DECAY)
    _constrain(net)
    return nn.Sequential(net, nn.Sigmoid())


@torch.no_grad()
def _constrain(net: SmallNet) -> None:
    first, last = (net.get_parameter(f"layers.{index}.weight") for index in (0, 2))
    signs = torch.tensor([(name in FOR) - (name in AGAINST) for name in EVIDENCE])
    first[:BOUND] *= first[:BOUND] * signs >= 0
    first[:, list(map(EVIDENCE.index, UNREAD))] = 0
    last[:2, :BOUND].clamp_(min=0)
    last[:2, BOUND:] = 0
