import json
import signal
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from footage import UNEVEN, boxes_of, numbered_video, read_csv, write_video

import keepsight
from keepsight.box import overlaps
from keepsight.cli.app import run
from keepsight.demo import Scene
from keepsight.formats.writing import FORMATS
from keepsight.pipeline import save
from keepsight.pipeline.progress import Progress
from keepsight.video import open_source

SCENE = Scene(321, 181, 150, mast=0)
BOX = ",".join(map(str, SCENE.truth[0]))
IMAGES = [SCENE.frame(index) for index in range(70)]
EVEN = [image[:180, :320] for image in IMAGES]


def track(*arguments):
    return run(["track", *map(str, arguments)])


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clip") / "a.mp4", EVEN, times=UNEVEN)


def test_the_command_prints_the_rows_that_the_api_gives(clip, capsys):
    assert track(clip, "--box", BOX, "--box", "100, 80, 40, 30", "--label", "=1+1", "--end", 9) == 0
    header, *lines = capsys.readouterr().out.splitlines()
    rows = list(keepsight.track(clip, boxes=[SCENE.truth[0], (100, 80, 40, 30)], end=9))
    assert header == "frame,time,id,x,y,w,h,confidence,lost,label" and lines[0].endswith(",'=1+1")
    assert len(rows) == 20
    assert np.allclose(
        np.loadtxt(lines, delimiter=",", usecols=range(9)), [row[:9] for row in rows], atol=6e-4
    )


def test_variable_frame_rate_from_frame_60(clip, tmp_path):
    assert track(clip, "--box", ",".join(map(str, SCENE.truth[60])), "--start", 60, "-o", tmp_path / "t") == 0
    records = read_csv(tmp_path / "t")
    assert [(int(one["frame"]), float(one["time"])) for one in records] == [
        (i, UNEVEN[i]) for i in range(60, 70)
    ]
    assert overlaps(boxes_of(records), SCENE.truth[60:70]).min() > 0.6


@pytest.mark.parametrize(
    ("images", "options"),
    [
        (EVEN, {"pix_fmt": "yuv420p10le"}),
        (EVEN, {"pix_fmt": "gray"}),
        (EVEN, {"pix_fmt": "yuvj420p"}),
        (IMAGES, {"pix_fmt": "yuv444p"}),
        (IMAGES, {"codec": "mjpeg", "pix_fmt": "yuvj420p"}),
        *(([np.rot90(image, -turns) for image in EVEN], {"rotation": 90 * turns}) for turns in (1, 2, 3)),
    ],
)
def test_video_as_people_have_it_tracks_and_renders(tmp_path, images, options):
    source = write_video(tmp_path / "a.mov", images[:12], **options)
    assert track(source, "--box", BOX, "-o", tmp_path / "t.csv", "--render", tmp_path / "t.mp4") == 0
    assert overlaps(boxes_of(read_csv(tmp_path / "t.csv")), SCENE.truth[:12]).min() > 0.6
    with av.open(tmp_path / "t.mp4") as container:
        frames = list(container.decode(video=0))
    assert len(frames) == 12 and frames[0].format.name == "yuv420p" and frames[0].rotation == 0
    difference = frames[5].to_ndarray(format="bgr24")[:180, 100:320, 1].astype(int) - EVEN[5][:, 100:, 1]
    assert np.abs(difference).mean() < (15 if options.get("pix_fmt") == "gray" else 4)


