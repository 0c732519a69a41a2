import numpy as np
import PIL.Image
import pytest
from footage import numbered, write_video

from keepsight.video import open_source
from keepsight.video.canvas import Canvas
from keepsight.video.colours import BT601, BT709, Colours
from keepsight.video.resampling import resample


def noise(height, width, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


@pytest.mark.parametrize("seed", range(20))
def test_resampling_a_view_matches_pillow(seed):
    random = np.random.default_rng(seed)
    source = random.integers(64, 192, (200, 260), np.uint8)[7:, 3:250]
    whole = np.zeros((300, 300), np.uint8)
    height, width = random.integers(8, 290, 2)
    target = whole[5 : 5 + height, 3 : 3 + width]
    window = (*random.uniform(40, 70, 2), *random.uniform(80, 150, 2))
    resample(source, target, window)
    steps = np.subtract(window[2:], window[:2]) / (width, height)
    # Pillow widens its kernel even for a slight shrinking.
    tolerance = 20 if ((steps > 1) & (steps <= 1.2)).any() else 2
    expected = PIL.Image.fromarray(source).resize((width, height), PIL.Image.Resampling.BICUBIC, window)
    assert np.abs(target - np.array(expected, int)).max() <= tolerance
    assert np.count_nonzero(whole) == target.size


@pytest.mark.parametrize("source", [(1, 1), (2, 3), (5, 5), (90, 1), (300, 400)])
@pytest.mark.parametrize("target", [(1, 1), (3, 2), (70, 90)])
@pytest.mark.parametrize("window", [None, (-9, -9, 500, 500)])
def test_a_flat_plane_stays_flat_up_to_and_past_its_border(source, target, window):
    result = np.zeros(target, np.uint8)
    resample(np.full(source, 77, np.uint8), result, window)
    assert (result == 77).all()


@pytest.mark.parametrize("matrix", [BT601, BT709])
def test_a_fill_and_an_edit_give_the_colour_and_touch_nothing_else(matrix):
    filled, edited, before = (Canvas.from_bgr(noise(41, 61), Colours(matrix)) for _ in range(3))
    filled.fill(11.5, -30, 20.2, 9, (20, 200, 120))
    with edited.edit(5, -30, 100, 100) as (image, x, y):
        image[: 10 - y, 10 - x : 22 - x] = 20, 200, 120
    assert np.abs(filled.to_bgr()[:10, 10:22] - np.array([20, 200, 120])).max() <= 4
    for one, other in zip(filled.planes, edited.planes, strict=True):
        assert np.array_equal(one, other)
    changed = filled.planes[0] != before.planes[0]
    assert changed[:10, 10:22].any() and changed.sum() == changed[:10, 10:22].sum()


@pytest.mark.parametrize("window", [(-9, -9, -1, -1), (70, 5, 90, 9), (5, 41, 9, 50), (9, 9, 9, 9)])
def test_a_window_outside_the_picture_is_empty(window):
    canvas = Canvas.from_bgr(noise(41, 61))
    with canvas.edit(*window) as (image, _, _):
        assert image.size == 0 and [plane.size for plane in canvas.window(*window)] == [0, 0, 0]


def test_a_resized_window_moves_by_fractions_of_a_pixel():
    canvas = Canvas.from_bgr(numbered(40))
    for shift in (0, 0.25, 0.5, 0.75):
        bright = canvas.resized((30 + shift, 30, 90 + shift, 70), (121, 80)).to_bgr()[40, :, 1].astype(int)
        bright -= bright[0]
        centre = np.average(np.arange(121) + 0.5, weights=bright) * 60 / 121
        assert centre == pytest.approx(30 - shift, abs=0.05)


@pytest.mark.parametrize(
    "options",
    [
        *({"pix_fmt": layout} for layout in ("yuv420p", "yuvj420p", "yuv422p10le", "gray")),
        *({"rotation": degrees, "mirror": mirror} for degrees in (90, 180) for mirror in (False, True)),
        *({"codec": "png", "pix_fmt": layout} for layout in ("rgba", "gray")),
    ],
)
def test_the_canvas_shows_the_image_and_painting_it_spoils_no_later_frame(tmp_path, options):
    images = [numbered(index) // np.array([3, 1, 2], np.uint8) for index in range(6)]
    source = open_source(write_video(tmp_path / "a.mov", images, **options))
    for picture, image in zip(source, [picture.image for picture in source], strict=True):
        assert np.abs(picture.canvas.to_bgr() - image.astype(int)).mean() < 3
        picture.canvas.fill(0, 0, 999, 999, (0, 0, 255))
