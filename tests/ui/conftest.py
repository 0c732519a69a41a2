import threading
from contextlib import closing, contextmanager

import pytest

import keepsight
from keepsight.demo import Scene
from keepsight.video import open_source

pytest.importorskip("fastapi")


@pytest.fixture(scope="session")
def scene():
    return Scene(320, 180, 90)


@pytest.fixture(scope="session")
def clip(scene, tmp_path_factory):
    path = tmp_path_factory.mktemp("ui") / "a & <b>.mp4"
    scene.save(path)
    return path


@pytest.fixture
def serve(clip, tmp_path):
    """Each use is one start of the server, on the same saved work."""
    from keepsight.ui.server import Server
    from keepsight.ui.session import Session

    @contextmanager
    def serving(video=clip):
        with closing(Session(open_source(video), keepsight.create(), 1, tmp_path / "work")) as session:
            server = Server(session)
            thread = threading.Thread(target=server.serve)
            thread.start()
            try:
                yield server.address
            finally:
                server.stop()
                thread.join()

    return serving
