"""The segmenter's graphs ship without weights. These are the tensors that fill them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from keepsight.models.hub import Published

SAM = Published(
    "facebook/sam2.1-hiera-tiny",
    "de431c4043854a71d8101e17995dfe596bf101a5",
    "model.safetensors",
    "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
)
#: A graph asks for a published tensor by its name, and for a quantised matrix's two parts with these endings.
INTEGERS, SCALES = ":integers", ":scales"
# Seven bits, so that CPUs without VNNI do not saturate and all give the same answers.
LIMIT = 63


@dataclass(frozen=True)
class Tensors:
    """Quantising takes a fraction of a second, so the hub's file is all that is kept on disk."""

    path: Path
    names: tuple[str, ...]

    def __call__(self) -> Iterator[tuple[str, NDArray[Any]]]:
        with safe_open(self.path, "numpy") as file:
            for name in self.names:
                if name.endswith(INTEGERS):
                    source = name.removesuffix(INTEGERS)
                    matrix = file.get_tensor(source)
                    scales = np.maximum(np.abs(matrix).max(1), 1e-12) / np.float32(LIMIT)
                    yield name, np.ascontiguousarray(np.rint(matrix / scales[:, None]).astype(np.int8).T)
                    yield source + SCALES, scales
                elif not name.endswith(SCALES):
                    yield name, file.get_tensor(name)
