"""One step of the matcher's training, and the state that the next one needs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from keepsight.training.devices import mixed_precision
from keepsight.training.matcher import tutor
from keepsight.training.matcher.losses import embedded, matcher_loss
from keepsight.training.matcher.network import MatcherNet
from keepsight.training.matcher.optimiser import Optimiser
from keepsight.training.matcher.replay import Replayed
from keepsight.training.matcher.samples import Batch

LEVELS = 64  # of a 7-bit weight, on each side of zero


class Learner:
    def __init__(self, net: MatcherNet, device: torch.device, tutoring: float, backbone_rate: float) -> None:
        self.net, self._device, self._tutoring = net, device, tutoring
        design = net.design
        self._probe = nn.Conv2d(design.keys + design.filtered + design.fine, tutor.CHANNELS, 1)
        self._modules = nn.ModuleDict({"net": net, "probe": self._probe})
        self._modules.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        if device.type == "cpu":
            net.backbone.freeze_costly_layers()
        self._optimiser = Optimiser(net, list(self._probe.parameters()), backbone_rate)
        self._pace = torch.zeros((), device=device)
        self._steps: list[Callable[..., Tensor]] = [partial(self._step, rounded) for rounded in (False, True)]
        if device.type == "cuda":
            self._steps = [Replayed(step) for step in self._steps]

    def step(self, batch: Batch[Tensor], described: Tensor, pace: float, rounded: bool) -> Tensor:
        """Gives the loss's figures. `pace` scales the learning rates, and `rounded` trains for 7 bits."""
        self._pace.fill_(pace)
        return self._steps[rounded](described, *batch)

    def tensors(self) -> dict[str, Tensor]:
        stored = self._modules.state_dict() | self._optimiser.tensors()
        return {name: value.cpu().contiguous() for name, value in stored.items()}

    def restore(self, tensors: dict[str, Tensor]) -> None:
        self._modules.load_state_dict({name: tensors.pop(name) for name in self._modules.state_dict()})
        self._optimiser.restore(tensors)

    def _step(self, rounded: bool, described: Tensor, *parts: Tensor) -> Tensor:
        batch = Batch(*parts)
        with _rounded(self.net) if rounded else nullcontext():
            with mixed_precision(self._device):
                crops = embedded(self.net, batch)
                loss, figures = matcher_loss(self.net, crops, batch)
                if self._tutoring:
                    features = torch.cat([maps[:: tutor.EVERY] for maps in crops[:3]], 1)
                    guess = functional.normalize(self._probe(features).float(), eps=1e-4)
                    loss = loss - self._tutoring * (guess * described).sum(1).mean()
            loss.backward()
        self._optimiser.step(self._pace)
        self._modules.zero_grad()
        return figures


def round_weights(net: MatcherNet) -> None:
    """As the quantiser will. Each row has its own step, so a gain that is folded in later changes nothing."""
    for kernel in _quantised_kernels(net):
        step = kernel.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-12) / LEVELS
        kernel.div_(step).round_().mul_(step)


def _quantised_kernels(net: MatcherNet) -> list[Tensor]:
    exact = net.head.enter[0].weight, net.head.out.weight
    return [
        value.data for value in net.parameters() if value.ndim == 4 and all(value is not one for one in exact)
    ]


@contextmanager
def _rounded(net: MatcherNet) -> Iterator[None]:
    """Gradients are taken at the rounded weights, and applied to the exact ones."""
    exact = [kernel.clone() for kernel in _quantised_kernels(net)]
    round_weights(net)
    yield
    for kernel, value in zip(_quantised_kernels(net), exact, strict=True):
        kernel.copy_(value)
