import pytest
from blobs import blob_video

pytest.importorskip("fastapi")


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    from served import LEAPING, STEADY

    return blob_video(tmp_path_factory.mktemp("ui") / "a & <b>.mp4", LEAPING, STEADY)


@pytest.fixture(autouse=True)
def _prompt_proxy(monkeypatch):
    """Beside other tests, there is no spare processor time."""
    monkeypatch.setattr("keepsight.ui.proxy.NICENESS", 0)


@pytest.fixture
def serve(clip, tmp_path):
    """Each use is one start of the server, on the same saved work."""
    from served import serving

    return lambda video=clip, **options: serving(video, tmp_path / "work", **options)


@pytest.fixture
def server(serve):
    with serve() as server:
        yield server


@pytest.fixture(scope="session", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    pytest.importorskip("selenium")
    from tabs import start_browser

    downloads = tmp_path_factory.mktemp("downloads")
    with start_browser(request.param, downloads) as driver:
        yield driver, downloads


@pytest.fixture
def tab(browser):
    """A blank one. No script may throw in it."""
    from tabs import Tab

    driver, _ = browser
    yield (tab := Tab(*browser))
    for handle in driver.window_handles[::-1]:
        driver.switch_to.window(handle)
        errors = tab.run("return window.errors")
        driver.close() if len(driver.window_handles) > 1 else driver.get("about:blank")
        assert not errors


@pytest.fixture
def tracked(server):
    """Both squares, tracked from frame 0. The first is lost in frames 40 to 59."""
    from served import LEAPING, STEADY, box_at

    for path in (LEAPING, STEADY):
        server.edit("box", frame=0, box=box_at(path, 0))
    server.track()
    return server
