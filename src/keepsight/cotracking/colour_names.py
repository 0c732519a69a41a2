"""A table from colour to the eleven basic English colour names.

The idea is van de Weijer et al.'s ("Learning color names for real-world applications"). Their
table was learned from photographs; this one is computed from a few example shades of each name.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

LEVELS = 32
SHADES = {
    "black": "000000 1c1c1c",
    "blue": "0000ff 2050c0 102860 4080c0 80b8e8 00c8f0 406080",
    "brown": "804818 503018 a07848 786048",
    "grey": "505050 808080 b0b0b0",
    "green": "00ff00 209020 184820 80c060 607830 30b090 a0e0a0",
    "orange": "ff8000 e06020 f0a850",
    "pink": "ffa8c0 f060a0 ff2090 d09890",
    "purple": "802090 401858 a070d0 c020e0 785878",
    "red": "ff0000 b01828 701018 e04848",
    "white": "ffffff e4e4e4",
    "yellow": "ffff00 e0c830 f0e890 b0a830",
}
NAMES = tuple(SHADES)
# In CIELAB units. Wide enough that a small change of light never flips a name outright.
SOFTNESS = 14.0


def _to_lab(rgb: NDArray[np.float32]) -> NDArray[np.float32]:
    """Convert rows of sRGB (0 to 255) to CIELAB under the D65 white."""
    unit = rgb / 255
    linear = np.where(unit > 0.04045, ((unit + 0.055) / 1.055) ** 2.4, unit / 12.92)
    to_xyz = np.array(
        [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]], np.float32
    )
    xyz = np.einsum("pc,kc->kp", linear, to_xyz / to_xyz.sum(axis=1, keepdims=True))
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=1)


@cache
def colour_table() -> NDArray[np.float32]:
    """Give each name's probability, in row `R // 8 + 32 * (G // 8) + 1024 * (B // 8)`."""
    steps = (np.arange(LEVELS, dtype=np.float32) + 0.5) * (256 / LEVELS)
    blue, green, red = np.meshgrid(steps, steps, steps, indexing="ij")
    colours = _to_lab(np.stack([red.ravel(), green.ravel(), blue.ravel()], axis=1)).T.copy()
    closeness = []
    for shades in SHADES.values():
        examples = _to_lab(np.frombuffer(bytes.fromhex(shades), np.uint8).reshape(-1, 3).astype(np.float32))
        distance = np.square(colours - examples[:, :, None]).sum(axis=1).min(axis=0)
        closeness.append(np.exp(-distance / (2 * SOFTNESS**2)))
    table = np.stack(closeness, axis=1)
    return table / table.sum(axis=1, keepdims=True)
