"""In a browser: no ordinary action loses work."""

import shutil
import signal
import sys
import threading

import pytest
from blobs import blob_video
from served import COUNT, LEAPING, STEADY, box_at, cheap_tracker, command

import keepsight
from keepsight.core.policies import FixedPolicy
from keepsight.pipeline import save

Keys = pytest.importorskip("selenium.webdriver").Keys
LOST_MIDWAY = [(0, "tracked"), (40, "lost"), (60, "tracked")]


def test_a_correction_is_stale_until_tracked_and_then_changes_only_the_wrong_stretch(
    tab, tracked, clip, tmp_path
):
    before = tracked.export("csv").splitlines()
    tab.open(tracked).go_to(50)
    tab.drag(box_at(LEAPING, 50))
    tab.open(frame=50)
    stale = [
        (35, "stale tracked"),
        (40, "stale lost"),
        (50, "stale tracked"),
        (51, "stale lost"),
        (60, "stale tracked"),
    ]
    assert tab.spans(1) == [(0, "tracked"), *stale, (65, "tracked")] and tab.spans(2) == [(0, "tracked")]
    tab.choose_export("csv")
    tab.expect_part("#unfinished", "30 rows are stale")
    untracked = tab.export("csv").splitlines()
    assert [line[:5] for old, line in zip(before, untracked, strict=True) if old != line] == [b"50,2."]

    tab.track()
    after = tab.export("csv")
    changed = [line.split(b",") for old, line in zip(before, after.splitlines(), strict=True) if old != line]
    assert [(int(cells[0]), cells[2], cells[-1]) for cells in changed] == [
        (n, b"1", b"0") for n in range(40, 60)
    ]
    (tmp_path / "keys.csv").write_bytes(tab.export("keyframes"))
    save(
        keepsight.track(clip, keyframes=tmp_path / "keys.csv", tracker=cheap_tracker("")), tmp_path / "t.csv"
    )
    assert (tmp_path / "t.csv").read_bytes() == after


def test_a_stopped_run_goes_on(tab, serve):
    updates, release = [], threading.Event()

    class Held(FixedPolicy):
        def __call__(self, state):
            updates.append(len(updates) < 30 or release.wait(90))
            return 0

    with serve(make=lambda spec: keepsight.Tracker(cheap_tracker(spec).engine, Held(0)), seconds=0) as server:
        server.edit("box", frame=0, box=box_at(STEADY, 0))
        tab.open(server).press("t")
        tab.expect_part("#progress", "Frame 30")
        tab.press("t")
        tab.expect("#progress", "Stopping…")
        release.set()
        tab.expect("#track span", "Track")
        tab.settle()
        assert tab.spans(1) == [(0, "tracked"), (32, "untracked")]
        tab.track()
        assert len(updates) == COUNT - 1


def test_two_tabs_show_one_document_and_each_undoes_its_own_edits_first(tab, server):
    first, second = tab.open(server), tab.another().open(server)
    first.front().drag(box_at(LEAPING, 0))
    second.front().expect("#objects .badge", "1")
    second.drag(box_at(STEADY, 0))
    first.front().expect("#objects .badge", "1", "2")
    first.press("z")
    first.expect("#objects .badge", "2")
    second.front().expect("#objects .badge", "2")
    second.press("z", shift=True)
    second.expect("#objects .badge", "1", "2")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_second_command_joins_the_first_and_a_closed_terminal_loses_no_rows(
    tab, serve, clip, tmp_path, capsys
):
    from keepsight.cli.app import run

    with command(clip, "--work-dir", tmp_path / "work") as (server, process):
        assert run(["ui", str(clip), "--no-browser", "--work-dir", str(tmp_path / "work")]) == 0
        assert capsys.readouterr().out.strip() == server.address
        tab.open(server).drag(box_at(STEADY, 0))
        tab.press("t")
        tab.expect_part("#progress", "Frame 3")
        tab.settle()
        shown = tab.spans(1)[1][0]
        process.send_signal(
            signal.SIGHUP if "Chrome" in tab.run("return navigator.userAgent") else signal.SIGKILL
        )
        tab.expect("#stopped p:first-of-type", "All your work is saved.")
        process.wait()
    with serve() as server:
        [_, (kept, state)] = tab.open(server).spans(1)
        assert kept >= shown > 1 and state == "untracked"
        tab.track()


def test_a_double_click_removes_one_object_and_undo_restores_its_track(tab, tracked):
    before = tracked.export("csv")
    tab.open(tracked)
    tab.actions().move_to_element(tab.find("#objects .remove")).click().pause(0.15).click().perform()
    tab.expect("#notice span", "Removed object 1.")
    tab.settle()
    assert tab.texts("#objects .badge") == ["2"]
    tab.press("z")
    tab.expect("#objects .badge", "1", "2")
    tab.settle()
    assert tab.spans(1) == LOST_MIDWAY and tracked.export("csv") == before


def test_a_label_is_kept_as_it_is_typed_and_the_keys_come_back(tab, tracked):
    tab.open(tracked).press("l", "<b>=1 tz")
    tab.open()
    tab.expect("#objects input", "<b>=1 tz", "")
    tab.press("2", "l", "van", Keys.ENTER, "k", Keys.END)
    tab.wait_for_frame(COUNT - 1)
    tab.find("#objects input").click()
    tab.actions().send_keys(Keys.END, "!").pause(0.5).move_to_element(tab.find("#stage")).send_keys(
        "d"
    ).perform()
    tab.wait_for_frame(40)
    tab.expect("#objects input", "<b>=1 tz!", "van")
    tab.press("z", "z")
    tab.expect("#objects input", "<b>=1 tz", "")


def test_another_video_of_the_same_name_starts_afresh(tab, serve, clip, tmp_path):
    video = shutil.copy(clip, tmp_path / "a.mp4")
    with serve(video) as server:
        server.edit("box", frame=0, box=box_at(LEAPING, 0))
    # As many frames, and the same first one.
    blob_video(video, LEAPING, STEADY[:50] + STEADY[:50])
    with serve(video) as server:
        tab.open(server).expect("#hint", "Drag a box around the object to follow.")
        tab.find("#file").send_keys(str(clip))
        tab.expect("#objects .badge", "1")


def test_a_video_is_chosen_or_dropped_and_a_file_that_is_none_leaves_the_work_open(tab, serve, clip):
    with serve(None) as server:
        tab.open(server, None).expect("#welcome h2", "Drop a video here")
        tab.find("#file").send_keys(str(clip))
        tab.wait_for_frame(0)
        tab.expect("#name", "a & _b_.mp4")
        tab.expect("#opening")
        tab.drag(box_at(LEAPING, 0))
        tab.run("""const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File(["Dear all"], "letter.mp4"));
            dispatchEvent(new DragEvent("drop", { dataTransfer }));""")
        tab.expect_part("#notice span", "letter.mp4 is not a video")
        tab.expect("#opening")
        tab.track()
        assert tab.spans(1) == LOST_MIDWAY
