"""Makes the README's picture from three frames of `keepsight demo`: python docs/images/tracking.py"""

import subprocess
import sys
import tempfile
from pathlib import Path

import av
import PIL.Image

FRAMES = 8, 92, 140
GAP = 8

with tempfile.TemporaryDirectory() as folder:
    subprocess.run([sys.executable, "-m", "keepsight", "demo", "-o", folder], check=True)
    with av.open(Path(folder, "tracked.mp4")) as video:
        panels = [frame.to_image() for index, frame in enumerate(video.decode(video=0)) if index in FRAMES]

width, height = panels[0].size
strip = PIL.Image.new("RGB", (len(panels) * (width + GAP) - GAP, height), "white")
for place, panel in enumerate(panels):
    strip.paste(panel, (place * (width + GAP), 0))
strip.save(Path(__file__).with_suffix(".jpg"), quality=88, subsampling=0)
