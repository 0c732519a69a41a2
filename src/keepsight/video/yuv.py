"""8-bit 4:2:0 planes to BGR, in place and a window at a time.

FFmpeg's converter sets itself up anew for each size of window, which takes longer than converting it.
This is the same 16-bit arithmetic as FFmpeg's on x86, so the bytes are the same too.
"""

import numpy as np
from numpy.typing import NDArray

from keepsight.core.kernels import kernel
from keepsight.video.colours import luma_shares

type Bytes = NDArray[np.uint8]
type Matrix = NDArray[np.int16]


def matrix_of(colorspace: int, full_range: bool = False) -> Matrix:
    """Black's level in eighths; then, in 8192ths, luma's gain, U's blue and green, and V's green and red."""
    blue, green, red = luma_shares(colorspace)
    black, luma, chroma = (0, 1.0, 1.0) if full_range else (16, 255 / 219, 255 / 224)
    colours = 2 * chroma * np.array([1 - blue, blue * (blue - 1) / green, red * (red - 1) / green, 1 - red])
    return np.round([8 * black, 8192 * luma, *(8192 * colours)]).astype(np.int16)


@kernel()
def convert(
    y: Bytes, u: Bytes, v: Bytes, matrix: Matrix, out: Bytes, left: int, top: int, right: int, bottom: int
) -> None:
    """Fill a window, with even edges, of the (H, W, 3) `out`."""
    black, gain, u_blue, u_green, v_green, v_red = matrix
    lines, width = out.reshape(len(out), -1), right - left
    blue, green, red = np.empty(width, np.int16), np.empty(width, np.int16), np.empty(width, np.int16)
    for row in range(top, bottom):
        if row % 2 == 0:
            us, vs = u[row // 2, left // 2 :], v[row // 2, left // 2 :]
            for i in range(width // 2):
                blue[2 * i] = blue[2 * i + 1] = _scaled(us[i], 1024, u_blue)
                green[2 * i] = green[2 * i + 1] = _scaled(us[i], 1024, u_green) + _scaled(
                    vs[i], 1024, v_green
                )
                red[2 * i] = red[2 * i + 1] = _scaled(vs[i], 1024, v_red)
        ys, line = y[row, left:], lines[row, 3 * left :]
        for i in range(width):
            grey = _scaled(ys[i], black, gain)
            line[3 * i] = _byte(grey + blue[i])
            line[3 * i + 1] = _byte(grey + green[i])
            line[3 * i + 2] = _byte(grey + red[i])


# The casts keep the arithmetic in 16 bits, of which a vector holds four times as many as of Numba's 64.
@kernel(inline="always")
def _scaled(value: np.uint8, zero: int, gain: np.int16) -> np.int16:
    return np.int16((np.int32(np.int16(np.int16(value) * 8 - zero)) * np.int32(gain)) >> np.int32(16))


@kernel(inline="always")
def _byte(value: np.int16) -> np.uint8:
    return np.uint8(min(max(np.int16(value), np.int16(0)), np.int16(255)))
