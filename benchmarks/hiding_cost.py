"""The time that hiding spends on tracking, as a ratio to `track`, and its memory by the video's length.

    python benchmarks/hiding_cost.py DATA/otb/Boy DATA/otb/Soccer

Needs ffmpeg, to make larger and longer copies.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import keepsight
from keepsight import datasets
from keepsight.hiding import find_cover
from keepsight.video import open_source

# More than the 250 between x264's keyframes, which is the hard case for reading backward.
FRAMES = 300
LOOPS = (1, 10)


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", *map(str, arguments)], check=True)


def seconds(video, box, threads):
    began = time.perf_counter()
    rows = list(keepsight.track(video, box, threads=threads))
    tracked = time.perf_counter()
    find_cover(video, rows, threads=threads)
    return tracked - began, time.perf_counter() - tracked


def peak_megabytes(*arguments):
    process = subprocess.Popen(
        [sys.executable, "-m", "keepsight", *map(str, arguments)], stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"keepsight {arguments[0]} failed")
    return usage.ru_maxrss / 1024


def compare_times(sequence, heights, threads, folder):
    seconds(sequence.source, sequence.truth[0], threads)  # loads the kernels and the networks
    own = open_source(sequence.source).height
    for height in heights:
        video = folder / f"{sequence.name}-{height or own}.mp4"
        scale = ("-vf", f"scale=-2:{height or own}", "-preset", "veryfast")
        ffmpeg("-i", sequence.source, "-frames:v", FRAMES, *scale, video)
        track, cover = seconds(video, sequence.truth[0] * (height or own) / own, threads)
        print(f"{video.stem:16} track {track:5.1f} s, cover {cover:5.1f} s: {cover / track:.1f}x", flush=True)


def compare_memory(sequence, folder):
    for loops in LOOPS:
        video, track = folder / f"looped-{loops}.mp4", folder / "first.csv"
        ffmpeg("-stream_loop", loops - 1, "-i", sequence.source, "-c", "copy", video)
        # One box and no more, so that every pass runs over the whole video.
        np.savetxt(track, [[0, *sequence.truth[0]]], "%g", ",", header="frame,x,y,w,h", comments="")
        peak = peak_megabytes("render", video, track, "--effect", "blur", "-o", folder / "hidden.mp4")
        print(f"{sequence.name}, {loops * len(sequence.truth)} frames: {peak:.0f} MB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sequences", nargs="+", type=Path)
    parser.add_argument(
        "--heights", nargs="*", type=int, default=[0, 1080, 2160], help="0 is the video's own"
    )
    parser.add_argument("--memory", action="store_true", help="measure memory instead")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for sequence in (datasets.load(path)[0] for path in options.sequences):
            if options.memory:
                compare_memory(sequence, Path(folder))
            else:
                compare_times(sequence, options.heights, options.threads, Path(folder))


if __name__ == "__main__":
    main()
