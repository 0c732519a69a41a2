import functools
import http.server
import io
import socket
import threading
import time
from contextlib import contextmanager, nullcontext, suppress

import av
import numpy as np
import PIL.Image
import pytest
from footage import number_of, numbered, numbered_video, spot_box, spot_tracker, write_video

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


@contextmanager
def serving(pieces, **headers):
    """The address of a loopback server that answers with `pieces(path)`, in chunks unless given a length."""

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            try:
                body = pieces(self.path[1:])
            except FileNotFoundError:
                return self.send_error(404)
            self.send_response(200)
            for name, value in (headers or {"Transfer_Encoding": "chunked"}).items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            with suppress(OSError):
                for piece in body:
                    self.wfile.write(piece if headers else b"%x\r\n%s\r\n" % (len(piece), piece))
                self.wfile.write(b"" if headers else b"0\r\n\r\n")
            self.close_connection = bool(headers)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def remux(source, target, **options):
    with av.open(source) as old, av.open(str(target), "w", container_options=options) as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in old.demux():
            if packet.size:
                packet.stream = stream
                new.mux(packet)
    return target


@pytest.mark.parametrize(
    ("name", "options", "sized"),
    [
        ("index-first.mp4", {"movflags": "faststart"}, False),
        ("index-last.mp4", {}, False),
        ("index-last.mp4", {}, True),
        ("fragments.mp4", {"movflags": "frag_keyframe+empty_moov"}, False),
        ("a.mkv", {}, False),
        ("a.ts", {}, False),
    ],
)
def test_a_file_from_a_server_that_cannot_seek_is_not_live(tmp_path, monkeypatch, name, options, sized):
    monkeypatch.setattr(live, "_TRIAL_SECONDS", 60)
    images = np.array([numbered(index) for index in range(100)])
    # Too large for FFmpeg to go back within its buffer.
    images[:, 64:] = np.random.default_rng(0).integers(0, 256, images[:, 64:].shape)
    content = remux(write_video(tmp_path / "0.mp4", images), tmp_path / name, **options).read_bytes()
    with serving(lambda _: [content], **({"Content_Length": len(content)} if sized else {})) as address:
        source = open_source(f"{address}/video")
        assert not source.live and [number_of(one.image) for one in source] == list(range(100))


def test_a_stream_that_arrives_at_its_own_pace_is_live(tmp_path):
    content = numbered_video(tmp_path / "a.ts", 200, options={"tune": "zerolatency"}).read_bytes()

    def paced(_):
        for start in range(0, len(content), 376):
            time.sleep(0.04)
            yield content[start : start + 376]

    with serving(paced) as address:
        assert open_source(address).live


def test_live_mjpeg_is_timed_by_arrival():
    sent = []

    def jpegs(_):
        for index in range(8):
            jpeg = io.BytesIO()
            PIL.Image.fromarray(numbered(index)).save(jpeg, "JPEG")
            sent.append(time.monotonic())
            head = b"--b\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % jpeg.tell()
            yield head + jpeg.getvalue() + b"\r\n"
            time.sleep(0.2)

    with serving(jpegs, Content_Type="multipart/x-mixed-replace;boundary=b") as address:
        *_, last = open_source(address).frames(0, 8)
    assert number_of(last.image) == 7 and last.time == pytest.approx(sent[7] - sent[0], abs=0.5)


@pytest.mark.parametrize("remote", [False, True])
@pytest.mark.parametrize("missing", [None, 2, 3])
@pytest.mark.parametrize("kind", ["mpegts", "fmp4"])
def test_a_playlist_ends_at_a_missing_segment(tmp_path, kind, missing, remote):
    options = {"hls_time": "1", "hls_playlist_type": "vod", "hls_segment_type": kind}
    playlist = remux(numbered_video(tmp_path / "0.mp4", 100), tmp_path / "a.m3u8", **options)
    if missing:
        next(tmp_path.glob(f"a{missing}.*")).unlink()
    numbers = []
    with (
        serving(lambda name: [(tmp_path / name).read_bytes()]) as address,
        pytest.raises(EndedEarlyError) if missing else nullcontext(),
    ):
        numbers.extend(
            number_of(one.image) for one in open_source(f"{address}/a.m3u8" if remote else playlist)
        )
    assert numbers == list(range(len(numbers))) and 0 <= 25 * (missing or 4) - len(numbers) < 4


def test_a_pause_in_a_playlist_is_no_damage(tmp_path):
    times = np.arange(75) / 25 + np.repeat([0, 3, 6], 25)
    clip = numbered_video(tmp_path / "0.mp4", 75, times=times, options={"bf": "0"})
    playlist = remux(clip, tmp_path / "a.m3u8", hls_time="1", hls_playlist_type="vod")
    assert [one.time for one in open_source(playlist)] == pytest.approx(times)
