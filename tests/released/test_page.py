import hashlib
import os
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from keepsight.formats.reading import read_keyframes, read_track

pytest.importorskip("fastapi")


@pytest.fixture
def start(sample):
    """Starts the page on the saved work, which lies where that release would have put it for this path."""
    from served import serving

    video = (sample / "data/balloon/video.mp4").resolve()
    saved = Path("page", "work")
    if (saved / "work.json").exists():
        first = np.array(PIL.Image.open("page/first-frame.png"))[..., ::-1]
        digest = hashlib.sha256(os.fsencode(video) + b"24" + first.tobytes()).hexdigest()
        saved.rename(f"page/video-{digest[:12]}")
    return lambda: serving(video, sample / "page")


def test_keyframes_and_tracks_open_whole(start):
    for _ in range(2):
        with start() as server:
            source = server.desk.session.source
            assert server.desk.session.ledger.view().is_tracked
            for kind in ("csv", "keyframes"):
                Path(f"{kind}.csv").write_bytes(server.export(kind))
        assert read_track("csv.csv") == read_track("page/export.csv")
        assert read_keyframes("keyframes.csv", source) == read_keyframes("page/keyframes.csv", source)


def test_a_correction_and_another_tracker_leave_the_old_tracks_to_come_back_to(start):
    with start() as server:
        before = server.export("csv").splitlines()
        server.edit("box", id=2, frame=18, box=[41, 90, 40, 30], correction=True)
        server.track()
        assert server.export("csv").splitlines()[:2] == before[:2]
        server.edit("tracker", name="dcfnet")
        assert not server.desk.session.ledger.view().is_tracked
        server.track()
        server.edit("undo")
        server.edit("undo")
        assert server.export("csv").splitlines() == before


def test_rows_of_an_unknown_tracker_open_as_stale(start):
    for number, path in enumerate(list(Path("page").glob("*/*.rows"))):
        path.rename(path.with_stem(f"{number:020}"))
    with start() as server:
        Path("now.csv").write_bytes(server.export("csv"))
    assert [row[:7] for row in read_track("now.csv")] == [row[:7] for row in read_track("page/export.csv")]
