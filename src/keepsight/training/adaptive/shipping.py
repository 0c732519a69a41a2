"""The matcher's files: two ONNX graphs for tracking, and its tensors for fine-tuning."""

from pathlib import Path

import torch
from safetensors.torch import save
from torch import Tensor, nn

from keepsight.adaptive.networks import FINDER, MEMORISER
from keepsight.adaptive.window import SIZE
from keepsight.core.atomic import write_atomic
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


def export_matcher(net: MatcherNet, folder: Path) -> list[Path]:
    net.eval().to(memory_format=torch.contiguous_format)
    finder, memoriser, tensors = files = [folder / name for name in (FINDER, MEMORISER, TENSORS)]
    export_finder(net, SIZE, finder)
    export_memoriser(net, SIZE, memoriser)
    write_atomic(tensors, save({name: value.contiguous() for name, value in net.state_dict().items()}))
    return files


@torch.no_grad()
def export_finder(net: MatcherNet, size: int, path: Path) -> None:
    crop, keys, filtered, box = _example(net, size)
    memory = net.remember(keys, filtered, box)
    views = [torch.stack([part, part], 1) for part in memory[:2]]
    colours = torch.zeros(1, 1, size // 4, size // 4)
    export_onnx(_Finder(net), [crop, *views, *memory[2:], colours, box[:, 2:].clone()], path)


def export_memoriser(net: MatcherNet, size: int, path: Path) -> None:
    export_onnx(_Memoriser(net), _example(net, size)[1:], path)


@torch.no_grad()
def _example(net: MatcherNet, size: int) -> tuple[Tensor, ...]:
    """A crop, its keys, its filter's channels, and a box in it."""
    crop = 255 * torch.rand(1, 3, size, size, generator=torch.Generator().manual_seed(0))
    return crop, *net.embed(crop)[:2], torch.tensor([[size / 2 - 10, size / 2 + 10, 36.0, 45.0]])
