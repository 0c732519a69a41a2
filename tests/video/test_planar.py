import platform

import av
import numpy as np
import pytest
from footage import write_video

from keepsight.core.crop import crop
from keepsight.core.frames import as_frame
from keepsight.video import open_source
from keepsight.video.colours import is_full_range
from keepsight.video.planar import Buffers, PlanarFrame, planes_of
from keepsight.video.yuv import matrix_of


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
        lazy = PlanarFrame((forward, backward)[trial % 2].planes, forward._buffers)
        lazy.pixels[:] = 7
        for _ in range(2):
            window = tuple(random.uniform(-150, 1400, 2)), tuple(random.uniform(2, 400, 2)), (24, 24)
            assert np.array_equal(crop(lazy, *window), crop(whole, *window))


@pytest.mark.parametrize("colorspace", [1, 2, 4, 5, 6, 7, 9])
@pytest.mark.parametrize(
    ("layout", "color_range"), [("yuv420p", 0), ("yuv420p", 1), ("yuv420p", 2), ("yuvj420p", 0)]
)
def test_the_colours_are_ffmpegs(layout, color_range, colorspace):
    frame = av.VideoFrame.from_ndarray(np.random.default_rng(0).integers(16, 236, (96, 96), np.uint8), layout)
    frame.colorspace, frame.color_range = colorspace, color_range
    ours = (
        PlanarFrame(
            planes_of(frame), Buffers(frame.width, frame.height, matrix_of(colorspace, is_full_range(frame)))
        )
        .whole()
        .pixels
    )
    # FFmpeg rounds otherwise on other processors, and in its table for the FCC's matrix.
    exact = platform.machine() in ("x86_64", "AMD64") and colorspace != 4
    assert np.abs(ours - frame.to_ndarray(format="bgr24").astype(int)).max() <= (0 if exact else 3)


def test_a_picture_that_was_handed_out_is_never_drawn_over(tmp_path):
    images = [np.full((720, 1280, 3), 20 * index, np.uint8) for index in range(8)]
    kept = []
    for picture in open_source(write_video(tmp_path / "a.mp4", images)):
        picture.frame.prepare(0, 0, 1280, 720)
        if picture.index % 2:
            kept.append(picture.image)
    assert [image.mean() for image in kept] == pytest.approx([20, 60, 100, 140], abs=5)
