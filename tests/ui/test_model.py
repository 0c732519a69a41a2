"""Random edits, runs, stops, undos and restarts from two tabs, against a plain model of the work."""

import csv
import io
import random
import shutil
import time
from contextlib import suppress

import numpy as np
import pytest
from blobs import SIDE, blob_video
from pydantic import TypeAdapter
from served import cheap_tracker

import keepsight
from keepsight.pipeline import save
from keepsight.ui import edits
from keepsight.ui.session import Session
from keepsight.ui.view import STALE, State
from keepsight.ui.wishes import Wish
from keepsight.ui.worker import Setup
from keepsight.video import open_source

COUNT = 40
# Two squares that cross, one that vanishes beside them and leaps, and one that keeps away.
PATHS = [
    [(20 + 5 * frame, 40) for frame in range(COUNT)],
    [(220 - 5 * frame, 58) for frame in range(COUNT)],
    [
        None if 12 <= frame < 16 else (90 + 120 * (frame >= 26), 110 - 2 * (frame % 26))
        for frame in range(COUNT)
    ],
    [(30 + frame, 170) for frame in range(COUNT)],
]
REQUEST = TypeAdapter(edits.Request)


@pytest.fixture(scope="module")
def crossing(tmp_path_factory):
    return blob_video(tmp_path_factory.mktemp("model") / "a.mp4", *PATHS)


def opened(video, root):
    # With no time to spare, the worker reports after each frame, so edits and stops land anywhere in a run.
    return Session(open_source(video), root, Setup(cheap_tracker, apart=False, seconds=0))


def cells_of(session):
    state = session.state("any")
    cells = {name: True for name in ("backward", "independent") if state["settings"][name]}
    for one in state["objects"]:
        cells |= {(one["id"], frame): key["box"] or "absent" for frame, key in one["keys"].items()}
        cells |= {(one["id"], "label"): one["label"]} if one["label"] else {}
    return cells


def visible(cells):
    boxed = {name[0] for name, value in cells.items() if isinstance(value, list)}
    return {name: value for name, value in cells.items() if value and (name[0] in boxed or value is True)}


def random_edit(chance, cells):
    """A request, and a function from its object's id to the cells that it should set."""
    ids = sorted({name[0] for name in visible(cells) if isinstance(name, tuple)})
    kind = chance.choices(
        ["new", "box", "absent", "clear", "label", "remove", "switch"], [3, 6, 2, 2, 1, 1, 1]
    )[0]
    frame, id = chance.randrange(COUNT), chance.choice(ids) if ids else None
    own = [name for name in cells if name[0] == id and cells[name]]
    if kind in ("new", "box") or not ids:
        box = [*chance.choice([path[frame] for path in PATHS if path[frame]]), SIDE, SIDE]
        request = {"id": None if kind == "new" else id, "box": box, "correction": chance.random() < 0.7}
        return {"kind": "box", "frame": frame, **request}, lambda id: {(id, frame): box}
    if kind == "absent":
        return {"kind": kind, "id": id, "frame": frame}, lambda id: {(id, frame): "absent"}
    if kind == "label":
        text = f"é{chance.random()}"
        return {"kind": kind, "id": id, "text": text}, lambda id: {(id, "label"): text}
    if kind == "switch":
        name = chance.choice(["backward", "backward", "independent"])
        return {"kind": name, "on": not cells.get(name)}, lambda _: {name: not cells.get(name)}
    if kind == "remove":
        return {"kind": kind, "id": id}, lambda id: dict.fromkeys(own)
    frame = chance.choice([name[1] for name in own if name[1] != "label"])
    last = [name[1] for name in own if isinstance(cells[name], list)] == [frame]
    return {"kind": kind, "id": id, "frame": frame}, lambda id: dict.fromkeys(own if last else [(id, frame)])


def exported(session, kind):
    session.exports.start(Wish(kind=kind), "file")
    session.exports.wait()
    return session.exports.file(session.exports.state()["number"])


