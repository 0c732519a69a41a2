"""8-bit 4:2:0 planes to BGR, in place and a window at a time.

FFmpeg's converter sets itself up anew for each size of window, which takes longer than converting it.
This is the same 16-bit arithmetic as FFmpeg's on x86, so the bytes are the same too.
"""

import av
import numpy as np
from av.video.reformatter import ColorRange
from numba import njit
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Matrix = NDArray[np.int16]

# Red's and blue's shares of luma, by ITU-T H.273's number for the matrix. BT.601 stands for the rest.
_SHARES = {1: (0.2126, 0.0722), 4: (0.30, 0.11), 7: (0.212, 0.087), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}
_BT601 = (0.299, 0.114)


def matrix_of(frame: av.VideoFrame) -> Matrix:
    """Black's level in eighths; then, in 8192ths, luma's gain, U's blue and green, and V's green and red."""
    red, blue = _SHARES.get(frame.colorspace, _BT601)
    green = 1 - red - blue
    full = frame.color_range == ColorRange.JPEG or frame.format.name == "yuvj420p"
    black, luma, chroma = (0, 1.0, 1.0) if full else (16, 255 / 219, 255 / 224)
    colours = 2 * chroma * np.array([1 - blue, blue * (blue - 1) / green, red * (red - 1) / green, 1 - red])
    return np.round([8 * black, 8192 * luma, *(8192 * colours)]).astype(np.int16)


@njit(cache=True, nogil=True)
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
@njit(cache=True, nogil=True, inline="always")
def _scaled(value: np.uint8, zero: int, gain: np.int16) -> np.int16:
    return np.int16((np.int32(np.int16(np.int16(value) * 8 - zero)) * np.int32(gain)) >> np.int32(16))


@njit(cache=True, nogil=True, inline="always")
def _byte(value: np.int16) -> np.uint8:
    return np.uint8(min(max(np.int16(value), np.int16(0)), np.int16(255)))
