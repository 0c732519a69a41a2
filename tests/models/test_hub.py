import hashlib
import os
import subprocess
import sys

import pytest

from keepsight import KeepsightError
from keepsight.models.hub import Published, fetch

FILE = Published("maker/model", "a" * 40, "model.safetensors", hashlib.sha256(b"weights").hexdigest())


def test_a_users_folder_or_file_is_checked(tmp_path):
    with pytest.raises(KeepsightError, match=r"Cannot read.*Save https://huggingface.co/maker/model/resolve"):
        fetch(FILE, str(tmp_path), "segmenter")
    path = tmp_path / FILE.name
    path.write_bytes(b"weig")
    with pytest.raises(KeepsightError, match="damaged"):
        fetch(FILE, str(tmp_path), "segmenter")
    path.write_bytes(b"weights")
    assert fetch(FILE, str(tmp_path), "segmenter") == fetch(FILE, str(path), "segmenter") == path


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """The place of `FILE` in a hub's cache that is empty and may not be filled."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    return tmp_path / "models--maker--model" / "snapshots" / FILE.revision / FILE.name


def test_with_no_network_it_says_what_to_do(offline):
    with pytest.raises(KeepsightError, match=r"Could not download maker/model.*the setting segmenter"):
        fetch(FILE, None, "segmenter")


def test_the_cache_serves_offline_unless_it_is_damaged(offline):
    offline.parent.mkdir(parents=True)
    offline.write_bytes(b"weights")
    assert fetch(FILE, None, "segmenter") == offline
    offline.write_bytes(b"weig")
    with pytest.raises(KeepsightError, match=r"damaged.*Delete it"):
        fetch(FILE, None, "segmenter")


def test_no_preset_loads_torch_and_only_accurate_loads_the_hub():
    program = """
import sys, keepsight
keepsight.create()
assert "huggingface_hub" not in sys.modules
keepsight.create("accurate")
assert not {"torch", "transformers", "onnx"} & sys.modules.keys()
"""
    assert subprocess.run([sys.executable, "-c", program], env=os.environ, check=False).returncode == 0
