"""A small copy of the video that is quick to jump in, made with spare processor time."""

import shutil
import tempfile
import threading
from contextlib import suppress
from fractions import Fraction
from itertools import groupby, islice
from multiprocessing.process import BaseProcess
from pathlib import Path

import av
from av.video.codeccontext import VideoCodecContext

from keepsight.core.errors import KeepsightError
from keepsight.ui.background import CONTEXT, Foreground, give_way, set_apart
from keepsight.video import open_source
from keepsight.video.canvas import Canvas
from keepsight.video.colours import Colours
from keepsight.video.source import Source

#: The frames in each file, of which a jump decodes half on average.
PART = 24
#: Pictures are halved until neither side is longer.
LONGEST_SIDE = 1024
#: The copy ends where it would leave less room on its disk.
LEAST_FREE_BYTES = 2**31
# Without CABAC, deblocking or reordering, a frame decodes in under a millisecond.
_OPTIONS = {"preset": "ultrafast", "tune": "zerolatency", "crf": "28"}
#: Below a run's priority.
NICENESS = 19


class Proxy:
    def __init__(self, path: Path, fps: float | None, foreground: Foreground) -> None:
        self._arguments, self._lock = (foreground.waiting, NICENESS, path, fps), threading.Lock()
        self._folder = tempfile.TemporaryDirectory(prefix="keepsight-", ignore_cleanup_errors=True)
        self._process: BaseProcess | None = None
        self._closed = False

    def start(self) -> None:
        """Unless it has been started."""
        with self._lock:
            if not (self._process or self._closed):
                arguments = *self._arguments, Path(self._folder.name)
                self._process = CONTEXT.Process(target=_write_apart, args=arguments, daemon=True)
                self._process.start()

    def get(self, index: int) -> Canvas | None:
        """None until the copy has come that far."""
        return read_frame(Path(self._folder.name), index)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._process:
                self._process.kill()
                self._process.join()
            self._folder.cleanup()


def read_frame(folder: Path, index: int) -> Canvas | None:
    try:
        stream = _part_path(folder, index // PART).read_bytes()
    except FileNotFoundError:
        return None
    decoder = av.CodecContext.create("h264", "r")
    decoder.thread_count = 1
    packets = *decoder.parse(stream), *decoder.parse(None), None
    frames = (frame for packet in packets for frame in decoder.decode(packet))
    frame = next(islice(frames, index % PART, None), None)
    return frame and Canvas.from_frame(frame, Colours.after(frame))


def write_parts(source: Source, folder: Path) -> None:
    for number, pictures in groupby(source, lambda picture: picture.index // PART):
        if shutil.disk_usage(folder).free < LEAST_FREE_BYTES:
            return
        encoder, packets = None, []
        for picture in pictures:
            give_way()
            canvas = picture.canvas
            while max(canvas.width, canvas.height) > LONGEST_SIDE:
                canvas = canvas.halved()
            frame = canvas.to_frame()
            encoder = encoder or _encoder_for(frame)
            packets += encoder.encode(frame)
        assert encoder
        packets += encoder.encode(None)
        # Renamed once it is whole, since the server may read at any time.
        (unfinished := folder / "unfinished").write_bytes(b"".join(map(bytes, packets)))
        unfinished.replace(_part_path(folder, number))


def _part_path(folder: Path, number: int) -> Path:
    return folder / f"{number}.h264"


def _encoder_for(frame: av.VideoFrame) -> VideoCodecContext:
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, "yuv420p"
    encoder.colorspace, encoder.color_range = frame.colorspace, frame.color_range
    encoder.time_base, encoder.thread_count, encoder.options = Fraction(1, 30), 1, dict(_OPTIONS)
    return encoder


def _write_apart(waiting: object, niceness: int, path: Path, fps: float | None, folder: Path) -> None:
    set_apart(waiting, niceness)
    # The frames that it lacks come from the video itself, and so does any message about them.
    with suppress(KeepsightError, OSError):
        write_parts(open_source(path, fps), folder)
