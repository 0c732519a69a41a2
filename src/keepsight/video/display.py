"""From a decoder's frames to the picture that a player shows."""

import threading
from fractions import Fraction
from functools import cached_property

import av
import av.filter
import numpy as np
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from keepsight.core.frames import Frame, as_frame
from keepsight.video.canvas import Canvas
from keepsight.video.colours import Colours, is_full_range
from keepsight.video.grading import Grade
from keepsight.video.planar import Buffers, PlanarFrame, planes_of
from keepsight.video.source import Picture
from keepsight.video.yuv import matrix_of

# Smaller pictures convert whole in less time than it takes to cut a window out.
_LAZY_PIXELS = 600_000

# The signs of a display matrix's upper-left 2x2, and the filters that have the same effect.
_TURNS = {
    (0, 1, -1, 0): [("transpose", "clock")],
    (0, -1, 1, 0): [("transpose", "cclock")],
    (0, 1, 1, 0): [("transpose", "cclock_flip")],
    (0, -1, -1, 0): [("transpose", "clock_flip")],
    (-1, 0, 0, -1): [("hflip", ""), ("vflip", "")],
    (-1, 0, 0, 1): [("hflip", "")],
    (1, 0, 0, -1): [("vflip", "")],
}


def _turns(frame: av.VideoFrame) -> list[tuple[str, str]]:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return []
    corner = np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]].astype(float)
    a, b, c, d = np.rint(corner / max(np.abs(corner).max(), 1)).astype(int).tolist()
    return _TURNS.get((a, b, c, d), [])


class Display:
    """Turns and converts the frames of one stream. The first frame fixes the size."""

    def __init__(self, first: av.VideoFrame, grade: Grade) -> None:
        self._turns, self._grade = _turns(first), grade
        self._transposed = any(name == "transpose" for name, _ in self._turns)
        self.width, self.height = first.width, first.height
        if self._transposed:
            self.width, self.height = self.height, self.width
        self._graph: av.filter.Graph | None = None
        self._graph_input: tuple[int, int, str] | None = None
        self._reformatter, self._reformatting = VideoReformatter(), threading.Lock()
        first = grade(first)
        self.colours = Colours.after(first)
        self.buffers = Buffers(self.width, self.height, matrix_of(first.colorspace, is_full_range(first)))
        self._layout = (first.format.name, first.colorspace, first.color_range)
        # In other layouts FFmpeg interpolates colour, so a window would differ at its edges.
        self._lazy = (
            first.format.name in ("yuv420p", "yuvj420p")
            and first.width % 2 == first.height % 2 == 0
            and first.width * first.height >= _LAZY_PIXELS
        )

    def pixel_shape(self, stream: VideoStream) -> Fraction:
        shape = stream.sample_aspect_ratio
        stored = Fraction(shape.numerator, shape.denominator) if shape else Fraction(1)
        return 1 / stored if self._transposed else stored

    def show(self, index: int, time: float, frame: av.VideoFrame) -> Picture:
        frame = self._grade(frame)
        return _DecodedPicture(index, time, self._turn(frame) if self._turns else frame, self)

    def for_tracking(self, frame: av.VideoFrame) -> Frame:
        if (
            self._lazy
            and (frame.width, frame.height) == (self.width, self.height)
            and (frame.format.name, frame.colorspace, frame.color_range) == self._layout
            and frame.planes[0].line_size > 0
        ):
            return PlanarFrame(planes_of(frame), self.buffers)
        return as_frame(self._fitted(frame, "bgr24").to_ndarray())

    def for_painting(self, frame: av.VideoFrame) -> Canvas:
        if (frame.width, frame.height) != (self.width, self.height):
            frame = self._fitted(frame, frame.format.name)
        return Canvas.from_frame(frame, self.colours)

    def _fitted(self, frame: av.VideoFrame, layout: str) -> av.VideoFrame:
        # A stream may change size midway; a player keeps its window, and so do the boxes.
        with self._reformatting:
            return self._reformatter.reformat(frame, self.width, self.height, layout, threads=1)

    def _turn(self, frame: av.VideoFrame) -> av.VideoFrame:
        # FFmpeg turns the decoder's planes many times faster than NumPy turns BGR triples.
        layout = (frame.width, frame.height, frame.format.name)
        if self._graph is None or layout != self._graph_input:
            graph = av.filter.Graph()
            graph.threads = 1
            entry = graph.add(
                "buffer",
                video_size=f"{frame.width}x{frame.height}",
                pix_fmt=frame.format.name,
                time_base="1/1000",
                colorspace=str(frame.colorspace),
                range=str(frame.color_range),
            )
            steps = [graph.add(name, argument or None) for name, argument in self._turns]
            graph.link_nodes(entry, *steps, graph.add("buffersink")).configure()
            self._graph, self._graph_input = graph, layout
        self._graph.vpush(frame)
        return self._graph.vpull()


class _DecodedPicture(Picture):
    """Converted only into the form that is asked for: tracking needs no canvas, and painting no BGR."""

    def __init__(self, index: int, time: float, decoded: av.VideoFrame, display: Display) -> None:
        self.index, self.time, self._decoded, self._display = index, time, decoded, display

    @cached_property
    def frame(self) -> Frame:  # type: ignore[override]
        return self._display.for_tracking(self._decoded)

    @cached_property
    def canvas(self) -> Canvas:
        return self._display.for_painting(self._decoded)
