"""Time the video features: python benchmarks/workflows.py [PART ...] [--tracker NAME] [--clips FOLDER]

Run it on an idle machine. The clips are made on the first run, and kept if --clips names a folder.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import partial
from itertools import islice
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from side_by_side import PEERS, dataset_path

import keepsight
from keepsight import datasets, pipeline
from keepsight.demo import Scene
from keepsight.evaluation.trackers import make_tracker
from keepsight.pipeline.multi import count_threads

CORES = count_threads(None)
FRAMES = 240
# Width, height, frames, and the bit rate of a camera at that size.
SIZES = {
    "240p": (426, 240, FRAMES, 500_000),
    "1080p": (1920, 1080, FRAMES, 12e6),
    "4K": (3840, 2160, 60, 45e6),
}


class Clips:
    """Each plays forward and then back, so that it can be repeated without a cut."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self.footage = datasets.load(dataset_path("otb") / "Basketball")[0]

    def camera(self, size):
        """The path and first box of real footage, enlarged, with sensor grain and a keyframe each second."""
        width, height, count, bit_rate = SIZES[size]
        images = list(islice(self.footage.frames(), count // 2))
        scale = np.tile([width / images[0].shape[1], height / images[0].shape[0]], 2)
        path = self._encode(size, images + images[::-1], width, height, bit_rate)
        return path, self.footage.truth[0] * scale

    def clean(self):
        """The demo scene at 1080p, with x264's default rate and keyframes: the quickest kind to decode."""
        scene = Scene(1920, 1080, FRAMES // 2)
        order = [*range(len(scene)), *reversed(range(len(scene)))]
        return self._encode("clean", map(scene.frame, order), 1920, 1080, None), scene.truth[0]

    def repeated(self, path, times):
        longer = path.with_stem(f"{path.stem}-{times}")
        if not longer.exists():
            with av.open(longer, "w") as output:
                for turn in range(times):
                    with av.open(path) as source:
                        video = source.streams.video[0]
                        stream = output.streams.video[0] if turn else output.add_stream_from_template(video)
                        for packet in source.demux(video):
                            if packet.size:
                                packet.pts += turn * video.duration
                                packet.dts += turn * video.duration
                                packet.stream = stream
                                output.mux(packet)
        return longer

    def _encode(self, name, images, width, height, bit_rate):
        path = self.folder / f"{name}.mp4"
        if path.exists():
            return path
        random = np.random.default_rng(0)
        grain = random.integers(-3, 4, (height + 64, width + 64), np.int8).view(np.uint8)
        with av.open(path, "w") as output:
            stream = output.add_stream("libx264", 30, {"preset": "veryfast"}, width=width, height=height)
            if bit_rate:
                stream.codec_context.bit_rate, stream.codec_context.gop_size = int(bit_rate), 30
            for index, image in enumerate(images):
                planes = (
                    av.VideoFrame.from_ndarray(image, "bgr24").reformat(width, height, "yuv420p").to_ndarray()
                )
                if bit_rate:
                    y, x = random.integers(0, 64, 2)
                    planes[:height] += grain[y : y + height, x : x + width]
                frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
                frame.pts, frame.time_base = index, Fraction(1, 30)
                output.mux(stream.encode(frame))
            output.mux(stream.encode(None))
        return path


def seconds(*jobs, repeats=3):
    """Each job's best time. They take turns, so that a slow spell of the machine hits them alike."""
    times = np.zeros((repeats, len(jobs)))
    for place in np.ndindex(times.shape):
        began = time.perf_counter()
        jobs[place[1]]()
        times[place] = time.perf_counter() - began
    return times.min(0)


def cpu_seconds(job, *arguments, **options):
    began = time.process_time()
    job(*arguments, **options)
    return time.process_time() - began


def run_measured(command):
    """A command's messages, and its peak memory in MB."""
    # A small parent, since Linux counts a parent's memory in its child's peak.
    watch = (
        "import resource as r, subprocess as s, sys; s.check_call(sys.argv[1:]); print(r.getrusage(-1)[2])"
    )
    done = subprocess.run([sys.executable, "-c", watch, *command], capture_output=True, text=True, check=True)
    return done.stderr, int(done.stdout) / 1024


def decode(path, convert=False):
    deque(frames_of(path, convert), 0)


def frames_of(path, convert):
    reformatter = VideoReformatter()
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        for frame in container.decode(video=0):
            yield reformatter.reformat(frame, format="bgr24", threads=1).to_ndarray() if convert else frame


def track(path, boxes, tracker):
    pipeline.save(keepsight.track(path, boxes=boxes, tracker=tracker), path.with_suffix(".csv"))


def command(path, box, tracker):
    numbers = ",".join(map(str, box))
    return [sys.executable, "-m", "keepsight", "track", path, "--box", numbers, "--tracker", tracker]


def spread(box, width, height, count):
    """The target, and other boxes of its size all over the picture."""
    places = np.random.default_rng(0).uniform(0.1, 0.7, (count - 1, 2)) * (width, height)
    return [box, *((x, y, *box[2:]) for x, y in places)]


def decoding(clips, tracker):
    """One object at 1080p, against PyAV decoding alone on the same cores."""
    for name, (path, box) in {"camera": clips.camera("1080p"), "clean": clips.clean()}.items():
        jobs = (
            lambda p=path: decode(p),
            lambda p=path: decode(p, True),
            lambda p=path, b=box: track(p, [b], tracker),
        )
        planes, bgr, ours = FRAMES / seconds(*jobs)
        print(f"{name}: track {ours:.0f} frames/s; decoding to BGR {bgr:.0f} ({ours / bgr:.0%}), ", end="")
        print(f"to YUV {planes:.0f} ({ours / planes:.0%})")


def objects(clips, tracker):
    """Ten objects on decoded frames, against ten NanoTracks shared among as many threads."""
    images = list(islice(clips.footage.frames(), 100))
    for name, boxes in crowds(clips.footage.truth[0], *images[0].shape[1::-1]).items():
        print(f"{name}: ", end="")
        race(images, boxes, tracker)


def crowded(clips, tracker):
    """The same from the 1080p file, which both sides have to decode."""
    path, box = clips.camera("1080p")
    for name, boxes in crowds(box, 1920, 1080).items():
        peers = nanotracks(boxes)
        jobs = (
            partial(track, path, list(boxes), tracker),
            lambda run=peers: run(frames_of(path, convert=True)),
        )
        ours, nano = FRAMES / seconds(*jobs, repeats=2)
        print(f"{name}: {ours:.0f} frames/s; NanoTrack {nano:.0f}: {ours / nano:.2f}x")


def crowds(box, width, height):
    return {
        "the player and nine patches at random": spread(box, width, height, 10),
        "ten boxes within 3 px of the player": box + np.random.default_rng(0).uniform(-3, 3, (10, 4)),
    }


def nanotracks(boxes):
    """A function that follows `boxes` through images."""
    peers = [make_tracker(PEERS["opencv-nano"]) for _ in boxes]

    def follow(images):
        first = next(images)
        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(lambda peer, box: peer.init(first, box), peers, boxes))
            for image in images:
                list(pool.map(lambda peer, image=image: peer.update(image), peers))

    return follow


def race(images, boxes, tracker):
    peers = nanotracks(boxes)

    def ours(threads):
        group = keepsight.MultiTracker(tracker, threads=threads)
        for box in boxes:
            group.add(images[0], box)
        for image in images[1:]:
            group.update(image)

    jobs = lambda: ours(1), lambda: ours(CORES), lambda: peers(iter(images))
    one, many, nano = len(images) / seconds(*jobs, repeats=2)
    print(f"{many:.0f} frames/s ({one:.0f} on one thread); NanoTrack {nano:.0f}: {many / nano:.2f}x")


def length(clips, tracker):
    """The command on a 1080p clip, and on one ten times as long: seconds of tracking, and peak memory."""
    path, box = clips.clean()
    for backward in (False, True):
        for times in (1, 10):
            arguments = [*command(clips.repeated(path, times), box, tracker), "-o", path.with_suffix(".csv")]
            arguments += ["--backward", "--start", str(times * FRAMES - 1)] if backward else []
            messages, megabytes = run_measured(arguments)
            rate = float(re.search(r"(\d+) frames/s", messages)[1])
            print(f"{'backward' if backward else 'forward'}, {times * FRAMES} frames: ", end="")
            print(f"{times * FRAMES / rate:.2f} s, {megabytes:.0f} MB")


def startup(clips, tracker):
    """From launch to the first tracked box of a 1080p clip."""
    arguments = command(*clips.camera("1080p"), tracker)
    with tempfile.TemporaryDirectory() as cache:
        for name in ("first run", "second", "third"):
            began = time.perf_counter()
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            with subprocess.Popen(arguments, stdout=subprocess.PIPE, env=environment) as process:
                assert list(islice(process.stdout, 3))[-1].startswith(b"1,")
                print(f"{name}: {time.perf_counter() - began:.2f} s")
                process.kill()


def sizes(clips, tracker):
    """Frames for each second of CPU time, on small and large pictures."""
    for size, (width, height, count, _) in SIZES.items():
        path, box = clips.camera(size)
        targets = {
            "1 object": [box],
            "16 px": [(width / 3, height / 2, 16, 16)],
            "half frame": [(width / 7, height / 7, width * 0.7, height * 0.7)],
        }
        rates = {"decode": count / cpu_seconds(decode, path, True)}
        for name, boxes in targets.items():
            rates[name] = count / cpu_seconds(track, path, boxes, tracker)
        crowd = keepsight.track(path, boxes=spread(box, width, height, 50), end=19, tracker=tracker)
        rates["50 objects"] = 20 / cpu_seconds(list, crowd)
        print(f"{size}: " + ", ".join(f"{name} {rate:.1f}" for name, rate in rates.items()))


PARTS = {part.__name__: part for part in (decoding, objects, crowded, length, startup, sizes)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--tracker", default="default")
    parser.add_argument("--clips", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        clips = Clips(options.clips or Path(scratch))
        for name in options.parts or PARTS:
            print(f"\n{name} ({CORES} cores). {PARTS[name].__doc__}", flush=True)
            PARTS[name](clips, options.tracker)
