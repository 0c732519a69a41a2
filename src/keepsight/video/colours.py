"""What a video's colour tags mean. The numbers are those of ITU-T H.273, which FFmpeg uses too."""

from functools import cache
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import ColorRange
from numpy.typing import NDArray

BT709, UNSPECIFIED, BT601, BT2020 = 1, 2, 6, 9
#: Black, and the neutral colour, in 8-bit limited range.
BLACK = np.array([16, 128, 128])

# Red's and blue's shares of luma, by matrix.
_SHARES = {
    BT709: (0.2126, 0.0722),
    4: (0.30, 0.11),
    5: (0.299, 0.114),
    BT601: (0.299, 0.114),
    7: (0.212, 0.087),
    BT2020: (0.2627, 0.0593),
}


class Colours(NamedTuple):
    """The tags of limited-range YUV."""

    matrix: int = BT709
    primaries: int = BT709
    transfer: int = BT709

    @classmethod
    def after(cls, frame: av.VideoFrame) -> Colours:
        """The frame's own as far as it has any, so that its planes can be encoded as they are."""
        matrix = frame.colorspace if frame.colorspace in _SHARES and not frame.format.is_rgb else BT709
        # H.273 reserves 0 and 3, and old encoders wrote them for "unknown".
        tags = (tag if tag > 3 else BT709 for tag in (frame.color_primaries, frame.color_trc))
        return cls(matrix, *tags)


def assume_matrix(frame: av.VideoFrame) -> None:
    """Tag an untagged frame as mpv would: BT.709 if it is HD. FFmpeg would take BT.601 at any size."""
    if frame.colorspace in (UNSPECIFIED, 3):
        frame.colorspace = BT709 if frame.width >= 1280 or frame.height > 576 else BT601


def is_full_range(frame: av.VideoFrame) -> bool:
    return frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj")


def luma_shares(matrix: int) -> tuple[float, float, float]:
    """Blue's, green's and red's."""
    red, blue = _SHARES.get(matrix, _SHARES[BT601])
    return blue, 1 - red - blue, red


@cache
def yuv_from_bgr(matrix: int) -> NDArray[np.float64]:
    """`yuv_from_bgr(matrix) @ bgr + BLACK` is limited-range YUV, for BGR from 0 to 255."""
    luma = np.array(luma_shares(matrix))
    u, v = ((np.eye(3)[channel] - luma) / (1 - luma[channel]) for channel in (0, 2))
    return np.array([219 * luma, 112 * u, 112 * v]) / 255
