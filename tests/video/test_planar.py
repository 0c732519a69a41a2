import numpy as np
import pytest
from footage import write_video

from keepsight.crop import crop
from keepsight.frames import as_frame
from keepsight.video import open_source
from keepsight.video.planar import PlanarFrame


@pytest.mark.parametrize(
    ("size", "options"),
    [((720, 1280), {}), ((642, 998), {"pix_fmt": "yuvj420p"}), ((720, 1280), {"rotation": 90})],
)
def test_a_crop_is_the_same_whether_or_not_the_frame_was_converted_whole(tmp_path, size, options):
    random = np.random.default_rng(0)
    noise = random.integers(0, 256, (*size, 3), np.uint8)
    source = open_source(write_video(tmp_path / "a.mp4", [noise], **options))
    whole = as_frame(next(iter(source)).image)
    forward, backward = next(iter(source)).frame, next(source.frames_backward(0, 1)).frame
    assert isinstance(forward, PlanarFrame) and isinstance(backward, PlanarFrame)
    for trial in range(60):
        forward._convert.usual_share = float(trial % 10 == 0)
        lazy = PlanarFrame((forward, backward)[trial % 2].planes, forward._convert)
        if trial % 10:
            lazy.pixels[:] = 7
        for _ in range(2):
            window = tuple(random.uniform(-150, 1400, 2)), tuple(random.uniform(2, 400, 2)), (24, 24)
            assert np.array_equal(crop(lazy, *window), crop(whole, *window))
