import shutil
from pathlib import Path

import pytest
from footage import numbered_video, read_csv

from keepsight.cli.app import run


@pytest.fixture(autouse=True)
def _two_days(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    for day, count in (("monday", 3), ("tuesday", 5)):
        Path(day).mkdir()
        numbered_video(Path(day, "gate.mp4"), count)
        Path(day, "list.csv").write_text("source,x,y,w,h\ngate.mp4,10,40,20,20\n")


def batch(day, *more):
    assert run(["batch", f"{day}/list.csv", "-o", "out", "--tracker", "fast", *more]) == 0
    return {path.name: len(read_csv(path)) for path in Path("out").glob("*.csv")}


@pytest.mark.parametrize("more", [(), ("--resume",)])
def test_two_lists_with_videos_of_one_name_give_two_results(capsys, more):
    batch("monday", *more)
    both = {"gate.csv": 3, "tuesday_gate.csv": 5}
    assert batch("tuesday", *more) == both and "tuesday_gate.csv" in capsys.readouterr().err
    assert batch("tuesday", *more) == batch("monday", *more) == both
    assert capsys.readouterr().err.count("Wrote 0") == 2 * len(more)


def test_resume_knows_a_moved_project_and_a_replaced_video(tmp_path, monkeypatch, capsys):
    batch("monday")
    monkeypatch.chdir(shutil.copytree(tmp_path / "work", tmp_path / "moved"))
    assert batch("monday", "--resume") == {"gate.csv": 3} and "Wrote 0" in capsys.readouterr().err
    shutil.copy("tuesday/gate.mp4", "monday")
    assert batch("monday", "--resume") == {"gate.csv": 5}


def test_a_list_takes_absent_marks():
    Path("monday/list.csv").write_text(
        "source,frame,id,x,y,w,h,absent\ngate.mp4,0,1,10,40,20,20\ngate.mp4,2,1,,,,,1\n"
    )
    batch("monday")
    assert [record["absent"] for record in read_csv(Path("out/gate.csv"))] == ["0", "0", "1"]
