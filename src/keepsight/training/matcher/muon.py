"""Muon (Jordan et al.): momentum, with each kernel's step made nearly orthogonal.

Torch's own always works in bfloat16, which on a CPU without it takes as long as the rest of a step.
"""

from typing import Any

import torch
from torch import Tensor

from keepsight.training.devices import has_bfloat16

MOMENTUM = 0.95
QUINTIC = 3.4445, -4.775, 2.0315  # five rounds take all but the least singular values to about 1
ADAM_STEP = 0.2  # the root mean square of AdamW's usual step, so that one learning rate suits both


class Muon(torch.optim.Optimizer):
    def __init__(self, groups: list[dict[str, Any]], decay: float) -> None:
        """Each group has its kernels and their "lr"."""
        super().__init__(groups, {"decay": decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for kernel in (kernel for kernel in group["params"] if kernel.grad is not None):
                gradient, state = kernel.grad.permute(0, 2, 3, 1).flatten(1), self.state[kernel]
                if not state:
                    state["momentum_buffer"] = torch.zeros_like(gradient)
                ahead = gradient.lerp(state["momentum_buffer"].lerp_(gradient, 1 - MOMENTUM), MOMENTUM)
                rows = kernel.permute(0, 2, 3, 1)
                turn = orthogonalised(ahead).reshape(rows.shape)
                rows -= group["lr"] * (group["decay"] * rows).add_(
                    turn, alpha=ADAM_STEP * max(ahead.shape) ** 0.5
                )


def orthogonalised(matrix: Tensor) -> Tensor:
    """By the Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    a, b, c = QUINTIC
    x = matrix / matrix.norm().clamp(min=1e-7)
    x = x.bfloat16() if has_bfloat16(x.device) else x
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
