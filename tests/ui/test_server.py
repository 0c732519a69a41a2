import json
import re
import signal
import sys
from contextlib import closing

import pytest
from served import LEAPING, STEADY, Served, box_at, cheap_tracker, command

from keepsight import KeepsightError, Tracker
from keepsight.ui import edits
from keepsight.ui.session import Session
from keepsight.ui.worker import Setup
from keepsight.video import open_source


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_the_command_needs_no_video_and_prints_its_address(clip, tmp_path):
    with command("--work-dir", tmp_path) as (server, process):
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{32}", server.address)
        assert server.state() == {"video": None}
        assert server.call("api/video?name=../a.mp4", clip.read_bytes(), "PUT")[0] == 200
        assert server.state()["video"]["count"] == 100
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0


def test_every_request_needs_the_token_and_the_pages_own_origin(server, clip):
    token, key = server.address.partition("token=")[2], server.state()["video"]["key"]
    origin = server.address.partition("/?")[0]
    edit = {"kind": "box", "frame": 0, "box": [1, 1, 20, 20]}
    for path, body in [
        ("", None),
        ("api/state", None),
        (f"api/{key}/frames/0", None),
        (f"api/{key}/edits", edit),
    ]:
        for address in (server.address[:-1], server.address.partition("token")[0]):
            assert Served(address).call(path, body)[0] == 403
        for other in ("http://127.0.0.1:1", "null"):
            assert server.call(path, body, headers={"Origin": other})[0] == 403
        assert server.call(path, body, headers={"Sec-Fetch-Site": "same-site"})[0] == (403 if path else 200)
        assert server.keyframes() == {}
        assert server.call(path, body, headers={"Origin": origin})[0] == 200
    assert server.call(f"static/{token}/main.js")[0] == 200
    assert server.call("static/main.js")[0] == server.call(f"static/{token[:-1]}/main.js")[0] == 403
    for path in (
        "docs",
        f"static/{token}/server.py",
        f"static/{token}/../server.py",
        f"api/{key}/frames/100",
    ):
        assert server.call(path)[0] == 404


@pytest.mark.parametrize(
    ("request_", "status", "message"),
    [
        ({"kind": "box", "frame": 100, "box": [1, 1, 20, 20]}, 400, "no frame 100"),
        ({"kind": "box", "frame": 0, "box": [900, 1, 20, 20]}, 400, "outside the frame"),
        ({"kind": "box", "frame": 0, "box": [1, 2]}, 400, "required"),
        ({"kind": "box", "id": 7, "frame": 0, "box": [1, 1, 20, 20]}, 409, "Object 7 has been removed"),
        ({"kind": "absent", "id": 1, "frame": 0}, 400, "only box"),
        ({"kind": "click", "frame": 0, "point": [500, 5]}, 400, "outside the frame"),
        ({"kind": "label", "id": 1, "text": "a\nb"}, 400, "one line"),
        ({"kind": "tracker", "name": "default,weights=somewhere"}, 400, "Unknown tracker"),
    ],
)
def test_a_bad_edit_changes_nothing(server, request_, status, message):
    server.edit("box", frame=0, box=box_at(LEAPING, 0))
    before, (code, text) = server.state(), server.ask("edits", request_)
    assert code == status and message in text.decode() and server.state() == before


def test_a_file_that_is_no_video_or_names_others_is_refused_and_the_work_stays(server, clip, tmp_path):
    server.edit("box", frame=0, box=box_at(LEAPING, 0))
    before, other = server.state(), clip.copy(tmp_path / "other.mp4")
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{other}\n#EXT-X-ENDLIST\n".encode()
    for name, content in [
        ("a.mp4", b""),
        ("a.txt", b"text\n" * 99),
        ("a.mp4", clip.read_bytes()[:500]),
        ("a.m3u8", playlist),
    ]:
        status, message = server.call(f"api/video?name={name}", content, "PUT")
        assert status == 400 and re.search(rb"(^| )a\.\w+\b", message) and b"keepsight-" not in message, (
            message
        )
        assert server.state() == before


def test_a_tab_that_missed_the_opening_of_another_video_cannot_edit_it(server, clip):
    key = server.state()["video"]["key"]
    assert server.call("api/video?name=b.mp4", clip.read_bytes() + bytes(8), "PUT")[0] == 200
    copy = server.desk.session.source.path
    assert server.call(f"api/{key}/edits", {"kind": "box", "frame": 0, "box": box_at(STEADY, 0)})[0] == 409
    server.edit("box", frame=0, box=box_at(STEADY, 0))
    assert b'"resource">b.mp4<' in server.export("mlt")
    server.desk.open(clip)
    assert not copy.exists()


def test_damaged_work_is_named_and_left_alone(serve, tmp_path):
    with serve():
        [path] = tmp_path.glob("work/*/work.db")
    path.write_bytes(b"?" * 5000)
    with pytest.raises(KeepsightError, match=r"Cannot read the saved work in .*work\.db"), serve():
        pass
    assert path.read_bytes() == b"?" * 5000


def test_a_damaged_video_keeps_its_rows_and_says_where_it_ends(serve, clip, tmp_path):
    (tmp_path / "cut.mp4").write_bytes(clip.read_bytes()[: clip.stat().st_size * 2 // 3])
    with serve(tmp_path / "cut.mp4") as server:
        server.edit("box", frame=0, box=box_at(STEADY, 0))
        server.ask("run/start", {})
        server.desk.session.runner.wait()
        assert re.match(r"Stopped at frame \d+", server.state()["error"])
        assert len(server.export("csv").splitlines()) > 30


def test_undo_leaves_what_another_tab_has_changed_since_and_outlasts_a_restart(serve):
    def edit(tab, kind, **fields):
        return json.loads(server.ask(f"edits?tab={tab}", {"kind": kind, **fields})[1])["did"]

    boxes = [box_at(STEADY, frame) for frame in range(3)]
    with serve() as server:
        edit("a", "box", frame=0, box=boxes[0])
        edit("a", "box", id=1, frame=5, box=boxes[1])
        edit("b", "box", id=1, frame=5, box=boxes[2])
        assert edit("a", "undo")["title"] == "add object 1" and server.keyframes() == {1: {5: boxes[2]}}
    with serve() as server:
        edit("c", "redo")
        edit("c", "undo")
        assert server.keyframes() == {1: {0: boxes[0], 5: boxes[1]}}
        # Another tab's step can still be redone after a new edit.
        edit("c", "label", id=1, text="van")
        edit("c", "redo")
        assert server.keyframes() == {1: {0: boxes[0], 5: boxes[2]}}


def test_clicks_use_the_model_that_the_command_line_names(clip, tmp_path, monkeypatch):
    monkeypatch.setattr(Tracker, "fingerprint", lambda _: "")
    made, named = [], "accurate,masks=true,segmenter=offline"
    setup = Setup(lambda spec: made.append(spec) or cheap_tracker(spec), apart=False)
    with closing(Session(open_source(clip), tmp_path, setup, named)) as session:
        session.edit("-", edits.Click(kind="click", frame=0, point=STEADY[0]))
        assert set(made) == {named} and len(session.state("-")["objects"]) == 1
