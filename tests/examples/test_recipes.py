import os
import runpy
import subprocess
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest
from footage import UNEVEN, boxes_of, read_csv, write_video

from keepsight.box import overlap, overlaps
from keepsight.demo import Scene
from keepsight.video import open_source

ROOT = Path(__file__).parents[2]
SCENE = Scene(320, 180, mast=0)
IMAGES = [SCENE.frame(index) for index in range(40)]
TRUTH = SCENE.truth[:40]


def text_of(box):
    return ",".join(f"{value:.0f}" for value in box)


def shell(script, *arguments, cwd):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["sh", ROOT / "examples" / script, *arguments]
    subprocess.run(command, cwd=cwd, env=os.environ | {"PATH": path}, check=True, timeout=300)


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.*")), ids=lambda path: path.name)
def test_the_docs_show_the_code_that_is_tested(path):
    code = path.read_text().split("set -e\n" if path.suffix == ".sh" else '"""\n\n', 1)[1]
    assert code in (ROOT / "docs/recipes.md").read_text()


def test_phone_clip(tmp_path):
    sideways = [np.rot90(image) for image in IMAGES]
    write_video(tmp_path / "IMG 1.MOV", sideways, rotation=-90, times=UNEVEN, audio="aac")
    shell("phone_clip.sh", "IMG 1.MOV", text_of(TRUTH[20]), "20", cwd=tmp_path)
    assert overlaps(boxes_of(read_csv(tmp_path / "track.csv")), TRUTH).min() > 0.6
    assert open_source(tmp_path / "boxes.mp4").count() == open_source(tmp_path / "follow.mp4").count() == 40


def test_cvat_prelabel(tmp_path):
    write_video(tmp_path / "a.mp4", IMAGES)
    rows = "".join(f"{frame},{text_of(TRUTH[frame])},balloon\n" for frame in (10, 30))
    (tmp_path / "keys.csv").write_text("frame,x,y,w,h,label\n" + rows)
    shell("cvat_prelabel.sh", "a.mp4", "keys.csv", cwd=tmp_path)
    boxes = ET.parse(tmp_path / "annotations.xml").findall("track[@label='balloon']/box")
    corners = np.array([[float(box.get(name)) for name in ("xtl", "ytl", "xbr", "ybr")] for box in boxes])
    corners[:, 2:] -= corners[:, :2]
    assert overlaps(corners, TRUTH).min() > 0.6


def test_training_set(tmp_path):
    write_video(tmp_path / "a.mp4", IMAGES)
    shell("training_set.sh", "a.mp4", text_of(TRUTH[0]), "balloon", cwd=tmp_path)
    pictures = sorted((tmp_path / "dataset/images").iterdir())
    lines = np.array([np.loadtxt(tmp_path / f"dataset/labels/{path.stem}.txt") for path in pictures])
    boxes = lines[:, 1:] * (320, 180, 320, 180)
    boxes[:, :2] -= boxes[:, 2:] / 2
    assert overlaps(boxes, TRUTH[::5]).min() > 0.6


def test_webcam(tmp_path, monkeypatch):
    cv2 = pytest.importorskip("cv2")
    capture, shown = cv2.VideoCapture(str(write_video(tmp_path / "a.mp4", IMAGES))), []
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: capture)
    monkeypatch.setattr(cv2, "selectROI", lambda title, frame: tuple(TRUTH[0].round().astype(int)))
    monkeypatch.setattr(cv2, "waitKey", lambda delay: -1)
    monkeypatch.setattr(cv2, "imshow", lambda title, frame: shown.append(frame))
    runpy.run_path(str(ROOT / "examples/webcam.py"))
    ys, xs = np.nonzero((shown[-1] == (0, 255, 0)).all(2))
    assert len(shown) == 39 and overlap((xs.min(), ys.min(), np.ptp(xs), np.ptp(ys)), TRUTH[-1]) > 0.6


def test_with_detector(tmp_path):
    follow = runpy.run_path(str(ROOT / "examples/with_detector.py"))["follow"]
    detections = iter([[TRUTH[0]], [TRUTH[15], (230, 120, 30, 30)], [TRUTH[30]]])
    frames = dict(follow(write_video(tmp_path / "a.mp4", IMAGES), lambda image: next(detections)))
    assert list(frames[14]) == [1] and list(frames[15]) == [1, 2]
    assert frames[30][1].box == tuple(TRUTH[30])
    assert overlaps([frames[index][1].box for index in range(40)], TRUTH).min() > 0.6
