import json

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
