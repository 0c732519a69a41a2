import json
import subprocess
import sys
from pathlib import Path

import pytest
from made_data import spec, write_sequence

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "compare.py"


def test_figures_gather_over_several_runs(shared, tmp_path):
    pytest.importorskip("cv2")
    write_sequence(tmp_path / "data" / "clip", 12)

    def compare(*arguments):
        command = [sys.executable, SCRIPT, "--datasets", "data", "-o", "out", "--frames", "2", *arguments]
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True).stdout

    compare("--trackers", "nanotrackv3", "fearxs", "lightfc", "--measure", "speed")
    assert "FEAR-XS" in compare("--trackers", spec("Still"))
    trackers = json.loads((tmp_path / "out" / "compare.json").read_text())["datasets"]["data"]

    def auc(length):
        """Of a 16 px box that stays put while its target moves a pixel a frame."""
        hits = sum((16 - shift) / (16 + shift) > step / 20 for shift in range(length) for step in range(21))
        return 100 * hits / (21 * length)

    still = trackers["Still"]
    assert still["auc"] == pytest.approx((auc(12) + auc(8)) / 2, abs=0.5)
    assert still["speed"] == pytest.approx(still["fps"] / trackers["opencv-nano"]["fps"])
    assert [own["timed_frames"] for own in trackers.values()] == [4, 4, 4, 4, 11 + 7]
    assert (tmp_path / "out" / "accuracy-speed.png").exists()
