"""Time `render` against the ffmpeg program: python benchmarks/rendering.py [PART ...] [--clips FOLDER]

Run it on an idle machine, with ffmpeg on the PATH. The clips are those of workflows.py.
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from workflows import CORES, FRAMES, Clips, run_measured, seconds

from keepsight.formats.rows import Row
from keepsight.hiding import hide
from keepsight.rendering.covering import PAINTS
from keepsight.rendering.render import render
from keepsight.video import open_source
from keepsight.video.writer import X264_OPTIONS

TARGET = 1.3


def ffmpeg(path, output):
    """Decode and encode again, with the writer's settings. It chooses its own number of threads."""
    settings = [word for name, value in X264_OPTIONS.items() for word in (f"-{name}", value)]
    arguments = ["-i", path, "-c:v", "libx264", *settings, "-pix_fmt", "yuv420p", "-movflags", "+faststart"]
    subprocess.run(["ffmpeg", "-v", "error", "-y", *arguments, output], check=True)


def circling(source, share):
    """A box with this share of the picture's height, which goes round once in four seconds."""
    side, angles = share * source.height, source.times() * np.pi / 2
    xs = (source.width - side) * (0.5 + 0.3 * np.cos(angles))
    ys = (source.height - side) * (0.5 + 0.3 * np.sin(angles))
    places = enumerate(zip(source.times().tolist(), xs.tolist(), ys.tolist(), strict=True))
    return [Row(frame, time, 1, x, y, side, side, 1.0, False, "player") for frame, (time, x, y) in places]


def paint(effect, share, path, output, **options):
    """All of `render` but the tracking that hiding adds, which benchmarks/hiding.py times."""
    source = open_source(path, threads=CORES)
    rows = circling(source, share)
    if effect in PAINTS:
        hide(source, rows, output, effect, threads=CORES, wide_cover=False)
    else:
        render(source, rows, output, effect, threads=CORES, **options)


EFFECTS = {
    "box": partial(paint, "box", 0.25),
    "blur": partial(paint, "blur", 0.25),
    "blur, the whole picture": partial(paint, "blur", 1.8),
    "fill": partial(paint, "fill", 0.25),
    "crop": partial(paint, "crop", 0.25),
    "crop, nearly the whole picture": partial(paint, "crop", 0.39),
    "crop to 1080x1920": partial(paint, "crop", 0.25, size=(1080, 1920)),
}


def race(clip, clips, repeats):
    path, output = (clips.clean() if clip == "clean" else clips.camera(clip))[0], clips.folder / "out.mp4"
    EFFECTS["crop"](clips.camera("240p")[0], output)  # Loads the compiled kernels.
    jobs = (partial(job, path, output) for job in (ffmpeg, *EFFECTS.values()))
    peer, *ours = seconds(*jobs, repeats=repeats)
    print(f"ffmpeg: {open_source(path).count() / peer:.1f} frames/s")
    for name, time in zip(EFFECTS, ours, strict=True):
        print(f"{name}: {time / peer:.2f}x its time" + f", OVER {TARGET}" * bool(time / peer > TARGET))


def memory(clips, _):
    """The command's peak, on the clean clip and on one ten times as long."""
    for times in (1, 10):
        path, table = clips.repeated(clips.clean()[0], times), clips.folder / "circling.csv"
        lines = (f"{row.frame},{row.x},{row.y},{row.w},{row.h}" for row in circling(open_source(path), 0.25))
        table.write_text("\n".join(["frame,x,y,w,h", *lines]))
        command = [sys.executable, "-m", "keepsight", "render", path, table, "-o", clips.folder / "out.mp4"]
        print(f"{times * FRAMES} frames: {run_measured(command)[1]:.0f} MB")


PARTS = {clip: partial(race, clip) for clip in ("1080p", "4K", "clean")} | {"memory": memory}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--clips", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        clips = Clips(options.clips or Path(scratch))
        for name in options.parts or PARTS:
            print(f"\n{name} ({CORES} cores)", flush=True)
            PARTS[name](clips, options.repeats)