def check_export_is_what_is_shown(session):
    view = session.ledger.view()
    shown = np.frombuffer(view.block(slice(None))).reshape(-1, COUNT, 7)
    expected = [
        (frame, id, *(f"{value:.3f}" for value in row[:4]), state >= State.LOST, state == State.ABSENT)
        for frame in range(COUNT)
        for id, row in zip(view.tracks, shown[:, frame], strict=True)
        if (state := row[5] % STALE) > State.UNTRACKED
    ]
    records = csv.DictReader(io.StringIO(exported(session, "csv").read_text("utf-8")))
    assert expected == [
        (
            int(r["frame"]),
            int(r["id"]),
            *(r[name] for name in "xywh"),
            r["lost"] == "1",
            r.get("absent") == "1",
        )
        for r in records
    ]


def check_the_command_agrees(session, video, path):
    session.runner.start()
    session.runner.wait()
    view, settings = session.ledger.view(), session.state("any")["settings"]
    assert view.is_tracked and not session.runner.error
    assert all(((states < STALE) & (states != State.UNTRACKED)).all() for states in view.states.values())
    options = settings | {"tracker": cheap_tracker("default"), "threads": 1}
    save(keepsight.track(video, keyframes=exported(session, "keyframes"), **options), path)
    assert exported(session, "csv").read_text("utf-8") == path.read_text("utf-8")


@pytest.mark.parametrize("seed", range(6))
def test_no_edit_is_lost_and_the_export_is_what_is_shown(crossing, tmp_path, seed):
    chance, root = random.Random(seed), tmp_path / "0"
    session, cells = opened(crossing, root), {}
    actions = {"edit": 10, "undo": 2, "redo": 1, "run": 4, "stop": 1, "restart": 1, "kill": 1, "check": 2}
    try:
        for turn in range(1, 50):
            [action], tab = chance.choices(list(actions), actions.values()), chance.choice("ab")
            if action == "edit":
                request, changes = random_edit(chance, cells)
                # Marking an object's only box absent is refused.
                with suppress(keepsight.KeepsightError):
                    cells |= changes(session.edit(tab, REQUEST.validate_python(request)).id)
            elif action in ("undo", "redo"):
                if step := session.edit(tab, edits.Travel(kind=action)):
                    cells |= model_of(step, action == "undo", cells)
            elif action == "run":
                session.runner.start()
                frames, deadline = session.ledger.version + chance.randrange(40), time.monotonic() + 60
                while (
                    session.runner.status and session.ledger.version < frames and time.monotonic() < deadline
                ):
                    session.runner.wait(0.002)
            elif action == "stop":
                session.runner.stop()
            elif action in ("restart", "kill"):
                session.runner.stop()
                session.runner.wait()
                lanes = session.ledger.view().lanes()
                # A copy of the open files is what a killed process leaves.
                root = shutil.copytree(root, tmp_path / str(turn)) if action == "kill" else root
                session.close()
                session = opened(crossing, root)
                assert action == "kill" or session.ledger.view().lanes() == lanes
            elif cells_of(session).keys() - {"backward", "independent"}:
                session.runner.stop()
                session.runner.wait()
                check_export_is_what_is_shown(session)
                check_the_command_agrees(session, crossing, tmp_path / "command.csv")
            assert cells_of(session) == visible(cells)
            assert not session.runner.error
    finally:
        session.close()


def model_of(step, undo, cells):
    """The cells that an undo or a redo may set: the step's own, unless someone has set them since."""

    def plain(value):
        return (value["box"] or "absent") if isinstance(value, dict) else value

    changes = {}
    for cell, values in step.changes.items():
        kind, *place = cell.split("/")
        name = (int(place[0]), int(place[1]) if kind == "key" else kind) if place else kind
        old, new = map(plain, values[::-1] if undo else values)
        if (cells.get(name) or None) == old:
            changes[name] = new
    return changes
