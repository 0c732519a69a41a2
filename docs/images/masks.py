"""Makes the picture of masks from a click on the clip of `keepsight demo`: python docs/images/masks.py"""

import subprocess
import sys
import tempfile
from pathlib import Path

import av
import PIL.Image

FRAME, GAP = 80, 8
COMMANDS = (
    "demo -o .",
    f"track scene.mp4 --point 77,208 --end {FRAME} --masks masks -o clicked.csv --render clicked.mp4",
    f"render scene.mp4 clicked.csv --masks masks --effect fill --end {FRAME} -o hidden.mp4",
    "render scene.mp4 clicked.csv --masks masks --effect cutout -o cutout.mp4",
)

panels = []
with tempfile.TemporaryDirectory() as folder:
    for command in COMMANDS:
        subprocess.run([sys.executable, "-m", "keepsight", *command.split()], cwd=folder, check=True)
    for name in ("clicked", "hidden", "cutout"):
        with av.open(Path(folder, f"{name}.mp4")) as video:
            panels.append([*video.decode(video=0)][FRAME].to_image())

width, height = panels[0].size
strip = PIL.Image.new("RGB", (len(panels) * (width + GAP) - GAP, height), "white")
for place, panel in enumerate(panels):
    strip.paste(panel, (place * (width + GAP), 0))
strip.save(Path(__file__).with_suffix(".jpg"), quality=88, subsampling=0)
