"""CUDA graphs. The matcher is so small that a GPU would else spend most of a step waiting for Python."""

from collections.abc import Callable

import torch
from torch import Tensor

type Shapes = tuple[torch.Size, ...]


class Replayed:
    """Calls `function` with tensors on a GPU, and for shapes that it has seen, replays its kernels.

    The function must not wait for the GPU, and only its arguments and tensors changed in place may vary.
    """

    def __init__(self, function: Callable[..., Tensor]) -> None:
        self._function, self._stream, self._pool = function, torch.cuda.Stream(), torch.cuda.graph_pool_handle()
        self._inputs: dict[Shapes, list[Tensor]] = {}
        self._graphs: dict[Shapes, tuple[torch.cuda.CUDAGraph, Tensor]] = {}

    def __call__(self, *tensors: Tensor) -> Tensor:
        shapes = tuple(tensor.shape for tensor in tensors)
        if shapes not in self._inputs:
            # The first call makes the optimiser's moments and the libraries' workspaces, outside the graph.
            self._inputs[shapes] = [tensor.clone() for tensor in tensors]
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                result = self._function(*tensors)
            torch.cuda.synchronize()
            return result
        if shapes not in self._graphs:
            graph = torch.cuda.CUDAGraph()
            # The loader's thread pins memory meanwhile.
            with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
                self._graphs[shapes] = graph, self._function(*self._inputs[shapes])
        for place, tensor in zip(self._inputs[shapes], tensors, strict=True):
            place.copy_(tensor)
        graph, result = self._graphs[shapes]
        graph.replay()
        return result.clone()
