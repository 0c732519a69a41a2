"""The segmenter's four graphs: transformers' own layers, exported without their weights.

`python -m keepsight.training.segmenting.graphs` writes the shipped ones again.
"""

import json
import logging
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnx_ir as ir
import torch
from onnx_ir.passes import common as passes
from onnxscript import optimizer
from torch import Tensor, nn
from transformers import Sam2VideoModel
from transformers.models.sam2_video.modeling_sam2_video import get_1d_sine_pe

from keepsight.segmenting.segmenter import FOLDER, LARGE, QUANTISED, SMALL
from keepsight.segmenting.tensors import INTEGERS, SCALES
from keepsight.training.segmenting.sam import MEAN, SPREAD, STRIDE, video_model

Dim = torch.export.Dim
FOLDED = 256  # numbers in the largest constant that is stored; onnxruntime works out the rest as it loads


class Part(nn.Module):
    def __init__(self, sam: Sam2VideoModel) -> None:
        super().__init__()
        self.sam: Any = sam


class Encoder(Part):
    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        """BGR from 0 to 255, to features at strides 4, 8 and 16."""
        maps = self.sam.vision_encoder((image[:, [2, 1, 0]] / 255 - MEAN) / SPREAD).fpn_hidden_states
        return self.sam.mask_decoder.conv_s0(maps[0]), self.sam.mask_decoder.conv_s1(maps[1]), maps[2]


