import importlib.util
import sys
from pathlib import Path

import numpy as np
import pytest
from footage import write_video

from keepsight import datasets
from keepsight.formats.rows import Row
from keepsight.hiding import hide


@pytest.fixture(scope="module")
def benchmark():
    # Under a name of its own, since tests/hiding is importable as `hiding` too.
    spec = importlib.util.spec_from_file_location(
        "hiding_benchmark", Path(__file__).parents[2] / "benchmarks/hiding.py"
    )
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize(
    ("painted", "clear", "usable"),
    [((40, 40, 40, 40), 0, 100), ((52, 40, 40, 40), 100, 100), ((0, 0, 160, 90), 0, 0)],
)
def test_the_judge_sees_what_was_painted(benchmark, tmp_path, painted, clear, usable):
    noise = np.random.default_rng(0).integers(0, 256, (128, 160, 3), np.uint8)
    source, output = write_video(tmp_path / "a.mp4", [noise] * 3), tmp_path / "b.mp4"
    hide(source, [Row(frame, np.nan, 1, *painted, 1.0, False) for frame in range(3)], output, margin=0)
    assert benchmark.judge(source, output, np.full((1, 3, 4), 40.0))[:2] == [clear, usable]


@pytest.mark.parametrize("name", ["Freeman1", "Jogging"])
def test_real_footage_stays_hidden(benchmark, shared, name):
    clear, _, _ = benchmark.hide_and_judge(datasets.load(shared / "data/otb" / name)[-1:])
    assert clear <= benchmark.MOST_CLEAR_FACE
