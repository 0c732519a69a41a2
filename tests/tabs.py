"""The page in a real browser, used as a person would: by pointer and keys, and by what is on the screen."""

import os
import shutil
from contextlib import suppress

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from served import until

_CHROMIUM_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1100,800"
)


def start_browser(name, downloads):
    """Selenium is given every path, so it downloads nothing."""
    names = ("chromium", "chromium-browser", "google-chrome") if name == "chromium" else ("firefox",)
    browser = next(filter(None, map(shutil.which, names)), None)
    driver = shutil.which("chromedriver" if name == "chromium" else "geckodriver")
    if not (browser and driver):
        pytest.skip(f"no {name} with its driver on PATH")
    if name == "chromium":
        options = webdriver.ChromeOptions()
        root = hasattr(os, "geteuid") and os.geteuid() == 0
        options.arguments.extend(_CHROMIUM_FLAGS.split() + ["--no-sandbox"] * root)
        allowed = {"profile.default_content_setting_values.automatic_downloads": 1}
        options.add_experimental_option("prefs", {"download.default_directory": str(downloads)} | allowed)
        options.binary_location = browser
        return webdriver.Chrome(options, webdriver.ChromeService(driver))
    options = webdriver.FirefoxOptions()
    options.arguments.extend(["--headless", "--width=1100", "--height=800"])
    options.binary_location = browser
    preferences = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
        "fission.autostart": False,
        "dom.ipc.processPrelaunch.enabled": False,
    }
    for key, value in preferences.items():
        options.set_preference(key, value)
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


class Tab:
    def __init__(self, driver, downloads):
        self._driver, self._downloads, self._handle = driver, downloads, driver.current_window_handle

    def another(self):
        self._driver.switch_to.new_window("window")
        return Tab(self._driver, self._downloads)

    def front(self):
        self._driver.switch_to.window(self._handle)
        return self

    def open(self, server=None, frame=0):
        """With no server, reload."""
        self._driver.get(server.address) if server else self._driver.refresh()
        self.run(
            "window.errors = []; onerror = onunhandledrejection = (e) => errors.push(`${e.reason ?? e}`)"
        )
        if frame is not None:
            self.wait_for_frame(frame)
            self.settle()
        return self

    def run(self, script, *arguments):
        return self._driver.execute_script(script, *arguments)

    def module(self, name, expression, *arguments):
        """Evaluate with one of the page's modules as `m`."""
        return self.run(f"return pageModule('{name}').then((m) => {expression})", *arguments)

    def find(self, selector):
        return self._driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        """Of the elements that are shown."""
        shown = "[...document.querySelectorAll(arguments[0])].filter((one) => one.checkVisibility())"
        return self.run(
            f"return {shown}.map((one) => (one.matches('input') ? one.value : one.textContent).trim())",
            selector,
        )

    def expect(self, selector, *texts):
        until(lambda: self.texts(selector), list(texts))

    def expect_part(self, selector, part):
        until(lambda: part if part in (text := " ".join(self.texts(selector))) else text, part)

    def settle(self):
        """Until all edits are saved, and the rows on show are those of the work."""
        self.module("sync", "m.refresh()")
        until(lambda: self.run("return document.body.dataset.settled"), "true")

    def actions(self):
        return ActionChains(self._driver, duration=0)

    def press(self, *keys, shift=False):
        actions = self.actions().key_down(Keys.SHIFT) if shift else self.actions()
        actions.send_keys(*keys)
        (actions.key_up(Keys.SHIFT) if shift else actions).perform()

    def wait_for_frame(self, frame):
        until(lambda: self.run("return document.getElementById('stage').dataset.frame"), str(frame))

    def go_to(self, frame):
        self.press("g", str(frame), Keys.ENTER)
        self.wait_for_frame(frame)

    def on_screen(self, box):
        left, top = self.run(
            "const { x, y } = document.getElementById('stage').getBoundingClientRect(); return [x, y]"
        )
        return np.add(
            self.module("viewport", "m.toStage(m.view(), arguments[0])", [*map(float, box)]),
            [left, top, 0, 0],
        )

    def drag(self, box, shift=False, button=0):
        """From a corner of `box`, in the picture's pixels, to the other. With no size it is a click."""
        x, y, w, h = self.on_screen(box)
        actions = self.actions()
        if shift:
            actions.key_down(Keys.SHIFT)
        pointer = actions.w3c_actions.pointer_action
        pointer.move_to_location(round(x), round(y)).pointer_down(button)
        pointer.move_to_location(round(x + w), round(y + h)).pointer_up(button)
        for _ in range(4):
            actions.w3c_actions.key_action.pause()
        (actions.key_up(Keys.SHIFT) if shift else actions).perform()
        until(lambda: self.module("model", "!m.model.draft || m.model.draft.open === true"))
        self.settle()

    def track(self):
        self.press("t")
        self.expect("#track span", "All tracked")
        self.expect("#progress")

    def spans(self, id):
        """What the timeline shows: each stretch's first frame and its state."""
        names = ["outside", "untracked", "tracked", "doubtful", "lost", "absent"]
        spans = self.module("lanes", "m.lanes.byId.get(arguments[0]).spans", id)
        return [(span["start"], "stale " * span["stale"] + names[span["state"]]) for span in spans]

    def box(self, id):
        """As it is drawn in the frame that is shown."""
        return self.module("rows", "m.estimateOf(arguments[0]).box", id)

    def colour_at(self, x, y):
        """The stage's red, green and blue at a pixel of the picture."""
        read = "stage.getContext('2d').getImageData(...m.toStage(m.view(), arguments[0]), 1, 1)"
        return self.module("viewport", f"[...{read}.data].slice(0, 3)", [float(x), float(y)])

    def choose_export(self, kind):
        if not self.texts("#exporting"):
            self.press("e")
        self.find(f"#kinds label:has([value={kind}])").click()
        self.expect("#preview.waiting")

    def download(self):
        for old in self._downloads.iterdir():
            old.unlink()
        self.find("#make").click()

        def whole():
            # Firefox first makes empty files, under a passing name and under the final one.
            files = list(self._downloads.iterdir())
            partial = any(file.suffix in (".part", ".crdownload") or file.name[0] == "." for file in files)
            with suppress(FileNotFoundError):
                return len(files) == 1 and not partial and files[0].stat().st_size > 0

        until(whole)
        return next(self._downloads.iterdir())

    def export(self, kind):
        self.choose_export(kind)
        content = self.download().read_bytes()
        self.find("#exporting [data-close]").click()
        return content
