import shutil

import numpy as np
import pytest
from footage import boxes_of, read_csv

from keepsight.box import overlaps
from keepsight.cli.app import run
from keepsight.video.writer import VideoWriter

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("no Chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(viewport={"width": 1100, "height": 700}), []
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


def go_to(page, frame):
    page.fill("#frame", str(frame))
    page.keyboard.press("Enter")
    expect(page.locator("#stage")).to_have_attribute("data-frame", str(frame))


def picture_on_screen(page):
    """Its left, top, width and height, by where the stage is painted."""
    return page.evaluate("""() => {
        const stage = document.getElementById("stage"), { x, y } = stage.getBoundingClientRect();
        const painted = (...line) => [...new Uint32Array(stage.getContext("2d").getImageData(...line).data.buffer)].map(Boolean);
        const row = painted(0, stage.height >> 1, stage.width, 1), column = painted(stage.width >> 1, 0, 1, stage.height);
        return [x + row.indexOf(true), y + column.indexOf(true), row.filter(Boolean).length, column.filter(Boolean).length];
    }""")  # noqa: E501


def draw(page, box):
    left, top, width, height = picture_on_screen(page)
    x, y, w, h = np.multiply(box, [width / 320, height / 180] * 2)
    page.keyboard.down("Shift")
    page.mouse.move(left + x, top + y)
    page.mouse.down()
    page.mouse.move(left + x + w, top + y + h, steps=2)
    page.mouse.up()
    page.keyboard.up("Shift")
    expect(page.locator("#track")).to_be_enabled()


def track(page):
    page.keyboard.press("t")
    expect(page.locator("#track")).to_have_text("All tracked")


def export(page, format, path):
    page.select_option("#format", format)
    with page.expect_download() as download:
        page.click("#export")
    download.value.save_as(path)
    return path


def test_draw_track_correct_export_and_come_back(page, serve, clip, scene, tmp_path):
    with serve() as address:
        page.goto(address)
        expect(page.locator("#name")).to_have_text("a & <b>.mp4")
        go_to(page, 10)
        draw(page, scene.truth[10])
        page.get_by_label("Label").fill("<b>=1+1")
        page.keyboard.press("Enter")
        page.check("#backward")
        track(page)
        go_to(page, 69)
        page.keyboard.press("ArrowRight")
        expect(page.locator("#stage")).to_have_attribute("data-frame", "70")
        draw(page, scene.truth[70])
        track(page)

        page.keyboard.press("Delete")
        expect(page.locator("#objects small")).to_have_text("1 keyframe · needs tracking")
        page.keyboard.press("z")
        expect(page.locator("#track")).to_have_text("All tracked")
        page.reload()
        expect(page.locator("#stage")).to_have_attribute("data-frame", "70")
        page.keyboard.press("Shift+K")
        expect(page.locator("#stage")).to_have_attribute("data-frame", "10")
        exported, keyframes = (export(page, name, tmp_path / name) for name in ("csv", "keyframes"))

    assert boxes_of(read_csv(keyframes)) == pytest.approx(scene.truth[[10, 70]], abs=1)
    assert overlaps(boxes_of(read_csv(exported)), scene.truth).mean() > 0.65
    assert (
        run(["track", str(clip), "--keyframes", str(keyframes), "--backward", "-o", str(tmp_path / "t")]) == 0
    )
    assert exported.read_bytes() == (tmp_path / "t").read_bytes()

    with serve() as address:
        page.goto(address)
        expect(page.get_by_label("Label")).to_have_value("<b>=1+1")
        assert export(page, "csv", tmp_path / "again").read_bytes() == exported.read_bytes()


def test_the_browser_plays_a_rendered_file(page, clip, tmp_path):
    options = ["--box", "27,91,23,31", "--end", "29", "-o", tmp_path / "t", "--render", tmp_path / "t.mp4"]
    assert run(["track", *map(str, (clip, *options))]) == 0
    (tmp_path / "t.html").write_text("<video src='t.mp4' muted></video>")
    page.goto((tmp_path / "t.html").as_uri())
    played = page.locator("video").evaluate("async (v) => (await v.play(), [v.videoWidth, v.duration])")
    assert played == pytest.approx([320, 1], abs=0.01)


def test_pixels_that_are_not_square_are_shown_wide_and_boxed_as_stored(page, serve, scene, tmp_path):
    with VideoWriter(tmp_path / "wide.mp4", 320, 180, 30, pixel_shape=2) as writer:
        writer.write(scene.frame(0), 0)
    with serve(tmp_path / "wide.mp4") as address:
        page.goto(address)
        expect(page.locator("#stage")).to_have_attribute("data-frame", "0")
        width, height = picture_on_screen(page)[2:]
        assert width / height == pytest.approx(2 * 320 / 180, rel=0.01)
        draw(page, (50, 40, 60, 70))
        keyframes = export(page, "keyframes", tmp_path / "keyframes")
    assert boxes_of(read_csv(keyframes))[0] == pytest.approx([50, 40, 60, 70], abs=1)
