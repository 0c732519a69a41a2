import io
import json
import re
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request

import numpy as np
import PIL.Image
import pytest
from footage import number_of, numbered_video

from keepsight.ui import previews
from keepsight.video import open_source

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def call(address, path, method="GET", body=None):
    url = address.replace("/?", f"/{path}{'&' if '?' in path else '?'}")
    content = json.dumps(body).encode() if body else None
    request = urllib.request.Request(url, content, {"Content-Type": "application/json"}, method=method)
    try:
        with OPENER.open(request, timeout=120) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read()


def put(address, revision, keyframes):
    return call(address, "api/work", "PUT", {"revision": revision, "objects": {1: {"keyframes": keyframes}}})


def tracked(address):
    state = json.loads(call(address, "api/track", "POST")[1])
    while state["progress"] is not None:
        time.sleep(0.02)
        state = json.loads(call(address, "api/state")[1])
    return state["stretches"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_the_command_prints_its_address_and_every_request_needs_the_token(clip, tmp_path):
    command = [sys.executable, "-m", "keepsight", "ui", clip, "--no-browser", "--work-dir", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{32}", address)
            for path in ("", "static/page.js", "api/state", "api/frames/0"):
                assert call(address, path)[0] == 200
                assert call(address[:-1], path)[0] == call(address.split("token")[0], path)[0] == 403
            for path in ("docs", "static/server.py", "static/../server.py", clip.name[0], "api/frames/90"):
                assert call(address, path)[0] == 404
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def test_a_correction_tracks_again_only_beside_it(serve, scene):
    keys = {frame: scene.truth[frame].tolist() for frame in (50, 70)}
    with serve() as address:
        put(address, 0, keys)
        before = tracked(address)
        put(address, 1, keys | {80: scene.truth[80].tolist()})
        assert call(address, "api/export/csv") == (409, b"Some frames are not tracked yet.")
        assert len(call(address, "api/export/csv?partial=true")[1].splitlines()) == 21
        after = tracked(address)
    assert after[0] == before[0] and [stretch["rows"] for stretch in after] == [20, 10, 10]


def test_bad_or_stale_edits_change_nothing(serve):
    with serve() as address:
        assert put(address, 0, {3: [1, 1, 20, 20]})[0] == 200
        state = call(address, "api/state")
        assert put(address, 0, {4: [1, 1, 20, 20]})[0] == 409
        for keyframes in ({90: [1, 1, 20, 20]}, {-1: [1, 1, 20, 20]}, {0: [900, 1, 20, 20]}, {0: [1, 2]}):
            assert put(address, 1, keyframes)[0] == 400
        assert call(address, "api/state") == state


@pytest.mark.parametrize("budget", [previews.MAX_BYTES, 30_000])
def test_previews_are_of_the_exact_frame_and_keep_to_their_budget(tmp_path, monkeypatch, budget):
    monkeypatch.setattr(previews, "MAX_BYTES", budget)
    cache = previews.Previews(open_source(numbered_video(tmp_path / "a.mp4", 200)))
    try:
        for index in [*np.random.default_rng(0).integers(0, 200, 25).tolist(), *range(199, 160, -1), 0]:
            jpeg, seconds = cache.get(index)
            assert (number_of(np.array(PIL.Image.open(io.BytesIO(jpeg)))), seconds) == (index, index / 25)
    finally:
        cache.close()
    assert sum(len(jpeg) for jpeg, _ in cache._cache.values()) <= budget
