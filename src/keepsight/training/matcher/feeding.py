"""Batches for the matcher, in order, on the device that trains."""

import os
import sys
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from keepsight.adaptive.geometry import CLOSE, NARROW, WIDE
from keepsight.training.matcher.corpus import Corpus
from keepsight.training.matcher.samples import Batch, draw_batch
from keepsight.training.matcher.scenarios import GROUP

# Each crop size in turn, with its share of a full batch.
TURNS = ((NARROW, 1), (CLOSE, 1), (NARROW, 1), (CLOSE, 1), (NARROW, 1), (WIDE, 0.625))


class _Drawn(Dataset[Batch[Any]]):
    def __init__(self, corpus: Corpus, seed: int, crops: int, severity: float) -> None:
        self.corpus, self.seed, self.crops, self.severity = corpus, seed, crops, severity

    def __getitem__(self, step: int) -> Batch[Any]:
        size, share = TURNS[step % len(TURNS)]
        return draw_batch(self.corpus, (self.seed, step), max(round(share * self.crops / GROUP), 1), size, self.severity)


def batches(
    corpus: Corpus, seed: int, crops: int, severity: float, steps: range, device: torch.device
) -> Iterator[Batch[Tensor]]:
    """One of about `crops` crops for each step. While a GPU trains, the CPU's cores paint."""
    # Forked workers share the corpus, and call nothing that holds a lock of onnxruntime's or FFmpeg's.
    forking = device.type == "cuda" and sys.platform == "linux"
    if forking:
        # Compiled once here, and not in each worker.
        draw_batch(corpus, (seed,), 16, CLOSE)
    loader = DataLoader(
        _Drawn(corpus, seed, crops, severity),
        batch_size=None,
        sampler=steps,
        num_workers=(os.process_cpu_count() or 1) if forking else 0,
        multiprocessing_context="fork" if forking else None,
        pin_memory=forking,
    )
    return (Batch(*(part.to(device, non_blocking=forking) for part in batch)) for batch in loader)
