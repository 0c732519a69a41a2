"""DINOv2 (Oquab et al.) describes some of the crops, and the matcher's features must predict that.

In made-up scenes a target keeps its texture, so a long run would forget what stays the same in real ones.
"""

import torch
from torch import Tensor
from torch.nn import functional
from transformers import Dinov2Model

from keepsight.adaptive.geometry import FILL, STRIDE

MODEL, CHANNELS, PATCH = "facebook/dinov2-small", 384, 14
EVERY = 6  # crops, of which one is described; a group has five, so each role has its turn


class Tutor:
    def __init__(self, device: torch.device) -> None:
        self._model = Dinov2Model.from_pretrained(MODEL, dtype=torch.bfloat16).to(device).eval()
        self._mean, self._spread = 255 * torch.tensor(
            [[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], device=device
        ).view(2, 3, 1, 1)

    @torch.no_grad()
    def __call__(self, crops: Tensor) -> Tensor:
        """(N, S, S, 3) BGR bytes in; (N / EVERY, CHANNELS, n, n) out, of unit length."""
        cells, half = crops.shape[1] // STRIDE, STRIDE // 2
        # A cell is centred on its first pixel, and a patch on its middle.
        images = functional.pad(crops[::EVERY].permute(0, 3, 1, 2).float(), (half, -half) * 2, value=FILL)
        images = functional.interpolate(images.flip(1), cells * PATCH, mode="bilinear")
        tokens = self._model(((images - self._mean) / self._spread).bfloat16()).last_hidden_state[:, 1:].float()
        return functional.normalize(tokens - tokens.mean((0, 1)), dim=2).mT.unflatten(2, (cells, cells))
