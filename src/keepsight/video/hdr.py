"""Tone-map HLG and PQ video (ITU-R BT.2100) to BT.709.

FFmpeg's scaler can, but takes five seconds to set itself up, and then several times as long as decoding.
"""

from collections.abc import Iterable
from typing import cast

import av
import numpy as np
from numpy.typing import NDArray

from keepsight.core.kernels import kernel
from keepsight.video.canvas import Canvas, reformat_yuv
from keepsight.video.colours import BLACK, BT709, BT2020, Colours, luma_shares, yuv_from_bgr
from keepsight.video.yuv import Bytes

PQ, HLG = 16, 18

type _Floats = NDArray[np.floating]
type _Words = NDArray[np.uint16]

# The bounds, in cd/m², of the light that becomes white. BT.2408 puts it at 203, and films at about 100.
# The upper bound keeps faces from going dark under a bright sky.
_WHITES = {HLG: (203, 500), PQ: (100, 500)}
# Light is kept as it is up to this share of white, and highlights are squeezed into the rest.
_KNEE = 0.6
# The x and y of red, green and blue, by H.273's number: 12 is Display P3. White is D65 in all.
_PRIMARIES = {
    BT709: ((0.640, 0.330), (0.300, 0.600), (0.150, 0.060)),
    BT2020: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),
    12: ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060)),
}
# The table has a node every so many of the 1,024 levels. PQ's colours lie close to the neutral one.
_LUMA_STEP, _STEP = 32, 8


class ToneMap:
    """One mapping for a whole video, with the exposure that suits `samples` of its frames."""

    def __init__(self, first: av.VideoFrame, samples: Iterable[av.VideoFrame]) -> None:
        self._transfer, self._primaries = first.color_trc, first.color_primaries
        self._matrix = BT709 if first.colorspace == BT709 else BT2020
        brightest = max(self._highlights(frame) for frame in (first, *samples))
        self._white = float(np.clip(brightest, *_WHITES[self._transfer]))
        nodes = np.arange(0, 1025, _STEP)
        table = self._map(
            np.stack(np.meshgrid(nodes[:: _LUMA_STEP // _STEP], nodes, nodes, indexing="ij"), -1)
        )
        self._table = table.astype(np.float32).ravel()
        greys = np.column_stack([np.arange(1024), np.full((1024, 2), 512)])
        self._greys = self._map(greys)[:, 0].astype(np.float32)

    def __call__(self, frame: av.VideoFrame) -> av.VideoFrame:
        canvas = Canvas(frame.width, frame.height, Colours())
        y, u, v = self._planes(frame)
        _apply(y, u, v, frame.width, self._table, self._greys, *canvas.planes)
        result = canvas.to_frame()
        if (result.width, result.height) != (frame.width, frame.height):
            result.crop_right, result.crop_bottom = frame.width % 2, frame.height % 2
            result.apply_cropping()
        return result

    def _planes(self, frame: av.VideoFrame) -> list[_Words]:
        planes = reformat_yuv(frame, "yuv420p10le", self._matrix).planes
        return [np.frombuffer(cast(bytes, plane), np.uint16).reshape(plane.height, -1) for plane in planes]

    def _highlights(self, frame: av.VideoFrame) -> float:
        level = np.percentile(self._planes(frame)[0][::4, : frame.width : 4], 99.9)
        return float(self._light(np.array([level, 512, 512])) @ luma_shares(BT709))

    def _light(self, yuv: _Floats) -> _Floats:
        """From 10-bit levels to cd/m² of BT.709's blue, green and red."""
        signal = ((yuv / 4 - BLACK) @ np.linalg.inv(yuv_from_bgr(self._matrix)).T / 255).clip(0, 1)
        if self._transfer == PQ:
            power = signal ** (1 / 78.84375)
            light = 1e4 * ((power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)) ** (16384 / 2610)
        else:
            bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
            # The system gamma goes on each channel, as it does between an SDR camera and its screen.
            light = 1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
        source = _xyz_from_bgr(self._primaries if self._primaries in _PRIMARIES else BT2020)
        return (light @ np.linalg.solve(_xyz_from_bgr(BT709), source).T).clip(0)

    def _map(self, yuv: _Floats) -> _Floats:
        light = self._light(yuv) / self._white
        # The three channels are scaled alike, which keeps the hue.
        peak = light.max(-1, keepdims=True).clip(_KNEE)
        excess = (peak - _KNEE) / (1 - _KNEE)
        light *= (_KNEE + (1 - _KNEE) * excess / (1 + excess)) / peak
        return 255 * light ** (1 / 2.4) @ yuv_from_bgr(BT709).T + BLACK


def _xyz_from_bgr(primaries: int) -> _Floats:
    columns = np.array([(x, y, 1 - x - y) for x, y in _PRIMARIES[primaries][::-1]]).T
    return columns * np.linalg.solve(columns, np.array([0.3127, 0.3290, 0.3583]) / 0.3290)


@kernel(fastmath=True)
def _apply(
    y: _Words,
    u: _Words,
    v: _Words,
    width: int,
    table: _Floats,
    greys: _Floats,
    y8: Bytes,
    u8: Bytes,
    v8: Bytes,
) -> None:
    """The table is read once for each 2×2 pixels, and the curve for greys restores the detail among them."""
    side, one, half = 1024 // _STEP + 1, np.float32(1), np.float32(0.5)
    for row in range(len(u8)):
        upper, lower = y[2 * row], y[min(2 * row + 1, len(y) - 1)]
        for column in range(u8.shape[1]):
            left, right = np.uint64(2 * column), np.uint64(min(2 * column + 1, width - 1))
            # Masked, since a damaged frame may hold more than 10 bits.
            four = upper[left] & 1023, upper[right] & 1023, lower[left] & 1023, lower[right] & 1023
            a = (four[0] + four[1] + four[2] + four[3] + 2) // 4
            b, c = u[row, column] & 1023, v[row, column] & 1023
            corner = (a // _LUMA_STEP * side + b // _STEP) * side + c // _STEP
            p, q, r = (
                np.float32(a % _LUMA_STEP / _LUMA_STEP),
                np.float32(b % _STEP / _STEP),
                np.float32(c % _STEP / _STEP),
            )
            luma, blue, red = half - greys[a], half, half
            for node in range(8):
                i, j, k = node >> 2, node >> 1 & 1, node & 1
                weight = (p if i else one - p) * (q if j else one - q) * (r if k else one - r)
                at = 3 * (corner + (i * side + j) * side + k)
                luma += weight * table[np.uint64(at)]
                blue += weight * table[np.uint64(at + 1)]
                red += weight * table[np.uint64(at + 2)]
            u8[row, column], v8[row, column] = int(blue), int(red)
            for n in range(4):
                y8[2 * row + (n >> 1), 2 * column + (n & 1)] = min(max(int(luma + greys[four[n]]), 16), 235)
