"""Write an H.264 file that browsers play, with a source's timing and sound."""

import math
import os
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Self, cast

import av
from av.video.reformatter import ColorRange

from keepsight.core.errors import KeepsightError
from keepsight.video.audio import soundtracks
from keepsight.video.canvas import Canvas
from keepsight.video.colours import Colours
from keepsight.video.file import VideoFile
from keepsight.video.source import Image, Source

#: B-frames are off because MP4 misstates the length of a variable-rate file that has them.
X264_OPTIONS = {"preset": "superfast", "crf": "21", "bf": "0"}

_CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}
#: The containers that hold transparency, each with its codec, pixel format and options.
TRANSPARENT = {
    "mov": ("prores_ks", "yuva444p10le", {"profile": "4444", "qmin": "6", "qmax": "6", "alpha_bits": "8"}),
    "webm": ("libvpx-vp9", "yuva420p", {"crf": "24", "b": "0", "deadline": "realtime", "cpu-used": "6"}),
}
_TICK = Fraction(1, 90_000)
# Each of x264's threads holds frames of its own, and the decoder could not feed more.
_MOST_THREADS = 12


def check_video_name(path: str | os.PathLike[str]) -> str:
    """The container that a file's name asks for."""
    if (suffix := Path(path).suffix.lower()) not in _CONTAINERS:
        raise KeepsightError(f"Cannot write {path}: a video's name must end in {', '.join(_CONTAINERS)}.")
    return _CONTAINERS[suffix]


class VideoWriter:
    """Takes pictures with their times. Closing it at any point leaves a playable file.

    The first picture is shown at time 0. The sound, the last picture's length and by default the pixel
    shape are those of `like`. `container`, from `check_video_name`, is by default what `path` asks for.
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
        container: str | None = None,
        pixel_shape: Fraction | int | None = None,
        transparent: bool = False,
    ) -> None:
        kind = container or check_video_name(path)
        self._file = file = like if isinstance(like, VideoFile) else None
        self._exit = ExitStack()
        options = {"movflags": "+faststart"} if kind in ("mp4", "mov") else {}
        self._output = self._exit.enter_context(
            av.open(str(Path(path).absolute()), "w", kind, container_options=options)
        )
        # An AVI file counts time in frames, which is too coarse for MP4's edit lists: take a finer unit.
        self._tick = file.time_base / -(-1000 * file.time_base // 1) if file else _TICK
        rate = Fraction(fps).limit_denominator(1001)
        name, layout, settings = TRANSPARENT[kind] if transparent else ("libx264", "yuv420p", X264_OPTIONS)
        self._stream = cast(
            av.VideoStream, self._output.add_stream(name, rate, settings, time_base=self._tick)
        )
        codec = self._stream.codec_context
        # yuv420p needs even sides. Padding, unlike scaling, leaves every pixel where it was.
        codec.width, codec.height, codec.pix_fmt = width + width % 2, height + height % 2, layout
        # Half as many again, as x264 itself chooses: its threads wait for one another's rows.
        codec.thread_type, codec.thread_count = "FRAME", min(threads * 3 // 2, _MOST_THREADS)
        codec.sample_aspect_ratio = Fraction(pixel_shape or (like.pixel_shape if like else 1))
        self._sounds = soundtracks(file, self._output) if file else []
        for sound in self._sounds:
            self._exit.callback(sound.close)
        self._period = 1 / fps
        self._colours: Colours | None = None
        self._origin: float | None = None
        self._time, self._stamp = 0.0, -1
        # Held back, since only the next picture, or the end, says how long it lasts.
        self._packet: av.Packet | None = None

    def write(self, picture: Canvas | Image, time: float) -> None:
        """Add a canvas, or a BGR image. `time` is in the source's seconds."""
        canvas = picture if isinstance(picture, Canvas) else Canvas.from_bgr(picture, self._colours)
        if self._origin is None:
            self._origin = time
            self._begin(canvas.colours, time)
        elif self._colours and canvas.colours.matrix != self._colours.matrix:
            canvas = Canvas.from_frame(canvas.to_frame(), self._colours)
        frame = canvas.to_frame()
        self._time, self._stamp = time, max(self._stamp + 1, round((time - self._origin) / self._tick))
        frame.pts, frame.time_base = self._stamp, self._tick
        try:
            self._encode(frame)
            for sound in self._sounds:
                sound.copy_until(time - self._origin)
        except av.FFmpegError:
            # FFmpeg crashes if it is given more packets after a failed write.
            self._origin = None
            raise

    def close(self) -> None:
        with self._exit:
            if self._origin is None:
                return
            origin, self._origin = self._origin, None
            end, last = (
                self._file.shown_until(self._time) if self._file else (self._time + self._period, False)
            )
            self._encode(None)
            self._release(max(self._stamp + 1, round((end - origin) / self._tick)))
            for sound in self._sounds:
                # Sound that outlasts the video's last picture is kept too.
                sound.copy_until(math.inf if last else end - origin)

    def _begin(self, colours: Colours, time: float) -> None:
        # Browsers guess the colours of a file that does not state them.
        codec = self._stream.codec_context
        self._colours, codec.color_range = colours, ColorRange.MPEG
        codec.colorspace, codec.color_primaries, codec.color_trc = colours
        self._output.start_encoding()
        for sound in self._sounds:
            sound.begin(time)

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            self._release(packet.pts or 0)
            self._packet = packet

    def _release(self, until: int) -> None:
        if self._packet is not None:
            self._packet.duration = until - (self._packet.pts or 0)
            self._output.mux(self._packet)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
