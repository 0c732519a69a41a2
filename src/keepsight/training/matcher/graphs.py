"""The matcher's files: two ONNX graphs for tracking, and its tensors for fine-tuning."""

import copy
from pathlib import Path

import onnx
import torch
from safetensors.torch import save
from torch import Tensor, nn

from keepsight.adaptive.folder import ENCODER, MATCHER, TENSORS
from keepsight.adaptive.geometry import NARROW, STRIDE, WIDE, axes
from keepsight.core.atomic import write_atomic
from keepsight.training.export import export_onnx
from keepsight.training.matcher.backbone import FoldedConv
from keepsight.training.matcher.head import refined_boxes, rough_boxes
from keepsight.training.matcher.network import MatcherNet, Memory

REFINED = 32  # cells whose boxes are refined: those of the two or three likeliest objects


class _Graph(nn.Module):
    def __init__(self, net: MatcherNet) -> None:
        super().__init__()
        self.net = copy.deepcopy(net)
        for name, layer in net.named_modules():
            if isinstance(layer, FoldedConv):
                self.net.set_submodule(name, layer.plain())


class _Matcher(_Graph):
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
        """The cells of `adaptive.response.Response`, and the encoder's inputs."""
        embedding = self.net.embed(crop)
        maps, _ = self.net.find(embedding, Memory(keys, labels, numerator, denominator), colours, prior)
        centres = self.net.centres[: maps.score.shape[-1]]
        rough = rough_boxes(maps, centres, prior)
        likeliest = maps.score.flatten(2).topk(REFINED, sorted=False).indices.expand(-1, 4, -1)
        refined = refined_boxes(rough.gather(2, likeliest), maps, centres)
        boxes = rough.scatter(2, likeliest, refined).unflatten(2, maps.score.shape[2:])
        return torch.cat([maps.score, boxes, maps.quality], 1), embedding.keys, embedding.filtered


class _Encoder(_Graph):
    def forward(self, keys: Tensor, filtered: Tensor, box: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.net.remember(keys, filtered, box))


@torch.no_grad()
def export_matcher(net: MatcherNet, folder: Path) -> None:
    """The graphs take a batch of any length, of crops up to `WIDE` pixels a side."""
    net.eval().to(memory_format=torch.contiguous_format)
    crop = 255 * torch.rand(3, 3, NARROW, NARROW, generator=torch.Generator().manual_seed(0))
    keys, filtered, *_ = net.embed(crop)
    box = torch.tensor([[54.0, 74.0, 46.0, 55.0]] * len(crop))
    memory = net.remember(keys, filtered, box)
    views = [torch.stack([part, part], 1) for part in memory[:2]]
    colours = torch.zeros(len(crop), 1, NARROW // 4, NARROW // 4)
    _export(_Matcher(net), [crop, *views, *memory[2:], colours, box[:, 2:].clone()], folder / MATCHER)
    _export(_Encoder(net), [keys, filtered, box], folder / ENCODER)
    write_atomic(
        folder / TENSORS, save({name: value.contiguous() for name, value in net.state_dict().items()})
    )


def _export(graph: _Graph, examples: list[Tensor], path: Path) -> None:
    """Square inputs may have any size. Their axes get the names by which a tracker fixes them."""
    batch, blocks = torch.export.Dim("batch"), torch.export.Dim("blocks", min=6, max=WIDE // (2 * STRIDE))
    names = {length: name for name, length in axes(NARROW).items()}
    sides = {
        i: one.shape[3] for i, one in enumerate(examples) if one.ndim == 4 and one.shape[2] == one.shape[3]
    }
    free = {i: {0: batch} for i in range(len(examples))}
    for i, side in sides.items():
        free[i] |= dict.fromkeys((2, 3), 2 * STRIDE * side // NARROW * blocks)
    export_onnx(graph, examples, path, free)
    model = onnx.load(path)
    for i, side in sides.items():
        for axis in model.graph.input[i].type.tensor_type.shape.dim[2:]:
            axis.dim_param = names[side]
    # Shapes in terms of the exporter's own names would keep onnxruntime from working them out.
    del model.graph.value_info[:]
    write_atomic(path, model.SerializeToString())
