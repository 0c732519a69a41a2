"""One clip must give the same boxes by every road."""

import csv
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import keepsight
from keepsight.adapters.opencv import TrackerKeepsight, TrackerKeepsight_create
from keepsight.cli.app import run
from keepsight.core.tracking import Estimate
from keepsight.demo import Scene
from keepsight.video.folder import list_images
from keepsight.video.images import read_image

COUNT = 12
TRACKERS_INI = "[keepsight]\nlabel = Keepsight\nprotocol = traxpython\ncommand = keepsight.adapters.vot\n"
WORKSPACE = {
    "trackers.ini": TRACKERS_INI,
    "config.yaml": "registry: [./trackers.ini]\nstack: stack.yaml\n",
    "stack.yaml": "title: local\nexperiments:\n  baseline:\n    type: unsupervised\n    repetitions: 1\n",
    "sequences/list.txt": "scene\n",
    "sequences/scene/sequence": "channels.color=color/%08d.jpg\nformat=default\nfps=30\nname=scene\n",
}


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """A VOT workspace's one sequence, its first box, and what the API gives from there."""
    workspace = tmp_path_factory.mktemp("workspace")
    folder = workspace / "sequences" / "scene"
    (folder / "color").mkdir(parents=True)
    for name, text in WORKSPACE.items():
        (workspace / name).write_text(text)
    scene = Scene(320, 240, 60, mast=0)
    for index in range(COUNT):
        Image.fromarray(scene.frame(index)[..., ::-1]).save(folder / "color" / f"{index + 1:08d}.jpg")
    truth = scene.truth[:COUNT].round()
    np.savetxt(folder / "groundtruth.txt", truth, "%d", ",")
    first, *rest = map(read_image, list_images(folder / "color"))
    tracker = keepsight.create()
    tracker.init(first, truth[0])
    estimates = [Estimate(keepsight.Box(*truth[0]), 1.0, False), *map(tracker.update, rest)]
    boxes = np.array([estimate.box for estimate in estimates])
    assert np.ptp(boxes[:, 0]) > 3
    return folder, boxes, estimates


def test_track_and_eval(clip, tmp_path):
    folder, boxes, _ = clip
    box = ",".join(map(str, boxes[0]))
    assert run(["track", str(folder / "color"), "--box", box, "-o", str(tmp_path / "t.csv")]) == 0
    rows = csv.DictReader((tmp_path / "t.csv").read_text().splitlines())
    np.testing.assert_allclose([[float(row[key]) for key in "xywh"] for row in rows], boxes, atol=0.006)
    assert run(["eval", str(folder), "-o", str(tmp_path)]) == 0
    np.testing.assert_allclose(
        np.loadtxt(tmp_path / "default" / "scene.txt", delimiter=","), boxes, atol=0.0006
    )


def test_opencv_drop_in(clip):
    folder, boxes, estimates = clip
    first, *rest = map(read_image, list_images(folder / "color"))
    tracker = TrackerKeepsight_create()
    assert tracker.init(first, tuple(boxes[0].astype(int))) is None
    for image, estimate in zip(rest, estimates[1:], strict=True):
        found, box = tracker.update(image)
        assert found is True and box == tuple(np.rint(estimate.box)) and {*map(type, box)} == {int}
        assert (tracker.estimate, tracker.getTrackingScore()) == (estimate, estimate.confidence)


def test_opencv_drop_in_when_lost(monkeypatch):
    monkeypatch.setattr(
        keepsight.Tracker, "update", lambda *_: Estimate(keepsight.Box(1, 2, 3, 4), 0.1, True)
    )
    assert TrackerKeepsight.create().update(None) == (False, (0, 0, 0, 0))


def test_got10k(clip, tmp_path):
    experiments = pytest.importorskip("got10k.experiments")
    from keepsight.adapters.got10k import KeepsightTracker

    folder, boxes, _ = clip
    copy = tmp_path / "test" / "GOT-10k_Test_000001"
    copy.mkdir(parents=True)
    (copy.parent / "list.txt").write_text(copy.name)
    np.savetxt(copy / "groundtruth.txt", boxes[:1], delimiter=",")
    for path in list_images(folder / "color"):
        (copy / path.name).write_bytes(path.read_bytes())
    tracker = KeepsightTracker()
    experiments.ExperimentGOT10k(str(tmp_path), "test", str(tmp_path / "results")).run(tracker)
    stored = tmp_path / "results" / "GOT-10k" / tracker.name / copy.name / f"{copy.name}_001.txt"
    np.testing.assert_allclose(np.loadtxt(stored, delimiter=","), boxes, atol=0.0006)

    shift = np.array([1, 1, 0, 0])
    np.testing.assert_allclose(
        KeepsightTracker(origin=1).track(list_images(copy), boxes[0] + shift)[0], boxes + shift
    )
    assert KeepsightTracker("dcfnet").name != KeepsightTracker("dcfnet", learning_rate=0.5).name

    # The other way round: `eval` gives a got10k tracker the PIL images that it expects.
    assert (
        run(
            [
                "eval",
                str(folder),
                "--tracker",
                "g=keepsight.adapters.got10k:KeepsightTracker",
                "-o",
                str(tmp_path),
            ]
        )
        == 0
    )
    np.testing.assert_allclose(np.loadtxt(tmp_path / "g" / "scene.txt", delimiter=","), boxes, atol=0.0006)


def vot(workspace, *arguments):
    """The toolkit's own command, without its look on the internet for a newer version."""
    code = "import vot.utilities.cli as cli; cli.check_updates = lambda: (False, None); cli.main()"
    environment = os.environ | {"TMPDIR": str(workspace)}
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments],
        cwd=workspace,
        env=environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.mark.skipif(not (find_spec("vot") and find_spec("trax")), reason="needs vot-toolkit")
def test_vot_toolkit(clip):
    from vot.region.io import read_trajectory

    folder, boxes, estimates = clip
    workspace: Path = folder.parents[1]
    (workspace / "trackers.ini").write_text(TRACKERS_INI + "env_KEEPSIGHT_TRACKER = default\ntimeout = 300\n")
    assert "Test concluded successful" in vot(workspace, "test", "keepsight", "--sequence", str(folder))
    vot(workspace, "evaluate", "keepsight")
    results = workspace / "results" / "keepsight" / "baseline" / "scene"
    regions = read_trajectory(str(next(results.glob("scene_001.*"))))[1:]
    np.testing.assert_allclose([(r.x, r.y, r.width, r.height) for r in regions], boxes[1:], atol=0.001)
    confidence = (results / "scene_001_confidence.value").read_text().splitlines()[1:]
    np.testing.assert_allclose(
        np.array(confidence, float), [one.confidence for one in estimates[1:]], atol=1e-4
    )