class Attention(Part):
    def forward(
        self, features: Tensor, memories: Tensor, slots: Tensor, pointers: Tensor, ages: Tensor
    ) -> Tensor:
        """`features` in the light of (M, tokens, 64) memories and (P, 256) object pointers.

        A memory's slot is its age less one, or 6 for a prompted frame's. A pointer's age is in frames.
        """
        sam, like = self.sam, (features.shape, features.device, features.dtype)
        places = sam.memory_encoder.position_encoding(*like).flatten(2).mT
        places = places + sam.memory_temporal_positional_encoding[slots, 0]
        times = get_1d_sine_pe(ages / (sam.config.max_object_pointers_in_encoder - 1), sam.hidden_dim)
        times = sam.temporal_positional_encoding_projection_layer(times)
        pieces = pointers.reshape(-1, sam.mem_dim)
        times = times[:, None].expand(-1, sam.hidden_dim // sam.mem_dim, -1).flatten(0, 1)
        attended = sam.memory_attention(
            _tokens(features),
            torch.cat([memories.flatten(0, 1), pieces])[:, None],
            _tokens(sam.vision_encoder.neck.position_encoding(*like)),
            torch.cat([places.flatten(0, 1), times])[:, None],
            pieces.shape[0],
        )
        return attended[0].mT.reshape(features.shape)


class Decoder(Part):
    def forward(
        self, fine: Tensor, middle: Tensor, features: Tensor, fresh: Tensor, points: Tensor, labels: Tensor
    ) -> tuple[Tensor, ...]:
        """Four masks' logits, their expected overlaps and their pointers, and the logit of being in view.

        The first mask is for a clear prompt, and the others are the readings of an unclear one.
        `fresh` is 1 for features that have met no memory.
        """
        sam = self.sam
        sparse, dense = sam.prompt_encoder(points[None, None], labels[None, None], None, None)
        features = features + fresh * sam.no_memory_embedding.reshape(1, -1, 1, 1)
        inputs = features, sam.get_image_wide_positional_embeddings(), sparse, dense
        # The two calls differ only in their last step, and the optimiser merges the rest.
        one, many = (sam.mask_decoder(*inputs, several, [fine, middle]) for several in (False, True))
        masks, overlaps, tokens = (torch.cat([one[i], many[i]], 2)[0, 0] for i in range(3))
        return masks, overlaps, sam.object_pointer_proj(tokens), one[3].flatten()


class Memoriser(Part):
    def forward(self, features: Tensor, mask: Tensor) -> Tensor:
        """(tokens, 64), from a mask of the crop's size with values from 0 to 1."""
        config = self.sam.config
        scaled = mask[None, None] * config.sigmoid_scale_for_mem_enc + config.sigmoid_bias_for_mem_enc
        return _tokens(self.sam.memory_encoder(features, scaled)[0])[:, 0]


def _tokens(features: Tensor) -> Tensor:
    return features.flatten(2).permute(2, 0, 1)


def export_graphs(side: int, folder: Path) -> None:
    """Write the graphs for crops of `side` pixels, and the list of the tensors that each needs."""
    sam = video_model(side)
    sam.mask_decoder.dynamic_multimask_via_stability = False
    maps = [
        torch.zeros(1, depth, side // step, side // step) for depth, step in ((32, 4), (64, 8), (256, 16))
    ]
    memories, pointers, points = ({0: Dim(name, min=2)} for name in ("memories", "pointers", "points"))
    bank = torch.zeros(3, (side // STRIDE) ** 2, 64), torch.arange(3), torch.zeros(5, 256), torch.zeros(5)
    prompt = torch.zeros(1), torch.zeros(3, 2), torch.arange(3)
    parts: dict[str, tuple[type[Part], tuple[Tensor, ...], Any]] = {
        "encoder": (Encoder, (torch.zeros(1, 3, side, side),), None),
        "attention": (Attention, (maps[2], *bank), ({}, memories, memories, pointers, pointers)),
        "decoder": (Decoder, (*maps, *prompt), ({}, {}, {}, {}, points, points)),
        "memoriser": (Memoriser, (maps[2], torch.zeros(side, side)), None),
    }
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    folder.mkdir(parents=True, exist_ok=True)
    needs = {}
    for name, (kind, examples, axes) in parts.items():
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            program = torch.onnx.export(
                kind(sam).eval(),
                examples,
                dynamic_shapes=axes,
                opset_version=20,
                optimize=False,
                verbose=False,
            )
        assert program is not None
        model = program.model
        _hollow(model, sam.state_dict())
        needs[name] = _save(model, folder / f"{name}-{side}.onnx")
        if name in QUANTISED:
            _quantise(model)
            needs[f"{name}-int8"] = _save(model, folder / f"{name}-int8-{side}.onnx")
    (folder / "tensors.json").write_text(json.dumps(needs) + "\n")


def _hollow(model: ir.Model, published: Mapping[str, Tensor]) -> None:
    """Make inputs of the weights, so that the optimiser folds none of them into a constant."""
    graph = model.graph
    for name, value in list(graph.initializers.items()):
        if name.removeprefix("sam.") in published:
            del graph.initializers[name]
            value.const_value = None
            graph.inputs.append(value)
    optimizer.optimize_ir(model, output_size_limit=FOLDED)
    passes.CommonSubexpressionEliminationPass()(model)
    passes.ClearMetadataAndDocStringPass()(model)


def _quantise(model: ir.Model) -> None:
    """Give each linear layer 8-bit arithmetic, with the range of its input measured on every run."""
    graph: Any = model.graph
    graph.opset_imports["com.microsoft"] = 1
    for product in [node for node in graph if node.op_type == "MatMul"]:
        rows, matrix = product.inputs
        turn = matrix.producer() if matrix else None
        if not turn or turn.op_type != "Transpose" or not (weight := turn.inputs[0]).is_graph_input():
            continue
        (addition,) = product.outputs[0].consumers()
        integers = ir.val(weight.name + INTEGERS, ir.DataType.INT8, weight.shape.numpy()[::-1])
        scales = ir.val(weight.name + SCALES, ir.DataType.FLOAT, weight.shape.numpy()[:1])
        graph.inputs.extend([integers, scales])
        inputs = rows, integers, scales, None, addition.inputs[1]
        fused = ir.node("DynamicQuantizeMatMul", inputs, domain="com.microsoft")
        ir.convenience.replace_nodes_and_values(
            graph, addition, [addition, product], [fused], addition.outputs, fused.outputs
        )
    passes.RemoveUnusedNodesPass()(model)


def _save(model: ir.Model, path: Path) -> list[str]:
    """Write it with the weights as external tensors, and return their names."""
    model = model.clone()
    names = []
    inputs: list[Any] = list(model.graph.inputs)
    for value in [value for value in inputs if value.name.startswith("sam.")]:
        model.graph.inputs.remove(value)
        if value.uses():
            value.name = value.name.removeprefix("sam.")
            value.const_value = ir.ExternalTensor(
                "hub", 0, None, value.dtype, shape=value.shape, name=value.name
            )
            model.graph.register_initializer(value)
            names.append(value.name)
    proto = ir.to_proto(model)
    proto.graph.ClearField("value_info")
    path.write_bytes(proto.SerializeToString())
    return names


if __name__ == "__main__":
    for size in (SMALL, LARGE):
        export_graphs(size, FOLDER)
