import json
import shutil

import pytest
from typer.testing import CliRunner

from keepsight.box import overlaps
from keepsight.cli.app import app
from keepsight.demo import Scene
from keepsight.models import weights
from keepsight.presets import from_spec

SCENE = Scene(320, 180, 100, mast=0)


@pytest.mark.parametrize(
    "spec",
    [
        "default,weights=weights/default",
        "fast,weights=weights/default",
        "default:weights/default/policy.onnx,weights=weights/default",
        "dcfnet,weights=weights/features/features.onnx",
        "cf-select:weights/selector/selector.onnx",
        "qact:weights/qact/qact-table.npz",
    ],
)
@pytest.mark.filterwarnings("ignore:.*give way to the shipped")
def test_trained_weights_track(sample, spec):
    tracker = from_spec(spec)
    tracker.init(SCENE.frame(0), SCENE.truth[0])
    boxes = [tracker.update(SCENE.frame(index)).box for index in range(1, 20)]
    assert overlaps(boxes, SCENE.truth[1:20]).min() > 0.5


def test_every_manifest_opens(sample):
    files = [path for path in sample.glob("weights/*/*") if path.suffix in (".onnx", ".npz", ".safetensors")]
    assert len(files) > 3
    for path in files:
        assert (
            json.loads(path.with_suffix(".json").read_bytes()).items() <= weights.read_manifest(path).items()
        )


def test_a_training_run_goes_on_from_its_checkpoint(sample):
    pytest.importorskip("torch")
    curves = sample / "weights/qact/curves.json"
    before = json.loads(curves.read_bytes())["episodes"]
    command = "train qact data --steps 180 --checkpoints 1 -o weights/qact"
    assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
    assert json.loads(curves.read_bytes())["episodes"][:-1] == before


def test_the_features_go_on_from_their_checkpoint(sample):
    pytest.importorskip("torch")
    command = "train features data --steps 4 --crop-size 32 -o weights/features"
    assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
    assert weights.read_manifest(sample / "weights/features/features.onnx")["validation"] == {"steps": 4}


@pytest.mark.parametrize(
    "without", [(), ("*-narrow.*",), ("*-narrow.*", "*-int8.*")], ids=["0.3", "0.2", "0.1"]
)
def test_an_earlier_default_folder_tracks_with_a_notice_and_is_left_as_it_was(sample, without):
    folder = shutil.copytree(
        sample / "weights/default", sample / "mine", ignore=shutil.ignore_patterns(*without)
    )
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.warns(UserWarning, match="give way to the shipped"):
        tracker = from_spec(f"default,weights={folder}")
    assert tracker.fingerprint() != from_spec("default").fingerprint()
    tracker.init(SCENE.frame(0), SCENE.truth[0])
    assert (
        overlaps([tracker.update(SCENE.frame(index)).box for index in range(1, 9)], SCENE.truth[1:9]).min()
        > 0.6
    )
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
