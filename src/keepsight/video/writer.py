"""Write an H.264 file that browsers play, with a source's timing and sound."""

import os
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter

from keepsight.core.errors import KeepsightError
from keepsight.video.audio import Soundtrack
from keepsight.video.file import VideoFile
from keepsight.video.source import Image, Source

_CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}
_TICK = Fraction(1, 90_000)
# FFmpeg's AVCOL_SPC_BT709. Browsers guess the colours of a file that does not state them.
_BT709 = 1
# Each of x264's threads holds frames of its own.
_MOST_THREADS = 4


def check_video_name(path: str | os.PathLike[str]) -> str:
    """The container that a file's name asks for."""
    if (suffix := Path(path).suffix.lower()) not in _CONTAINERS:
        raise KeepsightError(f"Cannot write {path}: a video's name must end in {', '.join(_CONTAINERS)}.")
    return _CONTAINERS[suffix]


class VideoWriter:
    """Takes BGR pictures with their times. Closing it at any point leaves a playable file.

    The first picture is shown at time 0. Sound and pixel shape are taken from `like`, if it has them.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        width: int,
        height: int,
        fps: float,
        *,
        like: Source | None = None,
        threads: int = 1,
    ) -> None:
        kind = check_video_name(path)
        file = like if isinstance(like, VideoFile) else None
        self._exit = ExitStack()
        options = {} if kind == "matroska" else {"movflags": "+faststart"}
        self._output = self._exit.enter_context(
            av.open(str(Path(path).absolute()), "w", kind, container_options=options)
        )
        # An AVI file counts time in frames, which is too coarse for MP4's edit lists: take a finer unit.
        self._tick = file.time_base / -(-1000 * file.time_base // 1) if file else _TICK
        self._stream = self._output.add_stream(
            "libx264",
            Fraction(fps).limit_denominator(1001),
            # B-frames are off because MP4 misstates the length of a variable-rate file that has them.
            {"preset": "superfast", "crf": "21", "bf": "0"},
            time_base=self._tick,
        )
        codec = self._stream.codec_context
        # yuv420p needs even sides. Padding, unlike scaling, leaves every pixel where it was.
        codec.width, codec.height, codec.pix_fmt = width + width % 2, height + height % 2, "yuv420p"
        codec.colorspace, codec.color_range = _BT709, ColorRange.MPEG
        codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        codec.thread_type, codec.thread_count = "FRAME", min(threads, _MOST_THREADS)
        if file:
            codec.sample_aspect_ratio = file.pixel_shape
        self._sound = Soundtrack.of(file, self._output, self._exit) if file else None
        self._reformatter = VideoReformatter()
        self._period = max(1, round(1 / (fps * self._tick)))
        self._origin: float | None = None
        self._stamp = -1

    def write(self, image: Image, time: float) -> None:
        """Add a picture. `time` is in the source's seconds."""
        if self._origin is None:
            self._origin = time
            if self._sound:
                self._sound.begin(time)
        if image.shape[0] % 2 or image.shape[1] % 2:
            image = np.pad(image, ((0, image.shape[0] % 2), (0, image.shape[1] % 2), (0, 0)), "edge")
        frame = self._reformatter.reformat(
            av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(image), "bgr24"),
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
        self._stamp = max(self._stamp + 1, round((time - self._origin) / self._tick))
        frame.pts, frame.time_base = self._stamp, self._tick
        try:
            self._encode(frame)
            if self._sound:
                self._sound.copy_until(time - self._origin)
        except av.FFmpegError:
            # FFmpeg crashes if it is given more packets after a failed write.
            self._origin = None
            raise

    def close(self) -> None:
        with self._exit:
            if self._origin is not None:
                self._origin = None
                self._encode(None)
                if self._sound:
                    self._sound.finish(float((self._stamp + self._period) * self._tick))

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            # Only the last frame's counts: the others last until the next.
            packet.duration = self._period
            self._output.mux(packet)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
