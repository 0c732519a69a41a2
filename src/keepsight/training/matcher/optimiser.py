"""Muon for the convolutions, which learn faster with it, and AdamW for the rest."""

import torch
from torch import Tensor, nn

from keepsight.training.matcher.network import MatcherNet

LEARNING_RATE = 3e-3
BACKBONE_RATE = 5e-3  # relative to the size of each layer's weights
# Muon's steps have a fixed size, so decay settles each layer's norm, and with it the relative step.
DECAY = 0.03


class Optimiser:
    """`net` must be channels-last."""

    def __init__(self, net: MatcherNet, others: list[nn.Parameter], backbone_rate: float) -> None:
        self._parameters = [*net.parameters(), *others]
        pretrained, self._kernels, matrices = set(net.backbone.parameters()), [], []
        for kernel in net.parameters():
            if kernel.ndim == 4 and kernel.shape[1] > 1 and kernel is not net.head.out.weight:
                # Muon takes matrices only. These share the kernels' storage.
                self._kernels.append((kernel, matrix := nn.Parameter(_as_matrix(kernel.data))))
                rate = backbone_rate * matrix.shape[1] ** -0.5 if kernel in pretrained else LEARNING_RATE
                matrices.append({"params": [matrix], "lr": rate})
        rest = [value for value in self._parameters if value not in dict(self._kernels)]
        groups = [
            {"params": [value for value in rest if value not in pretrained]},
            {"params": [value for value in rest if value in pretrained], "lr": LEARNING_RATE / 3},
        ]
        replayed = net.centres.is_cuda
        self._parts = (
            torch.optim.AdamW(groups, LEARNING_RATE, (0.9, 0.99), weight_decay=0, fused=True, capturable=replayed),
            torch.optim.Muon(matrices, weight_decay=DECAY, adjust_lr_fn="match_rms_adamw"),
        )

    @torch.no_grad()
    def step(self, pace: Tensor) -> None:
        """`pace` scales every learning rate: a replayed step cannot change those, so it is cut short."""
        nn.utils.clip_grad_norm_(self._parameters, 10.0, foreach=True)
        before = [(value, value.clone()) for value in self._parameters if value.grad is not None]
        for value, _ in before:
            assert value.grad is not None
            value.grad.nan_to_num_()
        for kernel, matrix in self._kernels:
            matrix.grad = None if kernel.grad is None else _as_matrix(kernel.grad)
        for part in self._parts:
            part.step()
            part.zero_grad()
        rest = 1 - pace
        for value, old in before:
            value.lerp_(old, rest)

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


def _as_matrix(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
