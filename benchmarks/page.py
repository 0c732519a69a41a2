"""How quickly the page answers during a run: python benchmarks/page.py [PART ...] [--clips FOLDER]

The parts `camera` and `clean` open a 10-minute 1080p video in Chromium, and start a run on 20 objects. Each
time is from a key press or a request in the page until the result is drawn. `click` times a click's mask,
and `proxy` the jumps in `clean` once the server has made its proxy.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright
from workflows import FRAMES, Clips

from keepsight.ui.proxy import PART

OBJECTS, COUNT = 20, 18_000
BOXES = [[150 + 340 * (n % 5), 100 + 240 * (n // 5), 90, 120] for n in range(OBJECTS)]
HELPERS = """async () => {
    const names = ["model", "player", "sync", "actions", "lanes"];
    Object.assign(globalThis, ...(await Promise.all(names.map(pageModule))));
    globalThis.sleep = (time) => new Promise((resolve) => setTimeout(resolve, time));
    globalThis.timed = async (pause, items, action) => {
        const times = [];
        for (const item of items) {
            await sleep(pause);
            const began = performance.now();
            await action(item);
            await new Promise(requestAnimationFrame);
            times.push(performance.now() - began);
        }
        return times;
    };
}"""
PLAY = """async (seconds) => {
    const shown = [];
    on("moved", () => model.playing && shown.push([model.shown, performance.now()]));
    togglePlay();
    await sleep(1000 * seconds);
    pause();
    const [[first, began], [last, ended]] = [shown[0], shown.at(-1)];
    return [last - first, shown.length - 1].map((frames) => (1000 * frames) / (ended - began));
}"""
STEP = """(key) => timed(100, Array(20), () => (
    stage.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true })), arrival()
))"""
SHARP = """(frames) => timed(300, frames, async (frame) => {
    await goTo(frame);
    while (model.rough) await sleep(2);
})"""

CLICK = """async (point) => {
    await sleep(1200);
    const [began, placed, times] = [performance.now(), placeClick(point, false), []];
    for (const shows of [() => model.draft?.sketch || model.masks.size, () => model.masks.size]) {
        while (!shows()) await sleep(2);
        await new Promise(requestAnimationFrame);
        times.push(performance.now() - began);
    }
    await placed;
    return times;
}"""


@contextmanager
def opened(driver, path, scratch):
    browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
    with tempfile.TemporaryDirectory() as work:
        line = [sys.executable, "-m", "keepsight", "ui", path, "--no-browser", "--work-dir", work]
        options = {"stderr": subprocess.DEVNULL, "env": os.environ | {"TMPDIR": scratch}}
        with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, **options) as server:
            try:
                tab = browser.new_page(viewport={"width": 1440, "height": 900})
                tab.set_default_timeout(600_000)
                tab.goto(server.stdout.readline())
                tab.wait_for_selector("#stage[data-frame='0']")
                tab.evaluate(HELPERS)
                yield tab
            finally:
                browser.close()
                server.terminate()


def report(name, times):
    low, high = np.percentile(times, [50, 90])
    print(
        f"  {name:14} median {low:4.0f} ms, 90% within {high:4.0f} ms, worst {max(times):4.0f} ms", flush=True
    )


def add_objects(tab):
    tab.evaluate(
        "async (boxes) => { for (const box of boxes) await edit({kind: 'box', frame: 0, box}) }", BOXES
    )


def start_run(tab):
    tab.keyboard.press("t")
    tab.wait_for_selector("#progress:has-text('Frame')")


def jumps(tab, seed, script="(frames) => timed(300, frames, goTo)"):
    return tab.evaluate(script, np.random.default_rng(seed).choice(COUNT, 20).tolist())


def during_a_run(tab):
    add_objects(tab)
    start_run(tab)
    rate, drawn = tab.evaluate(PLAY, 5)
    print(f"  playback       {rate:.1f} frames of video a second, {drawn:.1f} drawn")
    report("step forward", tab.evaluate(STEP, "ArrowRight"))
    report("step back", tab.evaluate(STEP, "ArrowLeft"))
    report("far jump", jumps(tab, 0))
    tab.evaluate("goTo(5)")
    edits = [{"id": 1 + n, "box": [x + 5, y, w, h], "moves": True} for n, (x, y, w, h) in enumerate(BOXES)]
    report("edit", tab.evaluate("(edits) => timed(150, edits, placeBox)", edits))
    assert tab.evaluate("model.state.run"), "The run has ended."


def with_proxy(tab, scratch):
    # Frame 230 lies far from its keyframe, and a slow jump starts the proxy.
    tab.evaluate("goTo(230)")
    began = time.perf_counter()
    while not any(scratch.glob(f"*/{(COUNT - 1) // PART}.h264")):
        time.sleep(0.5)
    print(f"  proxy made in  {time.perf_counter() - began:.0f} s, with no run")
    add_objects(tab)
    start_run(tab)
    report("far jump", jumps(tab, 0))
    report("until sharp", jumps(tab, 1, SHARP))
    assert tab.evaluate("model.state.run"), "The run has ended."


def clicks(tab):
    add_objects(tab)
    tab.evaluate("useTool('click')")
    report_clicks(tab, "no run", 1)
    start_run(tab)
    report_clicks(tab, "a run", 10)
    assert tab.evaluate("model.state.run"), "The run has ended."


def report_clicks(tab, during, first):
    times, points = [], np.random.default_rng(0).uniform((300, 200), (1600, 900), (8, 2))
    for frame, point in enumerate(points.tolist(), first):
        tab.evaluate("(frame) => (choose(null), goTo(frame))", 10 * frame)
        times.append(tab.evaluate(CLICK, point))
    for name, own in zip(("sketch", "mask"), np.transpose(times), strict=True):
        report(f"{name}, {during}", own)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help="camera, clean, proxy, click")
    parser.add_argument("--clips", type=Path, help="where to keep the clips, about 1 GB")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as driver:
        clips = Clips(options.clips or Path(scratch))
        parts = {
            "camera": during_a_run,
            "clean": during_a_run,
            "proxy": partial(with_proxy, scratch=Path(scratch)),
            "click": clicks,
        }
        for part in options.parts or parts:
            print(part)
            path = clips.clean()[0] if part in ("clean", "proxy") else clips.camera("1080p")[0]
            with opened(driver, clips.repeated(path, COUNT // FRAMES), scratch) as tab:
                parts[part](tab)
