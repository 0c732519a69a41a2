import os
import subprocess
import sys

import pytest

from keepsight import KeepsightError
from keepsight.models.network import Network


def test_onnxruntime_leaves_no_device_id_or_telemetry_queue(tmp_path):
    unset = ("ORT_DISABLE_TELEMETRY", "XDG_CACHE_HOME", "CI")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    code = "from keepsight.models import network, weights; network.Network(weights.find('features.onnx'))"
    subprocess.run([sys.executable, "-c", code], env=environment | {"HOME": str(tmp_path)}, check=True)
    assert list(tmp_path.iterdir()) == []


def test_a_file_that_is_not_a_network_is_named(tmp_path):
    path = tmp_path / "notes.onnx"
    path.write_text("not a network")
    with pytest.raises(KeepsightError, match=r"notes\.onnx is not a usable"):
        Network(path)
