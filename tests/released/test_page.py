import hashlib
import json
import os
from contextlib import closing

import numpy as np
import PIL.Image
import pytest

import keepsight
from keepsight.formats.reading import read_track
from keepsight.video import open_source

pytest.importorskip("fastapi")


@pytest.fixture
def start(sample):
    """Starts the page on the saved work, which lies where that release would have put it for this path."""
    from keepsight.ui.session import Session

    video = (sample / "data/balloon/video.mp4").resolve()
    first = np.array(PIL.Image.open("page/first-frame.png"))[..., ::-1]
    digest = hashlib.sha256(os.fsencode(video) + b"24" + first.tobytes()).hexdigest()
    (sample / "page/work").copy(sample / f"page/video-{digest[:12]}")
    return lambda spec: closing(Session(open_source(video), keepsight.create(spec), 1, sample / "page", spec))


def test_keyframes_and_tracks_open_whole(sample, start):
    with start("default") as session:
        work = json.loads(json.dumps(session.state()["work"]))
        session.export(sample / "now.csv", "csv", partial=False)
    assert json.loads((sample / "page" / "work" / "work.json").read_bytes()).items() <= work.items()
    assert read_track("now.csv") == read_track("page/export.csv")


def test_another_tracker_keeps_the_keyframes_and_tracks_anew(start):
    with start("dcfnet") as session:
        assert [stretch["rows"] for stretch in session.state()["stretches"]] == [0] * 4
