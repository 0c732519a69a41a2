"""What is tracked again after an edit, and what is not."""

import pytest
from served import COUNT, LEAPING, STEADY, box_at

from keepsight import Tracker


@pytest.fixture
def updates(monkeypatch):
    calls, updating = [], Tracker.updating
    monkeypatch.setattr(Tracker, "updating", lambda *arguments: calls.append(1) or updating(*arguments))
    return calls


def test_objects_that_keep_apart_are_not_tracked_again_for_each_other(server, updates):
    for path in (LEAPING, STEADY):
        server.edit("box", frame=0, box=box_at(path, 0))
        server.track()
    server.edit("absent", id=1, frame=40)
    server.track()
    server.edit("remove", id=2)
    for _ in range(2):
        server.edit("undo")
        server.track()
    assert len(updates) == 2 * (COUNT - 1)


def test_a_new_object_has_its_neighbour_tracked_again_but_no_other(tracked, updates):
    tracked.edit("box", frame=90, box=[*(at + 12 for at in STEADY[90]), 16, 16])
    tracked.track()
    assert len(updates) == 9 + (9 + COUNT - 1)
    tracked.edit("undo")
    assert tracked.desk.session.ledger.view().is_tracked
