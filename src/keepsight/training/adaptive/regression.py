"""Small networks on a few signals: the verifier, the critic and the policy."""

from collections.abc import Callable

import torch
from torch import Tensor, nn


class SmallNet(nn.Module):
    """A perceptron that standardises its inputs by those of `examples`."""

    mean: Tensor
    gain: Tensor

    def __init__(self, examples: Tensor, hidden: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("mean", examples.mean(0))
        self.register_buffer("gain", 1 / examples.std(0).clamp(min=0.02))
        self.layers = nn.Sequential(
            nn.Linear(examples.shape[1], hidden), nn.Tanh(), nn.Linear(hidden, outputs)
        )

    def forward(self, inputs: Tensor) -> Tensor:
        return self.layers(((inputs - self.mean) * self.gain).clamp(-6, 6))


def fit(
    net: nn.Module, loss: Callable[[Tensor], Tensor], count: int, decay: float = 0.05, least_steps: int = 50
) -> None:
    """Minimise `loss`, a function of the row numbers in a batch, over `count` rows."""
    steps = min(1500, least_steps + count // 20)
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=decay, fused=True)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = 1e-2 * (1 - step / steps)
        optimiser.zero_grad()
        loss(torch.randint(count, (1024,))).backward()
        optimiser.step()
