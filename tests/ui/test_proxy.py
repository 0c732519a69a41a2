import tempfile
from contextlib import closing

import numpy as np
import pytest
from footage import UNEVEN, number_of, numbered, numbered_video, write_video
from served import until

from keepsight.ui import proxy
from keepsight.ui.background import Foreground
from keepsight.video import open_source


def test_a_proxy_has_every_frame_under_its_number_and_leaves_no_files(tmp_path, monkeypatch):
    video = numbered_video(tmp_path / "a.mp4", count := 2 * proxy.PART + 5, times=UNEVEN)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with closing(proxy.Proxy(video, None, Foreground())) as copy:
        assert copy.get(0) is None
        copy.start()
        until(lambda: copy.get(count - 1) is not None)
        assert [number_of(copy.get(index).to_bgr()) for index in range(count)] == list(range(count))
        assert copy.get(count) is None
    assert list(tmp_path.iterdir()) == [video]


@pytest.mark.parametrize("height", [96, 600], ids=["BT.601", "BT.709"])
def test_a_proxy_is_small_and_upright_in_the_videos_colours(tmp_path, height):
    image = np.full((height, 1100, 3), (40, 200, 30), np.uint8)
    source = open_source(write_video(tmp_path / "a.mp4", [image], rotation=90))
    proxy.write_parts(source, tmp_path)
    small = proxy.read_frame(tmp_path, 0).to_bgr()
    assert small.shape == (550, height // 2, 3)
    assert small[9, 9] == pytest.approx(next(iter(source)).canvas.to_bgr()[9, 9].astype(int), abs=4)


def test_a_proxy_does_not_fill_the_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(proxy, "LEAST_FREE_BYTES", 2**62)
    proxy.write_parts(open_source(write_video(tmp_path / "a.mp4", [numbered(0)])), tmp_path)
    assert proxy.read_frame(tmp_path, 0) is None
