"""The matcher's files: two ONNX graphs for tracking, and its tensors for fine-tuning."""

from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from keepsight.adaptive.matcher import FINDER, MEMORISER
from keepsight.adaptive.window import CELLS, SIZE
from keepsight.training.adaptive.network import MatcherNet
from keepsight.training.export import export_onnx

TENSORS = "matcher-tensors.safetensors"


class _Finder(nn.Module):
    def __init__(self, net: MatcherNet) -> None:
        super().__init__()
        self.net = net

    def forward(
        self,
        crop: Tensor,
        keys: Tensor,
        labels: Tensor,
        numerator: Tensor,
        denominator: Tensor,
        colours: Tensor,
        prior: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        embedded = self.net.embed(crop)
        raw, _ = self.net.find(embedded, (keys, labels), (numerator, denominator), colours, prior)
        return self.net.decode(raw, prior), embedded[0], embedded[1]


class _Memoriser(_Finder):
    def forward(self, keys: Tensor, filtered: Tensor, box: Tensor) -> tuple[Tensor, ...]:  # type: ignore[override]
        return tuple(self.net.remember(keys, filtered, box))


@torch.no_grad()
def export_matcher(net: MatcherNet, folder: Path) -> list[Path]:
    net = net.eval().to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    crop = 255 * torch.rand(1, 3, SIZE, SIZE, generator=torch.Generator().manual_seed(0))
    box = torch.tensor([[70.0, 90.0, 36.0, 45.0]])
    keys, filtered, _ = net.embed(crop)
    memory = net.remember(keys, filtered, box)
    views = [torch.stack([part, part], 1) for part in memory[:2]]
    colours = torch.zeros(1, 1, 2 * CELLS, 2 * CELLS)
    export_onnx(_Finder(net), [crop, *views, *memory[2:], colours, box[:, 2:].clone()], folder / FINDER)
    export_onnx(_Memoriser(net), [keys, filtered, box], folder / MEMORISER)
    save_file({name: value.contiguous() for name, value in net.state_dict().items()}, folder / TENSORS)
    return [folder / FINDER, folder / MEMORISER, folder / TENSORS]
