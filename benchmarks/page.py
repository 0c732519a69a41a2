"""How quickly the page answers during a run: python benchmarks/page.py [PART ...] [--clips FOLDER]

The parts `camera` and `clean` open a 10-minute 1080p video in Chromium, and start a run on 20 objects. Each
time is from a key press or a request in the page until the result is drawn. `click` times a click's mask.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright
from workflows import FRAMES, Clips

OBJECTS, COUNT = 20, 18_000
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


@contextmanager
def opened(driver, path):
    browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
    with tempfile.TemporaryDirectory() as work:
        line = [sys.executable, "-m", "keepsight", "ui", path, "--no-browser", "--work-dir", work]
        with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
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


def during_a_run(tab):
    random = np.random.default_rng(0)
    boxes = [[150 + 340 * (n % 5), 100 + 240 * (n // 5), 90, 120] for n in range(OBJECTS)]
    tab.evaluate(
        "async (boxes) => { for (const box of boxes) await edit({kind: 'box', frame: 0, box}) }", boxes
    )
    tab.keyboard.press("t")
    tab.wait_for_selector("#progress:has-text('Frame')")
    rate, drawn = tab.evaluate(PLAY, 5)
    print(f"  playback       {rate:.1f} frames of video a second, {drawn:.1f} drawn")
    report("step forward", tab.evaluate(STEP, "ArrowRight"))
    report("step back", tab.evaluate(STEP, "ArrowLeft"))
    report(
        "far jump", tab.evaluate("(frames) => timed(300, frames, goTo)", random.choice(COUNT, 20).tolist())
    )
    tab.evaluate("goTo(5)")
    edits = [{"id": 1 + n, "box": [x + 5, y, w, h], "moves": True} for n, (x, y, w, h) in enumerate(boxes)]
    report("edit", tab.evaluate("(edits) => timed(150, edits, placeBox)", edits))
    assert tab.evaluate("model.state.run"), "The run has ended."


def clicks(tab):
    tab.evaluate("useTool('click')")
    times = []
    for frame, point in enumerate(np.random.default_rng(0).uniform((300, 200), (1600, 900), (8, 2)).tolist()):
        tab.evaluate("(frame) => (choose(null), goTo(frame))", 10 * frame)
        times += tab.evaluate(
            """(point) => timed(1200, [point], async () => {
                await placeClick(point, false);
                while (!model.masks.size) await sleep(2);
            })""",
            point,
        )
    report("click", times)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help="camera, clean, click")
    parser.add_argument("--clips", type=Path, help="where to keep the clips, about 1 GB")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as driver:
        clips = Clips(options.clips or Path(scratch))
        for part in options.parts or ("camera", "clean", "click"):
            print(part)
            path = clips.clean()[0] if part == "clean" else clips.camera("1080p")[0]
            with opened(driver, clips.repeated(path, COUNT // FRAMES)) as tab:
                (clicks if part == "click" else during_a_run)(tab)
