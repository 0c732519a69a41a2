"""Writes a release's sample of everything that users store. Run it once, with that release installed.

python tests/released/write.py tests/released/VERSION
"""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import PIL.Image

import keepsight
from keepsight.demo import Scene
from keepsight.ui.session import Session
from keepsight.ui.store import Work
from keepsight.video import open_source

VIDEO = "data/balloon/video.mp4"
FORMATS = {"csv": "track.csv", "jsonl": "track.jsonl", "mot": "mot.txt", "cvat": "cvat.xml"}


def run(command):
    return subprocess.check_output([sys.executable, "-m", "keepsight", *command.split()])


def write_footage():
    scene = Scene(256, 144, 24, mast=0.2)
    Path(VIDEO).parent.mkdir(parents=True)
    scene.save(VIDEO)
    np.savetxt("data/balloon/groundtruth.txt", scene.truth, "%.2f", ",")
    return scene.truth.round().tolist()


def write_page(truth):
    objects = {
        1: {"label": "=balloon, rouge é", "keyframes": {2: truth[2], 8: truth[8]}},
        2: {"label": "hill", "keyframes": {0: [40, 90, 40, 30]}},
    }
    source = open_source(VIDEO)
    with contextlib.closing(Session(source, keepsight.create(), 1, Path("page"))) as session:
        session.edit(Work(objects=objects, backward=True))
        session.track()
        while session.state()["progress"] is not None:
            time.sleep(0.1)
        session.export(Path("page/export.csv"), "csv", False)
        session.export(Path("page/keyframes.csv"), "keyframes", False)
    # The folder's name is a hash of the video's path and first frame, so a test must make it anew.
    session.store.folder.rename("page/work")
    PIL.Image.fromarray(next(source.frames(0, 1)).image[..., ::-1]).save("page/first-frame.png")


def write_tracks(truth):
    Path("tracks").mkdir()
    for format, name in FORMATS.items():
        run(f"track {VIDEO} --keyframes page/keyframes.csv --format {format} -o tracks/{name}")
    run(f"track {VIDEO} --box {','.join(map(str, truth[0]))} --format otb -o tracks/otb.txt")


def write_results():
    for protocol in ("ope", "tre", "sre"):
        run(f"eval data --tracker default --protocol {protocol} -o results")
    Path("report.json").write_bytes(run("report data results --json"))


def write_weights():
    run("train features data --steps 3 --crop-size 32 -o weights/features")
    run("train qact data --steps 120 --checkpoints 1 -o weights/qact")
    # These two trainers' files are large. Copies of the shipped ones add nothing to git's history.
    shipped = next(Path(keepsight.__file__).parent.rglob("selector-ppo-3.onnx"))
    shutil.copytree(shipped.parent / "default", "weights/default")
    Path("weights/selector").mkdir()
    for suffix in (".onnx", ".json"):
        shutil.copy(shipped.with_suffix(suffix), f"weights/selector/selector{suffix}")


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir()
    with contextlib.chdir(folder), tempfile.TemporaryDirectory() as os.environ["KEEPSIGHT_CACHE"]:
        truth = write_footage()
        write_page(truth)
        write_tracks(truth)
        write_results()
        write_weights()
