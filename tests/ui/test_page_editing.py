"""In a browser: drawing, stepping and zooming do what was asked, and nothing else."""

import threading
import time

import pytest
from served import LEAPING, STEADY, box_at, cheap_tracker, until

from keepsight import KeepsightError
from keepsight.ui.edits import Click
from keepsight.ui.previews import Previews
from keepsight.ui.view import View

Keys = pytest.importorskip("selenium.webdriver").Keys


def near(box):
    return pytest.approx(box, abs=1)


def test_a_box_drawn_after_typing_a_frame_number_goes_on_that_frame(tab, server, monkeypatch):
    get = Previews.get
    tab.open(server).find("#frame").click()
    monkeypatch.setattr(Previews, "get", lambda *arguments: time.sleep(0.3) or get(*arguments))
    tab.press("70")
    tab.drag(box_at(STEADY, 70))
    tab.wait_for_frame(70)
    assert server.keyframes() == {1: {70: near(box_at(STEADY, 70))}}


def test_a_box_is_the_chosen_objects_wherever_it_lies_and_a_new_one_may_lie_over_it(tab, server):
    tab.open(server).drag((20, 20, 30, 30))
    tab.drag((200, 100, 40, 40))
    assert server.keyframes() == {1: {0: near((200, 100, 40, 40))}}
    tab.press("n")
    tab.drag((210, 110, 40, 40))
    assert server.keyframes() == {1: {0: near((200, 100, 40, 40))}, 2: {0: near((210, 110, 40, 40))}}

    # Without N, it is offered.
    tab.drag((180, 80, 60, 60))
    tab.find("#offer").click()
    tab.expect("#objects .chosen .badge", "3")
    assert [keys[0][0] for keys in server.keyframes().values()] == near([200, 210, 180])
    tab.drag((190, 90, -20, -10))
    tab.drag((220, 130, 20, 0))
    assert server.keyframes()[3] == {0: near((160, 70, 80, 60))}


def test_a_drag_where_a_lost_box_lies_makes_no_keyframe_until_that_is_confirmed(tab, tracked):
    tab.open(tracked).go_to(45)
    before, (x, y, *_) = tracked.keyframes(), tab.box(1)
    tab.drag((x + 8, y + 8, 6, 60))
    tab.expect_part("#hint", "Keep this box for object 1?")
    tab.press(Keys.ESCAPE)
    assert tracked.keyframes() == before
    tab.drag((x + 8, y + 8, 6, 60))
    tab.find("#keep").click()
    tab.expect_part("#here", "Your correction")
    assert tracked.keyframes()[1][45] == near(box_at(LEAPING, 45))


def test_the_next_doubt_visits_losses_finds_and_stale_stretches(tab, tracked):
    tracked.edit("box", id=2, frame=80, box=box_at(STEADY, 80), correction=True)
    tab.open(tracked).expect("#look span", "3 to check")
    for frame, words in [(40, "Lost"), (60, "Tracked"), (76, "object 2"), (40, "object 1")]:
        tab.press("d")
        tab.wait_for_frame(frame)
        tab.expect_part("#here", words)
    tab.press("d", shift=True)
    tab.wait_for_frame(76)


def test_the_view_follows_the_chosen_object_while_zoomed_in(tab, tracked):
    tab.open(tracked).press("2", "++++")
    tab.go_to(70)
    tab.press(" ")
    tab.wait_for_frame(99)
    (x, y, w, h), stage = tab.on_screen(box_at(STEADY, 99)), tab.find("#stage").rect
    assert w > 100 and 0 < x - stage["x"] < stage["width"] - w and 0 < y - stage["y"] < stage["height"] - h
    assert min(tab.colour_at(*(at + 8 for at in STEADY[99]))) > 230