@pytest.mark.parametrize("more", [(), ("--start", 3, "--backward")])
def test_a_truncated_video_keeps_its_rows_and_its_render(clip, tmp_path, capsys, more):
    (tmp_path / "a.mp4").write_bytes(clip.read_bytes()[: clip.stat().st_size * 6 // 10])
    assert (
        track(tmp_path / "a.mp4", "--box", BOX, "-o", tmp_path / "t", "--render", tmp_path / "t.mp4", *more)
        == 1
    )
    count = len(read_csv(tmp_path / "t"))
    assert count > 15 and f"Stopped at frame {count}" in capsys.readouterr().err
    with av.open(tmp_path / "t.mp4") as container:
        assert sum(1 for _ in container.decode(video=0)) == count


@pytest.mark.parametrize("room", [30, 3000])
def test_a_disk_that_fills_while_rendering_gives_a_message(tmp_path, capsys, room):
    resource = pytest.importorskip("resource")
    clip, usual = (
        write_video(tmp_path / "a.mp4", EVEN, audio="aac"),
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    # Kernels are compiled and cached while there is still room.
    list(keepsight.track(clip, SCENE.truth[0], end=20))
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))
    try:
        status = track(clip, "--box", BOX, "--render", tmp_path / "t.mp4", "--end", 20)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    printed = capsys.readouterr()
    assert status == 1 and "t.mp4" in printed.err and printed.out.endswith("\n")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_keeps_whole_rows(tmp_path):
    # Far more rows than a pipe holds, so the command cannot finish before it is interrupted.
    clip = numbered_video(tmp_path / "a.mp4", 600)
    command = [sys.executable, "-m", "keepsight", "track", clip, "--render", tmp_path / "t.mp4"]
    command += ["--box", "10,40,20,20", "--label", "x" * 200]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0) as process:
        start = process.stdout.readline() + process.stdout.readline()
        process.send_signal(signal.SIGINT)
        rest, message = process.communicate(timeout=120)
    lines = (start + rest).decode().splitlines()[1:]
    assert (
        process.returncode == 1 and message.decode() == f"keepsight: Interrupted at frame {len(lines) - 1}.\n"
    )
    assert all(line.endswith("x" * 200) for line in lines)
    with av.open(tmp_path / "t.mp4") as container:
        assert container.streams.video[0].frames == len(lines)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o a.mp4", "also an input"),
        ("--render link.mp4", "also an input"),
        ("--keyframes old.csv -o old.csv", "also an input"),
        ("-o old.csv --render nowhere/t.mp4", "no folder nowhere"),
        ("-o old.csv --render t.gif", "must end in .mp4"),
        ("-o old.csv --box 1,2,3", "four numbers"),
        ("-o old.csv --start 70", "no frame 70"),
        ("-o old.csv --format voc", "csv, jsonl, otb, mot, cvat"),
        ("-o old.csv --format yolo", "a file, not a folder"),
        ("--format yolo", "-o DIR"),
        ("-o old.csv --every 5", "coco or yolo"),
        ("-o t.XLSX", "writes no .xlsx"),
        ("-o t.json --frames new --render nowhere/t.mp4", "no folder nowhere"),
        ("-o old.csv --tracker best", "dcfnet"),
        ("-o t.mp4", "use --render"),
    ],
)
def test_bad_input_exits_2_and_changes_no_file(clip, tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.mp4").write_bytes(clip.read_bytes())
    (tmp_path / "link.mp4").hardlink_to("a.mp4")
    (tmp_path / "old.csv").write_text("frame,x,y,w,h\n5,1,1,20,20\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert track("a.mp4", "--box", BOX, *arguments.split()) == 2
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("more", [(), ("--start", 3, "--backward")])
def test_a_failed_run_keeps_earlier_files_and_names_its_own(clip, tmp_path, monkeypatch, capsys, more):
    monkeypatch.chdir(tmp_path)
    Path("a.mp4").write_bytes(clip.read_bytes()[: clip.stat().st_size * 6 // 10])
    for name in ("t.csv", "t.mp4"):
        Path(name).write_text("earlier")
    assert track("a.mp4", "--box", BOX, "-o", "t.csv", "--render", "t.mp4", *more) == 1
    message = capsys.readouterr().err
    assert Path("t.csv").read_text() == Path("t.mp4").read_text() == "earlier"
    assert "t.partial.csv" in message and "t.partial.mp4" in message and len(list(Path().iterdir())) == 5
    with av.open("t.partial.mp4") as container:
        assert container.streams.video[0].frames == len(read_csv(Path("t.partial.csv"))) > 15


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
@pytest.mark.parametrize("ignored", [False, True], ids=["usual", "nohup"])
def test_a_signal_that_comes_twice_acts_as_one_ctrl_c(clip, tmp_path, monkeypatch, capsys, name, ignored):
    report, number = Progress.report, getattr(signal, name)

    def signalling(self, picture, *rows):
        for _ in range(2 * (picture.index == 4)):
            signal.raise_signal(number)
        report(self, picture, *rows)

    monkeypatch.setattr(Progress, "report", signalling)
    (tmp_path / "t.csv").write_text("earlier")
    usual = signal.signal(number, signal.SIG_IGN if ignored else lambda *_: pytest.fail("not handled"))
    try:
        status = track(clip, "--box", BOX, "-o", tmp_path / "t.csv", "--end", 9)
    finally:
        signal.signal(number, usual)
    if ignored and name == "SIGHUP":
        assert status == 0 and len(read_csv(tmp_path / "t.csv")) == 10
    else:
        assert status == 1 and "Interrupted at frame 4" in capsys.readouterr().err
        assert (tmp_path / "t.csv").read_text() == "earlier" and len(
            read_csv(tmp_path / "t.partial.csv")
        ) == 5


@pytest.mark.parametrize("earlier", [False, True])
def test_what_a_kill_would_leave_is_right_at_every_frame(clip, tmp_path, earlier):
    if earlier:
        (tmp_path / "t.csv").write_text("earlier")
    tracking, seen = keepsight.track(clip, SCENE.truth[0], end=3), []
    tracking.progress.watchers.append(
        lambda *_: seen.append({path.name: len(read_csv(path)) for path in tmp_path.iterdir()})
    )
    save(tracking, tmp_path / "t.csv")
    assert seen == [{"t.csv": 0, "t.partial.csv": n} if earlier else {"t.csv": n} for n in (1, 2, 3, 4)]
    assert [len(read_csv(path)) for path in tmp_path.iterdir()] == [4]


def test_a_json_name_gets_json_and_the_command_says_what_it_left_out(clip, tmp_path, capsys):
    (tmp_path / "keys.csv").write_text("frame,x,y,w,h,label\n3,100,80,40,30,rock\n")
    arguments = "--keyframes", tmp_path / "keys.csv", "--end", 6, "--every", 2
    assert track(clip, "--box", BOX, "-o", tmp_path / "t.json", *arguments) == 0
    assert [image["id"] for image in json.loads((tmp_path / "t.json").read_text())["images"]] == [4, 6]
    assert "Left out 2 frames" in capsys.readouterr().err


def test_too_many_keyframes_are_refused_before_the_video_is_opened(tmp_path, capsys):
    (tmp_path / "keys.csv").write_text("1,10,10,20,20\n" * 100_001)
    assert track(tmp_path / "missing.mp4", "--keyframes", tmp_path / "keys.csv") == 2
    assert "the limit is 100,000" in capsys.readouterr().err


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_serves_for_render_and_as_keyframes(tmp_path, monkeypatch, format):
    monkeypatch.chdir(tmp_path)
    write_video("a.mp4", EVEN[:5])
    for name, kind in (("t.csv", "csv"), ("t", format)):
        assert track("a.mp4", "--box", BOX, "-o", name, "--format", kind) == 0
        assert run(["render", "a.mp4", name, "-o", f"{name}.mp4"]) == 0
    assert track("a.mp4", "--keyframes", "t", "-o", "again.csv") == 0
    assert np.allclose(boxes_of(read_csv(Path("again.csv"))), boxes_of(read_csv(Path("t.csv"))), atol=2e-3)
    first, second = ([one.image for one in open_source(name)] for name in ("t.csv.mp4", "t.mp4"))
    assert np.abs(np.subtract(first, second, dtype=int)).mean() < 0.5
