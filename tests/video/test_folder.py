from pathlib import Path

import av
import numpy as np
import PIL.Image
import pytest
from footage import number_of, numbered

from keepsight.core.errors import EndedEarlyError, KeepsightError
from keepsight.video import open_source
from keepsight.video.ordering import in_order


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


@pytest.mark.parametrize(
    "stems",
    [
        [f"t_{n / 20:g}" for n in range(250)],
        [f"t_{n / 4}s" for n in range(-9, 50)],
        [f"t_{n / 20:g}".replace(".", ",") for n in range(50)],
        [f"{n / 100_000}" for n in range(30)],
        [f"{n / 8:.3f}" for n in range(100)],
        [f"take{take}.{n}" for take in (1, 2) for n in range(1, 120)],
        [f"2026.{month}.{day}" for month in (9, 11) for day in (3, 12)],
        [f"clip -{n}" for n in range(12)],
        [f"cam-1-{n}" for n in range(12)],
    ],
    ids=lambda stems: stems[1],
)
def test_names_go_in_the_order_of_their_numbers(stems):
    shuffled = np.random.default_rng(0).permutation(stems)
    assert [path.stem for path in in_order(Path(f"{stem}.jpg") for stem in shuffled)] == stems


def save_deep(path, rgb, layout):
    """Pillow cannot write 16-bit colour."""
    codec = av.CodecContext.create({".tif": "tiff"}.get(path.suffix, path.suffix[1:]), "w")
    codec.height, codec.width, codec.pix_fmt = *rgb.shape[:2], layout
    frame = av.VideoFrame(codec.width, codec.height, layout)
    channels = {"gr": rgb[..., :1], "ya": rgb[..., :2], "rg": rgb}[layout[:2]]
    frame.planes[0].update(channels.astype(">u2" if layout.endswith("be") else "<u2").tobytes())
    path.write_bytes(bytes(codec.encode(frame)[0]))


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize(
    ("suffix", "layout"),
    [
        ("png", "gray16be"),
        ("png", "ya16be"),
        ("png", "rgb48be"),
        ("tif", "gray16le"),
        ("tif", "rgb48le"),
        ("pgm", "gray16be"),
        ("ppm", "rgb48be"),
    ],
)
def test_deep_images_share_one_mapping(tmp_path, suffix, layout, bits):
    # The first is dark, and must stay so.
    images = [numbered(0) // 8, numbered(1), numbered(2) // 2]
    if "rgb" in layout:
        images = [image // np.array([3, 2, 1], np.uint8) for image in images]
    for index, image in enumerate(images):
        deep = np.rint(image[..., ::-1] / 255 * (2**bits - 1)).astype(np.uint16)
        deep[-1, -1] = 65535  # A hot pixel.
        save_deep(tmp_path / f"{index}.{suffix}", deep, layout)
    for picture, image in zip(open_source(tmp_path), images, strict=True):
        assert np.abs(picture.image - image.astype(int))[:-1].max() <= 1


@pytest.mark.parametrize(
    ("offset", "gain", "dtype"), [(7000, 2, np.uint16), (0, 1 / 255, np.float32), (-900, 9, np.int32)]
)
def test_thermal_float_and_signed_pixels_keep_their_contrast(tmp_path, offset, gain, dtype):
    PIL.Image.fromarray((numbered(5)[..., 0] * float(gain) + offset).astype(dtype)).save(tmp_path / "1.tif")
    assert np.array_equal(next(iter(open_source(tmp_path))).image, numbered(5))


def test_saved_work_is_filed_under_the_high_bytes_of_deep_pixels(tmp_path):
    deep = np.arange(65536, dtype=np.uint16).reshape(256, 256)
    PIL.Image.fromarray(deep).save(tmp_path / "1.png")
    assert open_source(tmp_path, 30).signature() == (deep >> 8).astype(np.uint8).repeat(3).tobytes()


def save_stack(path, images, **options):
    first, *rest = map(PIL.Image.fromarray, images)
    first.save(path, save_all=True, append_images=rest, **options)
    return path


@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
@pytest.mark.parametrize("deep", [False, True])
def test_each_page_of_a_tiff_is_a_frame(tmp_path, compression, deep):
    images = [numbered(n)[..., 0].astype(np.uint16) * 4 if deep else numbered(n) for n in range(12)]
    stack = open_source(save_stack(tmp_path / "1.TIF", images[:7], compression=compression), fps=10)
    assert [(number_of(one.image), one.time) for one in stack] == [(n, n / 10) for n in range(7)]
    assert [number_of(one.image) for one in stack.frames_backward(2, 5)] == [4, 3, 2]
    save_stack(tmp_path / "2.tiff", images[7:], compression=compression)
    assert [number_of(one.image) for one in open_source(tmp_path)] == list(range(12))


def test_a_tiffs_thumbnail_is_no_frame(tmp_path):
    thumbnail = PIL.Image.new("RGB", (8, 8))
    thumbnail.encoderinfo = {"tiffinfo": {254: 1}}
    PIL.Image.fromarray(numbered(3)).save(tmp_path / "1.tif", save_all=True, append_images=[thumbnail])
    assert [number_of(one.image) for one in open_source(tmp_path / "1.tif")] == [3]


@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
def test_a_cut_tiff_gives_its_whole_pages_and_then_says_so(tmp_path, compression):
    path = save_stack(tmp_path / "a.tif", map(numbered, range(10)), compression=compression)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 55 // 100])
    numbers = []
    with pytest.raises(EndedEarlyError, match="Stopped at frame 5"):
        numbers.extend(number_of(one.image) for one in open_source(path))
    assert numbers == list(range(5))
