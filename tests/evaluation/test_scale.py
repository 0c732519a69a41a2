"""`--jobs` and `--scheduler`, for `eval` and `batch`."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from made_data import moving_truth, spec, write_sequence, write_video

from keepsight.cli.app import run


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def listing():
    for name in ("a/video.mp4", "b/video.mp4", "c.mp4"):
        write_video(Path("clips", name), moving_truth(12))
    rows = [
        "a/video.mp4,0,10,20,16,12,=ball",
        "a/video.mp4,0,40,30,20,20,",
        "b/video.mp4,3,13,20,16,12,",
        "c.mp4,0,10,20,16,12,",
    ]
    Path("clips/list.csv").write_text("\n".join(["source,frame,x,y,w,h,label", *rows]))
    return "clips/list.csv"


def contents(folder):
    return {path.name: path.read_text() for path in Path(folder).iterdir() if path.is_file()}


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def test_batch_gives_the_tracks_of_single_runs(listing, capsys):
    assert run(["batch", listing, "-o", "one"]) == 0
    assert run(["track", "clips/b/video.mp4", "--box", "13,20,16,12", "--start", "3", "-o", "b.csv"]) == 0
    tracks = contents("one")
    assert sorted(tracks) == ["a_video.csv", "b_video.csv", "c.csv"]
    assert tracks["b_video.csv"] == Path("b.csv").read_text()
    assert len(tracks["a_video.csv"].splitlines()) == 1 + 2 * 12
    assert run(["batch", listing, "-o", "two", "--jobs", "2"]) == 0
    assert contents("two") == tracks

    Path("two/c.csv").unlink()
    assert run(["batch", listing, "-o", "two", "--resume"]) == 0
    assert "Wrote 1 track" in capsys.readouterr().err and contents("two") == tracks


def test_batch_keeps_going_and_keeps_partial_rows(capsys):
    for name in ("good", "damaged"):
        write_sequence(Path(name), 6)
    Path("damaged/img/0004.jpg").write_bytes(b"junk")
    Path("list.csv").write_text("source,x,y,w,h\ngood/img,10,20,16,12\ndamaged/img,10,20,16,12\n")
    assert run(["batch", "list.csv", "-o", "out"]) == 1
    assert "Stopped at frame 3" in capsys.readouterr().err
    rows = {name: len(text.splitlines()) - 1 for name, text in contents("out").items()}
    assert rows == {"good_img.csv": 6, "damaged_img.partial.csv": 3}


def test_batch_checks_its_list_before_it_starts(listing, capsys):
    Path("clips/c.csv").write_text("source,x,y,w,h\nc.mp4,10,20,16,12\n")
    assert run(["batch", "clips/c.csv", "-o", "clips"]) == 2
    assert "would replace the list" in capsys.readouterr().err
    Path("clips/c.mp4").unlink()
    assert run(["batch", listing, "-o", "out"]) == 2
    assert "line 5" in capsys.readouterr().err and not Path("out").exists()


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two workers on the loopback interface. Gives the address and the workers' ids."""
    pytest.importorskip("distributed")
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
            command += ["--dashboard-address", "127.0.0.1:0"]
            environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
            process = stack.enter_context(
                subprocess.Popen(command, stderr=subprocess.DEVNULL, env=environment)
            )
            stack.callback(process.kill)
            return process.pid

        file = tmp_path / "scheduler.json"
        start("scheduler", "--port", "0", "--scheduler-file", str(file))
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        yield address, [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]


def test_a_cluster_loses_nothing_when_a_worker_is_killed(cluster, listing):
    address, workers = cluster
    for count in range(4, 12):
        write_sequence(Path("data", f"clip{count}"), count)
    assert run(["eval", "data", "--tracker", spec("White"), "-o", "local"]) == 0

    log = Path("log.starts").absolute()
    tracker = spec("White", log=log.with_suffix(""), delay=0.3)
    with ThreadPoolExecutor() as pool:
        status = pool.submit(
            run, ["eval", "data", "--tracker", tracker, "-o", "remote", "--scheduler", address]
        )
        victim = int(wait_for(lambda: log.exists() and log.read_text().split())[0])
        assert victim in workers
        os.kill(victim, signal.SIGKILL)
        assert status.result() == 0
    assert len(contents("local/White")) == 8 and contents("remote/White") == contents("local/White")
    assert set(map(int, log.read_text().split())) == set(workers)

    assert (
        run(["batch", listing, "-o", "here"])
        == run(["batch", listing, "-o", "there", "--scheduler", address])
        == 0
    )
    assert contents("there") == contents("here")