def test_a_whole_job_by_keyboard_alone(tab, server):
    tab.open(server).press("b", Keys.LEFT, Keys.UP)
    tab.expect_part("#hint", "Keep this box for the object to follow?")
    x, y, w, h = tab.module("model", "m.model.draft.box")
    tab.press(Keys.RIGHT, shift=True)
    tab.press(Keys.ENTER)
    tab.expect("#objects .badge", "1")
    tab.settle()
    [[*_, wider, _]] = server.keyframes()[1].values()
    assert server.keyframes()[1][0] == near((x, y, wider, h)) and wider > w + 1
    tab.track()
    tab.go_to(30)
    tab.press("a")
    tab.expect_part("#here", "Marked absent")
    tab.settle()
    assert tab.spans(1)[-1] == (30, "absent") and tab.texts("#track span") == ["All tracked"]
    tab.press("?")
    tab.expect_part("#keys", "Mark it absent")
    tab.press(Keys.ESCAPE)
    tab.expect("#keys")
    tab.press("e", Keys.DOWN)
    tab.expect_part("#preview pre", '{"frame": 0')
    tab.press(Keys.ENTER)
    tab.expect("#download", "a & <b>.jsonl")


def test_clicks_pick_and_refine_an_object_and_masks_show_on_the_picture(tab, server):
    tab.open(server).run("tracker.value = 'accurate,masks=true'; tracker.onchange()")
    tab.expect("#hint", "Click on the object to follow.")
    x, y = STEADY[0]
    tab.drag((x + 3, y + 3, 0, 0))
    tab.expect("#objects .badge", "1")
    assert server.keyframes() == {1: {0: box_at(STEADY, 0)}}
    tab.drag((x + 8, y + 8, 0, 0), button=2)
    tab.track()
    tinted = pytest.approx([181, 246, 224], abs=12)
    assert tab.colour_at(x + 12, y + 4) == tinted and min(tab.colour_at(x + 13, y + 13)) > 235
    tab.go_to(20)
    assert tab.colour_at(*(at + 12 for at in STEADY[20])) == tinted
    assert b"points,avoid\n0,,,,,1,,(4" in tab.export("keyframes")


def test_a_clicks_mask_does_not_wait_for_the_tracks(tab, server, monkeypatch):
    tab.open(server).press("c")
    tab.expect("#hint", "Click on the object to follow.")
    release, lanes, (x, y) = threading.Event(), View.lanes, STEADY[0]
    monkeypatch.setattr(View, "lanes", lambda view: release.wait(180) and lanes(view))
    tab.module("actions", "m.placeClick(arguments[0], false)", [x + 3, y + 3])
    assert tab.module("model", "m.model.masks.get(1).bounds") == box_at(STEADY, 0)
    release.set()


def test_a_sketch_shows_until_a_first_clicks_mask_comes(tab, server, monkeypatch):
    tab.open(server).press("c")
    tab.expect("#hint", "Click on the object to follow.")
    release, edit, (x, y) = threading.Event(), Click.edit, STEADY[0]
    monkeypatch.setattr(Click, "edit", lambda *given: release.wait(180) and edit(*given))
    tab.module("actions", "void m.placeClick(arguments[0], false)", [x + 3, y + 3])
    until(lambda: tab.module("model", "m.model.draft?.sketch?.bounds"), box_at(STEADY, 0))
    release.set()
    until(lambda: tab.module("model", "[m.model.draft, m.model.masks.size]"), [None, 1])


def test_a_click_waits_for_the_model_on_its_own_frame_and_holds_up_no_other_edit(tab, serve):
    release = threading.Event()

    def downloading(spec):
        return ("masks" not in spec or release.wait(90)) and cheap_tracker(spec)

    with serve(make=downloading) as server:
        tab.open(server).press("c")
        tab.expect_part("#hint.busy", "Loading the model")
        tab.module("actions", "void m.placeClick(arguments[0], false)", [at + 3 for at in STEADY[0]])
        tab.go_to(30)
        tab.find("#backward").click()
        until(lambda: server.state()["settings"]["backward"])
        assert not server.keyframes()
        release.set()
        until(server.keyframes, {1: {0: box_at(STEADY, 0)}})


def test_a_model_that_cannot_be_loaded_is_reported_and_tracking_can_be_tried_again(tab, serve):
    online = threading.Event()

    def make(spec):
        if not online.is_set():
            raise KeepsightError("There is no network.")
        return cheap_tracker(spec)

    with serve(make=make) as server:
        tab.open(server).press("c")
        tab.expect("#notice.problem span", "There is no network.")
        tab.drag(box_at(STEADY, 0))
        tab.press("t")
        tab.expect("#failure p", "There is no network.")
        online.set()
        tab.track()
        tab.expect("#failure")
