"""Choose how a stream's frames become ordinary SDR pictures."""

from collections.abc import Callable, Iterable
from itertools import chain

import av

from keepsight.video.colours import assume_matrix
from keepsight.video.hdr import HLG, PQ, ToneMap
from keepsight.video.levels import Levels

type Grade = Callable[[av.VideoFrame], av.VideoFrame]


def choose_grade(first: av.VideoFrame, samples: Iterable[av.VideoFrame] = ()) -> Grade:
    """`samples` are more frames of the stream. They are read only where the exposure must be measured."""
    if first.color_trc in (HLG, PQ):
        return ToneMap(first, samples)
    grey = first.format.name.startswith("gray")
    if (grey or first.format.is_rgb) and first.format.components[0].bits == 16:
        deep, plain = ("gray16le", "gray") if grey else ("rgb48le", "rgb24")
        levels = Levels.of(frame.to_ndarray(format=deep) for frame in chain([first], samples))

        def reduced(frame: av.VideoFrame) -> av.VideoFrame:
            return _tagged(av.VideoFrame.from_ndarray(levels.apply(frame.to_ndarray(format=deep)), plain))

        return reduced
    return _tagged


def _tagged(frame: av.VideoFrame) -> av.VideoFrame:
    if not frame.format.is_rgb:
        assume_matrix(frame)
    return frame
