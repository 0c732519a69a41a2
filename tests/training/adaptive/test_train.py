import numpy as np
import pytest
from safetensors.torch import load_file

import keepsight
from keepsight import KeepsightError
from keepsight.adaptive.folder import SHIPPED, TENSORS
from keepsight.box import overlap
from keepsight.cli.app import run
from keepsight.demo import Scene
from keepsight.models import weights

SCENE = Scene(320, 180, 40, mast=0)


def test_fine_tuning_gives_a_folder_that_tracks(tmp_path, capsys):
    clip, output = tmp_path / "data" / "balloon", tmp_path / "mine"
    clip.mkdir(parents=True)
    SCENE.save(clip / "video.mp4")
    np.savetxt(clip / "groundtruth.txt", SCENE.truth, delimiter=",")
    command = [
        "train",
        "default",
        str(clip.parent),
        "--val",
        str(clip.parent),
        "-o",
        str(output),
        "--fine-tune",
    ]
    assert run([*command, "--steps", "2", "--policy-steps", "3"]) == 0

    before, after = load_file(SHIPPED / TENSORS), load_file(output / TENSORS)
    assert 0 < (before["head.out.weight"] - after["head.out.weight"]).abs().max() < 1e-2
    assert weights.read_manifest(output / "matcher.onnx")["validation"]["auc"] > 60
    assert weights.read_manifest(output / "matcher-int8.onnx")["seed"] == 0
    assert {path.name for path in output.glob("*.json")} == {path.name for path in SHIPPED.glob("*.json")}
    tracker = keepsight.create(weights=output)
    tracker.init(SCENE.frame(0), SCENE.truth[0])
    assert overlap([tracker.update(SCENE.frame(i)) for i in range(1, 10)][-1].box, SCENE.truth[9]) > 0.6

    with pytest.raises(KeepsightError, match="does not fit"):
        keepsight.create(policy=output / "policy.onnx")
    assert run([*command, "--steps", "2", "--seed", "5"]) == 2
    assert "seed = 0" in capsys.readouterr().err
