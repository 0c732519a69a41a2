"""Frames that change size: OpenCV's interface and GOT-10k allow them."""

import json

import numpy as np
import pytest
from PIL import Image

import keepsight
from keepsight import datasets
from keepsight.adapters.opencv import TrackerKeepsight
from keepsight.box import overlaps
from keepsight.cli.app import run
from keepsight.demo import Scene

COUNT, CHANGE = 16, 6


@pytest.fixture(scope="module")
def footage():
    scene = Scene(320, 240, 60, mast=0)
    return [scene.frame(index) for index in range(COUNT)], scene.truth[:COUNT]


def rescaled(width, height):
    def change(frame, box):
        scale = np.tile([width / 320, height / 240], 2)
        return np.array(Image.fromarray(frame).resize((width, height))), box * scale

    return change


CHANGES = {
    "halved": rescaled(160, 120),
    "widened": rescaled(640, 360),
    "cut": lambda frame, box: (frame[:210, :280], box),
    "padded": lambda frame, box: (np.pad(frame, ((0, 120), (0, 160), (0, 0))), box),
}


def changed(footage, how):
    """The size changes, and later changes back."""
    pairs = list(zip(*footage, strict=True))
    pairs[CHANGE:-3] = [CHANGES[how](*pair) for pair in pairs[CHANGE:-3]]
    return zip(*pairs, strict=True)


def follow(frames, box):
    tracker = TrackerKeepsight.create()
    tracker.init(frames[0], box)
    return [tracker.update(frame)[1] for frame in frames[1:]]


@pytest.mark.parametrize("how", CHANGES)
def test_the_opencv_adapter_answers_in_each_frames_own_pixels(how, footage):
    frames, truth = changed(footage, how)
    assert overlaps(follow(frames, truth[0]), truth[1:]).min() > 0.6


def test_a_target_is_followed_into_the_new_part_of_a_grown_frame(footage):
    image, box = footage[0][0], footage[1][0]
    wide = np.pad(image, ((0, 0), (0, 320), (0, 0)), "edge")
    shifts = np.arange(0, 320, 8)
    frames = [image, *(np.roll(wide, shift, 1) for shift in shifts)]
    assert overlaps(follow(frames, box), box + np.outer(shifts, [1, 0, 0, 0])).min() > 0.5


def test_the_opencv_adapter_takes_umat(footage):
    cv2 = pytest.importorskip("cv2")
    frames, truth = footage
    assert follow(list(map(cv2.UMat, frames[:4])), truth[0]) == follow(frames[:4], truth[0])


def test_the_tracker_itself_still_refuses(footage):
    frames, truth = footage
    tracker = keepsight.create()
    tracker.init(frames[0], truth[0])
    with pytest.raises(keepsight.KeepsightError, match="frame size changed"):
        tracker.update(frames[1][:200])
    with pytest.raises(keepsight.KeepsightError, match="Call init"):
        TrackerKeepsight.create().update(frames[0])


@pytest.mark.parametrize("protocol", ["ope", "starts"])
def test_eval_takes_them_on_got10k(protocol, footage, tmp_path, capsys):
    folder = tmp_path / "GOT-10k_Val_000001"
    folder.mkdir()
    frames, truth = changed(footage, "widened")
    for number, frame in enumerate(frames, 1):
        Image.fromarray(frame[..., ::-1]).save(folder / f"{number:08d}.jpg", quality=95)
    np.savetxt(folder / "groundtruth.txt", truth, delimiter=",")
    assert [one.shape for one in datasets.load(folder)[0].frames()] == [one.shape for one in frames]
    assert run(["eval", str(folder), "-o", str(tmp_path / "out"), "--protocol", protocol]) == 0
    capsys.readouterr()
    assert run(["report", str(folder), str(tmp_path / "out"), "--protocol", protocol, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["default"]["success_50"] == 100
