"""Writes a release's sample of everything that users store. Run it once, with that release installed.

python tests/released/write.py tests/released/VERSION
"""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import keepsight
from keepsight.demo import Scene
from keepsight.pipeline.multi import as_tracker
from keepsight.ui import edits
from keepsight.ui.session import Session
from keepsight.ui.wishes import Wish
from keepsight.ui.worker import Setup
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
    requests = [
        edits.Draw(kind="box", frame=2, box=truth[2]),
        edits.Draw(kind="box", id=1, frame=8, box=truth[8]),
        edits.Draw(kind="box", id=1, frame=21, box=truth[21], correction=True),
        edits.Draw(kind="box", frame=0, box=(40, 90, 40, 30)),
        edits.Mark(kind="absent", id=2, frame=20),
        edits.Label(kind="label", id=1, text="=balloon, rouge é"),
        edits.Switch(kind="backward", on=True),
    ]
    with contextlib.closing(Session(open_source(VIDEO), Path("page"), Setup(as_tracker))) as session:
        for request in requests:
            session.edit("tab", request)
        session.runner.start()
        session.runner.wait()
        for kind, name in (("csv", "export.csv"), ("keyframes", "keyframes.csv")):
            session.exports.start(Wish(kind=kind), "file")
            session.exports.wait()
            session.exports.file(session.exports.state()["number"]).copy(Path("page", name))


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
