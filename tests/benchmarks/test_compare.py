import json
import subprocess
import sys
from pathlib import Path

import pytest
from made_data import spec, write_sequence

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "compare.py"


@pytest.mark.parametrize(("options", "timed"), [([], 11), (["--frames", "4"], 3)])
def test_accuracy_is_from_whole_runs_however_many_frames_are_timed(options, timed, tmp_path):
    pytest.importorskip("cv2")
    write_sequence(tmp_path / "data" / "clip", 12)
    arguments = ["--trackers", spec("Still"), "csrt", "--datasets", "data", "-o", "out", *options]
    subprocess.run([sys.executable, SCRIPT, *arguments], cwd=tmp_path, check=True)
    result = json.loads((tmp_path / "out" / "compare.json").read_text())["datasets"]["data"]
    still, csrt = result["trackers"].values()
    # A 16 px box that stays put while its target moves a pixel a frame.
    hits = sum((16 - shift) / (16 + shift) > step / 20 for shift in range(12) for step in range(21))
    assert still["auc"] == pytest.approx(100 * hits / (12 * 21), abs=0.5)
    assert still["timed_frames"] == csrt["timed_frames"] == timed
    assert still["speed_over_csrt"] == pytest.approx(still["fps"] / csrt["fps"])
    assert ("first 4 frames" in result["notes"][0]) == bool(options)
    assert (tmp_path / "out" / "accuracy-speed.png").exists()
