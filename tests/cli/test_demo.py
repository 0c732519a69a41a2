import re

from footage import read_csv

from keepsight.cli.app import run
from keepsight.video import open_source


def test_the_demo_follows_the_balloon(tmp_path, capsys):
    assert run(["demo", "-o", str(tmp_path / "new")]) == 0
    assert float(re.search(r"AUC ([\d.]+)", capsys.readouterr().out)[1]) > 65
    assert (
        len(read_csv(tmp_path / "new/track.csv")) == open_source(tmp_path / "new/tracked.mp4").count() == 150
    )
