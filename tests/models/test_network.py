import os
import pickle
import subprocess
import sys

import onnxruntime
import pytest

from keepsight import KeepsightError
from keepsight.models import weights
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


def test_providers_reach_onnxruntime_and_survive_pickling(monkeypatch):
    asked, session = [], onnxruntime.InferenceSession

    def noted(model, options, providers):
        asked.append(providers)
        return session(model, options, providers)

    monkeypatch.setattr(onnxruntime, "InferenceSession", noted)
    providers = [("CPUExecutionProvider", {"arena_extend_strategy": "kSameAsRequested"})]
    network = Network(weights.find("features.onnx"), providers=providers)
    assert asked == [providers]
    assert pickle.loads(pickle.dumps(network)).providers == providers


@pytest.mark.parametrize("providers", ["NoSuchProvider", ["CPUExecutionProvider", "cuda"], 3, [("a", 1)]])
def test_a_provider_that_is_not_there_is_refused(providers):
    with pytest.raises(KeepsightError, match=r"It has .*CPUExecutionProvider|must be names"):
        Network(weights.find("features.onnx"), providers=providers)
