import functools
import http.server
import socket
import threading
from contextlib import suppress

import pytest
from footage import number_of, numbered_video, spot_box, spot_tracker

import keepsight
from keepsight.core.errors import EndedEarlyError, KeepsightError
from keepsight.video import live, open_source


@pytest.fixture
def stream(tmp_path):
    """The address of a loopback stream of 200 frames, and an event that lets its last bytes go."""
    content = numbered_video(tmp_path / "a.ts", 200, options={"tune": "zerolatency"}).read_bytes()
    finish = threading.Event()

    def send():
        with suppress(OSError), server.accept()[0] as client:
            client.sendall(content[: 188 * (len(content) // 376)])
            finish.wait(120)
            client.sendall(content[188 * (len(content) // 376) :])

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=send, daemon=True).start()
        yield f"tcp://127.0.0.1:{server.getsockname()[1]}", finish
        finish.set()


def test_a_slow_reader_gets_the_newest_frame_with_its_true_number(stream):
    address, finish = stream
    finish.set()
    pictures = open_source(address).frames(5)
    first = next(pictures)
    # The reader is busy until the whole stream has arrived.
    for thread in threading.enumerate():
        if thread.name == "keepsight-live":
            thread.join(60)
    seen = [(one.index, number_of(one.image), round(one.time, 3)) for one in (first, *pictures)]
    assert seen == [(5, 5, 0.2), (199, 199, 7.96)]


def test_rows_come_while_the_stream_is_still_open(stream):
    address, finish = stream
    run = keepsight.track(address, spot_box(0), tracker=spot_tracker())
    rows = [next(run), next(run)]
    finish.set()
    rows += run
    assert (rows[0].frame, rows[-1].frame) == (0, 199)
    assert all(abs(row.x - spot_box(row.frame).x) < 0.5 for row in rows)


def test_a_stream_that_stalls_ends_the_run(stream, monkeypatch):
    monkeypatch.setattr(live, "TIMEOUT", 1.5)
    with pytest.raises(EndedEarlyError, match="broke off"):
        list(open_source(stream[0]))


def test_a_stream_cannot_be_tracked_backward(stream):
    with pytest.raises(KeepsightError, match="cannot be rewound"):
        keepsight.track(stream[0], spot_box(0), backward=True, tracker=spot_tracker())


def test_a_file_behind_a_url_loses_no_frame_and_errors_hide_passwords(tmp_path):
    numbered_video(tmp_path / "a.mp4", 60)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        assert [number_of(one.image) for one in open_source(f"http://{host}/a.mp4")] == list(range(60))
        with pytest.raises(KeepsightError, match=r"missing\.mp4") as caught:
            open_source(f"http://me:secret@{host}/missing.mp4?key=secret")
        server.shutdown()
    assert "secret" not in str(caught.value)


def test_a_camera_index_opens_that_device(tmp_path, monkeypatch):
    clip, opened, real_open = numbered_video(tmp_path / "a.ts", 5), [], live.av.open
    monkeypatch.setattr(live.sys, "platform", "linux")
    monkeypatch.setattr(
        live.av, "open", lambda *name, format: opened.append((*name, format)) or real_open(clip)
    )
    assert number_of(next(iter(open_source(2))).image) == 0
    assert opened == [("/dev/video2", "v4l2")]
