"""The HTML report, in a browser."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from made_data import moving_truth, write_boxes

from keepsight.cli.app import run

playwright = pytest.importorskip("playwright.sync_api")


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no Chromium on PATH")
    folder: Path = tmp_path_factory.mktemp("report")
    for name, count, failure in (("clip10", 41, 20), ("clip9", 900, 50)):
        truth = moving_truth(count)
        write_boxes(folder / "data" / name / "groundtruth.txt", truth)
        write_boxes(folder / "out" / "exact" / f"{name}.txt", truth)
        truth[failure:, 1] += 6
        write_boxes(folder / "out" / "<img src=x>" / f"{name}.txt", truth)
    (folder / "data" / "attributes.tsv").write_text("name\tattributes\nclip9\tOPR,mine\n")
    assert run(["report", str(folder / "data"), str(folder / "out"), "--html", str(folder / "r.html")]) == 0
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        page.goto((folder / "r.html").as_uri())
        yield page


def test_tables_sort_by_a_click(page):
    table = page.locator("table").last
    orders = []
    for column in (2, 2, 0):
        table.locator("th").nth(column).click()
        orders.append(table.locator("td:first-child").all_inner_texts())
    assert orders == [["clip10", "clip9"], ["clip9", "clip10"], ["clip9", "clip10"]]


@pytest.mark.parametrize(
    ("chart", "share", "frames", "overlap"),
    [(0, 0.25, "Frame 10", "1.00"), (0, 0.75, "Frame 30", "0.33"), (1, 0.5, "Frames 450 to 452", "0.33")],
)
def test_a_timeline_gives_its_values_under_the_pointer(chart, share, frames, overlap, page):
    area = page.locator("svg rect").nth(chart)
    area.scroll_into_view_if_needed()
    x, y, width, height = area.bounding_box().values()
    page.mouse.move(np.ceil(x + share * width), y + height / 2)
    assert page.locator("#tip").inner_text().splitlines() == [frames, "1.00 exact", f"{overlap} <img src=x>"]


def test_axes_and_attribute_codes_are_labelled(page):
    assert {"IoU", "0.5", "Frame", "40"} <= set(page.locator("svg").first.locator("text").all_text_contents())
    assert page.locator("dl").inner_text().split() == ["OPR", "Out-of-plane", "rotation"]
