"""The arbiter and the policy, fitted to what the engine met."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from keepsight.segmenting.arbiter import APART, GOOD, ON_TARGET, SOURCES
from keepsight.segmenting.signals import EVIDENCE, INDEX
from keepsight.training.adaptive.regression import SmallNet, fit
from keepsight.training.segmenting.rollouts import Experience

HIDDEN = 12
DECAY = 1.0  # of the weights: each case costs a run of the segmenter, so they are few
OVERLAP_WEIGHT = 10.0  # of the blended box's overlap in the loss, beside the chances' cross-entropy


class ArbiterNet(nn.Module):
    def __init__(self, evidence: Tensor, edge_evidence: Tensor) -> None:
        super().__init__()
        self.chances = SmallNet(evidence, HIDDEN, 3)
        # One network for all four edges.
        self.weights = SmallNet(_by_edge(evidence, edge_evidence).flatten(0, 1), HIDDEN, len(SOURCES))

    def forward(self, evidence: Tensor, edge_evidence: Tensor) -> tuple[Tensor, Tensor]:
        """The parts of a `Verdict`: (N, 3) chances, and (N, sources, 4) logits."""
        return self.chances(evidence).sigmoid(), self.weights(_by_edge(evidence, edge_evidence)).mT


class PolicyNet(nn.Module):
    """Scores following at the price of a consultation, and consulting at the overlap that it should gain."""

    def __init__(self, states: Tensor) -> None:
        super().__init__()
        # Both were the same in all of training, or were set by chance.
        self._columns = [index for name, index in INDEX.items() if name not in ("price", "load")]
        self.gain = SmallNet(states[:, self._columns], HIDDEN, 1)

    def forward(self, states: Tensor) -> Tensor:
        return torch.cat([states[:, [INDEX["price"]]], self.gain(states[:, self._columns]) / 10], 1)


def fit_arbiter(experience: Experience) -> ArbiterNet:
    boxes, evidence, edge_evidence, truth = (
        torch.from_numpy(experience[name]) for name in ("boxes", "evidence", "edge_evidence", "truth")
    )
    net = ArbiterNet(evidence, edge_evidence)
    on_target = edge_overlaps(boxes[:, :2], truth[:, None]) > ON_TARGET
    # As `arbiter.decide` does: the tracker's box is blended only with boxes on the same thing.
    alone = (edge_overlaps(boxes[:, 0], boxes[:, 1]) < APART) | (evidence[:, EVIDENCE.index("lost")] > 0)
    barred = torch.zeros(boxes.shape).index_copy(
        1, torch.tensor([0]), -1e4 * alone[:, None, None].expand(-1, 1, 4)
    )

    def loss(rows: Tensor) -> Tensor:
        chances, weights = net(evidence[rows], edge_evidence[rows])
        blended = edge_overlaps(((weights + barred[rows]).softmax(1) * boxes[rows]).sum(1), truth[rows])
        kept = alone[rows] & (chances[:, 0] >= chances[:, 1])
        final = torch.where(kept, edge_overlaps(boxes[rows, 0], truth[rows]), blended)
        outcomes = torch.column_stack([on_target[rows], final > GOOD]).float()
        return functional.binary_cross_entropy(chances, outcomes) - OVERLAP_WEIGHT * blended.mean()

    fit(net, loss, len(truth), DECAY, least_steps=500)
    return net


def fit_policy(experience: Experience) -> PolicyNet:
    states, gains = (
        torch.from_numpy(experience["states"]),
        torch.from_numpy(np.clip(experience["gains"], -0.4, 0.4)),
    )
    net = PolicyNet(states)

    def loss(rows: Tensor) -> Tensor:
        return functional.mse_loss(net(states[rows])[:, 1], gains[rows])

    fit(net, loss, len(gains), 3 * DECAY, least_steps=500)
    return net


def edge_overlaps(a: Tensor, b: Tensor) -> Tensor:
    """`box.overlaps` with a gradient, for (..., 4) boxes given by their edges."""
    shared = (torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])).relu().prod(-1)
    areas = [(box[..., 2:] - box[..., :2]).relu().prod(-1) for box in (a, b)]
    return shared / (areas[0] + areas[1] - shared + 1e-6)


def _by_edge(evidence: Tensor, edge_evidence: Tensor) -> Tensor:
    return torch.cat([evidence[:, None].expand(-1, 4, -1), edge_evidence], 2)
