import av
import numpy as np
import pytest
from footage import numbered_video, spot_box, write_video

from keepsight.formats.rows import Row
from keepsight.rendering.render import render
from keepsight.video import open_source


def crop(video, boxes, **options):
    rows = [Row(frame, np.nan, 1, *box, 1.0, False) for frame, box in enumerate(boxes)]
    render(open_source(video), rows, video.with_name("out.mp4"), "crop", **options)
    return [picture.image for picture in open_source(video.with_name("out.mp4"))]


def white(image):
    """The centre, width and height of the square."""
    ys, xs = np.nonzero(image[..., 1] > 210)
    return xs.mean(), np.ptp(xs) + 1, np.ptp(ys) + 1


@pytest.mark.parametrize(
    ("options", "shape", "side"),
    [
        ({"aspect": 9 / 16}, (96, 54), 20),
        ({"size": (108, 192)}, (192, 108), 40),
        ({"size": (108, 192), "margin": 0.25}, (192, 108), 72),
        ({"aspect": 2.5}, (64, 160), 20),
    ],
)
def test_another_shape_keeps_the_object_whole_and_unsquashed(tmp_path, options, shape, side):
    images = crop(numbered_video(tmp_path / "a.mp4", 60), map(spot_box, range(60)), **options)
    assert images[0].shape[:2] == shape
    np.testing.assert_allclose([white(image)[1:] for image in images], side, atol=3)


def test_wide_pixels_become_square(tmp_path):
    video = numbered_video(tmp_path / "a.mp4", 5, options={"x264-params": "sar=2/1"})
    images = crop(video, map(spot_box, range(5)), aspect=1)
    assert images[0].shape[:2] == (96, 96) and white(images[2])[1:] == pytest.approx((40, 20), abs=2)
    with av.open(tmp_path / "out.mp4") as container:
        assert container.streams.video[0].sample_aspect_ratio == 1


def test_smoothing_goes_by_the_frames_times(tmp_path):
    # Steady in time, but jerky by frame number: the frames come in bursts.
    times = np.cumsum([0, *([0.01] * 20 + [0.1] * 8) * 4])
    images, boxes = [], [(round(60 + 100 * time), 80, 40, 40) for time in times]
    for x, y, w, h in boxes:
        images.append(np.zeros((200, 640, 3), np.uint8))
        images[-1][y : y + h, x : x + w] = 255
    images = crop(write_video(tmp_path / "a.mp4", images, times=times), boxes, aspect=0.5)
    centres = np.array([white(image)[0] for image in images])[(times > 0.8) & (times < 3.2)]
    assert np.abs(centres - 49.5).max() < 1.5
