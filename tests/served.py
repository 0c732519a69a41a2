"""The page's server on a generated clip, and requests to it as a tab makes them."""

import json
import os
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from blobs import SIDE, nearest_tracker

from keepsight.core.masks import PackedMask
from keepsight.core.policies import FixedPolicy
from keepsight.core.prompts import Prompt, as_prompt
from keepsight.core.tracking import Estimate, Tracker
from keepsight.ui.desk import Desk
from keepsight.ui.server import Server
from keepsight.ui.worker import Setup

COUNT = 100
# The first square leaps aside in frames 40 to 59, further than the tracker looks. The second goes its way.
LEAPING = [(20 + frame, 20 + 60 * (40 <= frame < 60)) for frame in range(COUNT)]
STEADY = [(40 + 2 * frame, 150) for frame in range(COUNT)]
_PATIENCE = 90
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def until(read, expected=True):
    """Wait for `read()` to give `expected`."""
    deadline = time.monotonic() + _PATIENCE
    while (value := read()) != expected and time.monotonic() < deadline:
        time.sleep(0.02)
    assert value == expected, f"{value!r} is not {expected!r}"


def box_at(path, frame):
    return [*path[frame], SIDE, SIDE]


class _Segmenting(type(nearest_tracker().engine)):
    """An object is the squares that were clicked on, or its box, less a corner for each point to avoid."""

    gives_masks = True

    def sketch(self, frame, point):
        return self.segment(frame, as_prompt(frame.width, frame.height, None, [point], None))

    def segment(self, frame, prompt):
        pixels, points = np.zeros((frame.height, frame.width), bool), getattr(prompt, "points", ())
        boxes = self.observe(frame).boxes
        clicked = [min(boxes, key=lambda box: np.hypot(*np.subtract(box.centre, at))) for at in points]
        for x, y, w, h in np.array(clicked or [prompt], int):
            pixels[y : y + h, x : x + w] = True
        for x, y in np.array(getattr(prompt, "avoid", ()), int):
            pixels[y:, x:] = False
        return PackedMask.of(pixels)

    def apply(self, seen, action):
        found = super().apply(seen, action)
        x, y, w, h = map(int, found.box)
        mask = None if found.lost else PackedMask.of(np.ones((h, w), bool), (x, y), self.size)
        return Estimate(found.box, found.confidence, found.lost, mask)

    def start(self, frame, box):
        assert isinstance(box, Prompt)
        self.box, self.size = box, (frame.width, frame.height)


def cheap_tracker(spec):
    """Stands in for every preset."""
    plain = nearest_tracker(25)
    return Tracker(_Segmenting(25), plain.policy) if "masks" in spec else plain


@dataclass
class Served:
    address: str
    desk: Desk | None = None

    def call(self, path, body=None, method=None, headers=None):
        """The status and the content. A `body` that is not bytes goes as JSON."""
        url = self.address.replace("/?", f"/{path}{'&' if '?' in path else '?'}")
        content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Content-Type": "application/json"} | (headers or {})
        try:
            with _OPENER.open(
                urllib.request.Request(url, content, headers, method=method), timeout=120
            ) as response:
                return response.status, response.read()
        except urllib.error.HTTPError as error:
            with error:
                return error.code, error.read()

    def state(self):
        return json.loads(self.call("api/state")[1])

    def ask(self, path, body=None):
        """About the video that is open."""
        return self.call(f"api/{self.state()['video']['key']}/{path}", body)

    def edit(self, kind, **fields):
        status, content = self.ask("edits", {"kind": kind, **fields})
        assert status == 200, content

    def keyframes(self):
        """Boxes by id and frame."""
        objects = self.state()["objects"]
        return {one["id"]: {int(frame): key["box"] for frame, key in one["keys"].items()} for one in objects}

    def track(self):
        self.desk.session.runner.start()
        self.desk.session.runner.wait()
        assert not self.desk.session.runner.error

    def export(self, kind, **options):
        status, content = self.ask("export/file", {"kind": kind, **options})
        assert status == 200, content
        self.desk.session.exports.wait()
        job = self.state()["export"]
        assert not job["error"], job["error"]
        return self.ask(f"export/{job['number']}")[1]


@contextmanager
def serving(video, root, make=cheap_tracker, **setup):
    """One start of the command, with tracking in a thread."""
    setup = Setup(make, apart=False, **{"slow_jump": np.inf} | setup)
    with closing(Desk(root, setup)) as desk, closing(Server(desk)) as server:
        if video:
            desk.open(video)
        thread = threading.Thread(target=server.serve)
        thread.start()
        try:
            yield Served(server.address, desk)
        finally:
            server.stop()
            thread.join()


def slow_tracker(spec, threads):
    """After 30 frames, each takes longer than the worker waits before it reports."""
    tracker = cheap_tracker(spec)
    tracker.policy = _Slowing(0)
    return tracker


class _Slowing(FixedPolicy):
    frames = 0

    def __call__(self, state):
        self.frames += 1
        time.sleep(0.4 * (self.frames > 30))
        return 0


@contextmanager
def command(*arguments):
    """`keepsight ui` in a process of its own, with the slow tracker."""
    program = (
        # Under nohup, the process would inherit an ignored SIGHUP.
        "import signal; hasattr(signal, 'SIGHUP') and signal.signal(signal.SIGHUP, signal.SIG_DFL);"
        "import served, keepsight.pipeline.multi as multi; multi.as_tracker = served.slow_tracker;"
        "import keepsight.cli.app as app; app.main()"
    )
    paths = os.pathsep.join(filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]))
    line = [sys.executable, "-c", program, "ui", "--no-browser", "--threads", "1", *map(str, arguments)]
    with subprocess.Popen(
        line, stdout=subprocess.PIPE, text=True, env=os.environ | {"PYTHONPATH": paths}
    ) as process:
        try:
            yield Served(process.stdout.readline().strip()), process
        finally:
            process.kill()
