"""The Fourier transform of the matcher's correlation filter."""

import math

import torch
from torch import Tensor, nn

from keepsight.adaptive.geometry import STRIDE, WIDE

CELLS = WIDE // STRIDE


class Fourier(nn.Module):
    """The real 2-D transform as two matrix products: at this size that beats an FFT, and it exports."""

    along_x: Tensor
    along_y: Tensor
    back_x: Tensor

    def __init__(self) -> None:
        super().__init__()
        half = CELLS // 2 + 1
        angles = 2 * math.pi / CELLS * torch.outer(torch.arange(CELLS), torch.arange(CELLS))
        cos, sin = angles.cos() / math.sqrt(CELLS), -angles.sin() / math.sqrt(CELLS)
        along_x = torch.cat([cos[:, :half], sin[:, :half]], 1)
        # Columns follow the first product's layout: real and imaginary parts alternate by row.
        along_y = torch.cat([torch.stack([cos, -sin], 2).flatten(1), torch.stack([sin, cos], 2).flatten(1)])
        twice = torch.tensor([1.0, *[2.0] * (half - 2), 1.0]).repeat(2)
        self.register_buffer("along_x", along_x, persistent=False)
        self.register_buffer("along_y", along_y, persistent=False)
        self.register_buffer("back_x", (along_x * twice).T.contiguous(), persistent=False)

    def forward(self, maps: Tensor) -> Tensor:
        """(B, C, n, n), padded to CELLS, to (B, C, 2, F), with y frequencies varying fastest along F."""
        batch, channels, cells, _ = maps.shape
        rows = (maps @ self.along_x[:cells]).reshape(batch, channels, 2 * cells, -1).transpose(2, 3)
        spectra = (rows @ self.along_y.T[: 2 * cells]).reshape(batch, channels, -1, 2, CELLS)
        return spectra.transpose(2, 3).flatten(3)

    def inverse(self, spectra: Tensor, cells: int = CELLS) -> Tensor:
        batch, channels = spectra.shape[:2]
        columns = spectra.reshape(batch, channels, 2, -1, CELLS).transpose(2, 3).flatten(3)
        rows = (columns @ self.along_y[:, : 2 * cells]).transpose(2, 3)
        return rows.reshape(batch, channels, cells, -1) @ self.back_x[:, :cells]


def turned(spectra: Tensor) -> Tensor:
    """Complex spectra times -i."""
    return torch.cat([spectra[:, :, 1:], -spectra[:, :, :1]], 2)
