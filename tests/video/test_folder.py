import numpy as np
import PIL.Image
import pytest
from footage import number_of, numbered

from keepsight.core.errors import EndedEarlyError, KeepsightError
from keepsight.video import open_source


def test_natural_order_without_strays(tmp_path):
    folder = tmp_path / "картинки é"
    folder.mkdir()
    for index in range(1, 101):
        PIL.Image.fromarray(numbered(index)).save(folder / f"{index}.{'JPG' if index % 3 else 'jpg'}")
    for stray in (".DS_Store", "._1.jpg", "Thumbs.db", "notes.txt"):
        (folder / stray).write_bytes(b"stray")
    source = open_source(folder, fps=10)
    assert [(number_of(one.image), one.time) for one in source] == [(i + 1, i / 10) for i in range(100)]
    assert [one.index for one in source.frames_backward(1, 4)] == [3, 2, 1]


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, 1), (8, 3)])
def test_exif_orientation_and_channel_order(tmp_path, orientation, turns):
    upright = numbered(5) * np.array([0, 1, 1], np.uint8)
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    PIL.Image.fromarray(np.rot90(upright[..., ::-1], turns)).save(tmp_path / "1.jpg", exif=exif, quality=95)
    assert np.abs(next(iter(open_source(tmp_path))).image.astype(int) - upright).mean() < 3


def test_sixteen_bits_are_scaled_not_clipped(tmp_path):
    PIL.Image.fromarray(numbered(5)[..., 0].astype(np.uint16) * 257).save(tmp_path / "1.png")
    assert np.array_equal(next(iter(open_source(tmp_path))).image, numbered(5))


def test_a_bad_image_ends_the_run_by_name(tmp_path):
    PIL.Image.new("RGB", (40, 30)).save(tmp_path / "1.png")
    PIL.Image.new("RGB", (41, 30)).save(tmp_path / "2.png")
    with pytest.raises(EndedEarlyError, match=r"frame 1.*2\.png is 41x30"):
        list(open_source(tmp_path))
    (tmp_path / "2.png").write_bytes(b"")
    with pytest.raises(EndedEarlyError, match=r"frame 1.*2\.png"):
        list(open_source(tmp_path))


def test_a_sequence_folder_points_to_its_images(tmp_path):
    (tmp_path / "img").mkdir()
    with pytest.raises(KeepsightError, match=r"no images\. Did you mean .*img"):
        open_source(tmp_path)
