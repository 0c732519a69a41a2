"""Small generated videos whose frames say which frame they are, and a tracker that is exact on them."""

import csv
from fractions import Fraction
from types import SimpleNamespace

import av
import numpy as np

from keepsight.box import Box
from keepsight.core.policies import FixedPolicy
from keepsight.core.tracking import Engine, Estimate, Tracker

WIDTH, HEIGHT, SIDE = 160, 96, 20
UNEVEN = np.cumsum([0, *np.random.default_rng(0).choice([17, 33, 40, 120], 999)]) / 1000


def spot_box(index):
    return Box(10 + abs((index + 110) % 220 - 110), 40, SIDE, SIDE)


def numbered(index, width=WIDTH, height=HEIGHT, hidden=()):
    """The index in binary along the top, and a white square that moves a pixel a frame."""
    image = np.full((height, width, 3), 60, np.uint8)
    for bit in range(10):
        image[:16, 16 * bit : 16 * bit + 16] = 160 * (index >> bit & 1)
    x, y, w, h = spot_box(index)
    if index not in hidden:
        image[y : y + h, x : x + w] = 255
    return image


def number_of(image):
    return sum(int(image[8, 16 * bit + 8, 1] > 80) << bit for bit in range(10))


def write_video(path, images, *, times=None, codec="libx264", pix_fmt="yuv420p", gop=25, **more):
    """`more` may hold `rotation` (degrees anticlockwise), `mirror`, `audio` (a codec) and `options`."""
    images = list(images)
    tick = Fraction(1, 25 if times is None else 1000)
    stamps = range(len(images)) if times is None else [round(time * 1000) for time in times[: len(images)]]
    index_first = {"movflags": "+faststart"} if str(path).endswith((".mp4", ".mov")) else {}
    with av.open(str(path), "w", container_options=index_first) as output:
        options = {"preset": "veryfast", "crf": "16", "sc_threshold": "0"} if codec == "libx264" else {}
        stream = output.add_stream(codec, 25, options | more.get("options", {}), time_base=tick)
        encoder = stream.codec_context
        encoder.height, encoder.width = images[0].shape[:2]
        encoder.pix_fmt, encoder.gop_size, encoder.thread_count = pix_fmt, gop, 1
        if "rotation" in more:
            stream.set_display_rotation(more["rotation"], hflip=more.get("mirror", False))
        if "audio" in more:
            sound = output.add_stream(more["audio"], 48_000, layout="mono")
            time = np.arange(round((stamps[-1] * tick + 0.04) * 48_000)) / 48_000
            # Silent for the first second, so that a shift can be heard.
            tone = (np.sin(time * 2800) * (time >= 1) / 2).astype(np.float32)
            frame = av.AudioFrame.from_ndarray(tone[None], "fltp", "mono")
            frame.sample_rate, frame.pts, frame.time_base = 48_000, 0, Fraction(1, 48_000)
            output.mux([*sound.encode(frame), *sound.encode(None)])
        for stamp, image in zip(stamps, images, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24")
            frame.pts, frame.time_base = stamp, tick
            output.mux(stream.encode(frame.reformat(format=pix_fmt, threads=1)))
        output.mux(stream.encode(None))
    return path


def numbered_video(path, count=60, hidden=(), **options):
    return write_video(path, (numbered(index, hidden=hidden) for index in range(count)), **options)


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def boxes_of(records):
    return np.array([[float(record[name]) for name in "xywh"] for record in records])


class _SpotEngine(Engine):
    action_count, state_shape = 1, (1,)

    def start(self, frame, box):
        self.box = box

    def observe(self, frame):
        frame.prepare(0, 0, frame.width, frame.height)
        return SimpleNamespace(state=np.zeros(1), places=np.nonzero(frame.pixels[..., 1] > 210))

    def apply(self, seen, action):
        ys, xs = seen.places
        if len(xs):
            self.box = Box.from_centre(xs.mean() + 0.5, ys.mean() + 0.5, self.box.w, self.box.h)
        return Estimate(self.box, float(len(xs) > 0), not len(xs))


def spot_tracker():
    """Centres its box on the white square, and is lost without it."""
    return Tracker(_SpotEngine(), FixedPolicy(0))
