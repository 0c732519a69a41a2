"""Muon for the convolutions, which learn faster with it, and AdamW for the rest."""

import torch
from torch import Tensor, nn

from keepsight.training.matcher.muon import Muon
from keepsight.training.matcher.network import MatcherNet

LEARNING_RATE = 3e-3
BACKBONE_RATE = 5e-3  # relative to the size of each layer's weights
# Muon's steps have a fixed size, so decay settles each layer's norm, and with it the relative step.
DECAY = 0.03


class Optimiser:
    def __init__(self, net: MatcherNet) -> None:
        self._parameters = [value for value in net.parameters() if value.requires_grad]
        pretrained, kernels, rest = set(net.backbone.parameters()), [], []
        for value in self._parameters:
            if value.ndim == 4 and value is not net.head.out.weight:
                rate = BACKBONE_RATE * value[0].numel() ** -0.5 if value in pretrained else LEARNING_RATE
                kernels.append({"params": [value], "lr": rate})
            else:
                rest.append(value)
        self._parts = (
            torch.optim.AdamW(rest, LEARNING_RATE, (0.9, 0.99), weight_decay=0.0, fused=True),
            Muon(kernels, DECAY),
        )
        self._rates = [[group["lr"] for group in part.param_groups] for part in self._parts]

    def step(self, pace: float) -> None:
        """`pace` scales every learning rate."""
        if not nn.utils.clip_grad_norm_(self._parameters, 10.0, foreach=True).isfinite():
            return
        for part, rates in zip(self._parts, self._rates, strict=True):
            for group, rate in zip(part.param_groups, rates, strict=True):
                group["lr"] = rate * pace
            part.step()

    def tensors(self) -> dict[str, Tensor]:
        """The moments, under names of the form `part/parameter/moment`."""
        return {
            f"{number}/{index}/{name}": value
            for number, part in enumerate(self._parts)
            for index, moments in part.state_dict()["state"].items()
            for name, value in moments.items()
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        stored = [part.state_dict() for part in self._parts]
        for key, value in tensors.items():
            number, index, name = key.split("/")
            stored[int(number)]["state"].setdefault(int(index), {})[name] = value
        for part, state in zip(self._parts, stored, strict=True):
            part.load_state_dict(state)
