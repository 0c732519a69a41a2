import json
import re

import pytest

from keepsight import KeepsightError
from keepsight.models import weights

SHIPPED = sorted(
    path for path in weights.FOLDER.rglob("*") if path.suffix in (".onnx", ".npz", ".safetensors")
)

# The segmenter's graphs hold no trained weights: the hub's fill them, and a parity test checks them.
TRAINED = [
    path
    for path in SHIPPED
    if not re.fullmatch(r"(encoder|decoder|attention|memoriser)-(int8-)?\d+", path.stem)
]


@pytest.fixture
def trained(tmp_path):
    path = tmp_path / "policy.onnx"
    path.write_bytes(b"weights")
    signature = {"actions": 3, "state": (2, 2)}
    weights.write_manifest(path, command="", seed=0, data="", validation={}, settings={}, signature=signature)
    return path


@pytest.mark.parametrize("path", TRAINED, ids=lambda path: path.name)
def test_shipped_files_match_their_manifests(path):
    manifest = weights.read_manifest(path)
    assert manifest["command"].startswith("keepsight train")
    assert manifest["validation"]


def test_shipped_files_are_small():
    assert 0 < sum(path.stat().st_size for path in SHIPPED) < 25e6


def test_a_policy_fits_only_its_own_engine(trained):
    weights.check_fit(trained, {"actions": 3, "state": (2, 2)})
    with pytest.raises(KeepsightError, match="actions = 3, and the tracker has 4"):
        weights.check_fit(trained, {"actions": 4})


def test_changed_newer_or_undescribed_files_are_refused(trained):
    manifest = trained.with_suffix(".json")
    trained.write_bytes(b"others")
    with pytest.raises(KeepsightError, match="hashes differ"):
        weights.read_manifest(trained)
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    with pytest.raises(KeepsightError, match="newer"):
        weights.read_manifest(trained)
    manifest.unlink()
    with pytest.raises(KeepsightError, match="needs the manifest"):
        weights.read_manifest(trained)
