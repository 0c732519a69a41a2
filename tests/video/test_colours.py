from fractions import Fraction

import av
import numpy as np
import pytest

from keepsight.video import open_source
from keepsight.video.writer import VideoWriter

# White, greys, skin, sky and leaves, in BGR.
PATCHES = np.array([[255] * 3, [180] * 3, [60] * 3, [120, 150, 200], [190, 130, 70], [50, 140, 70]])
# From ITU-R BT.2087, for RGB.
BT2020_FROM_BT709 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])


def stripes(values, width, height):
    return np.tile(values[np.arange(width) * len(values) // width], (height, 1, 1))


def patches_of(image):
    return image[image.shape[0] // 2, (np.arange(1, 12, 2) * image.shape[1]) // 12].astype(int)


def save(path, frame, **tags):
    with av.open(path, "w") as output:
        stream = output.add_stream(
            "ffv1", 25, width=frame.width, height=frame.height, pix_fmt=frame.format.name
        )
        for tag, value in tags.items():
            setattr(stream.codec_context, tag, value)
            setattr(frame, tag, value)
        for frame.pts in range(2):
            frame.time_base = Fraction(1, 25)
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return path


def read_and_rendered(path):
    """The patches as trackers see them, and as FFmpeg decodes the rendered file; and that file's frame."""
    source, output = open_source(path), path.with_name("out.mp4")
    with VideoWriter(output, source.width, source.height, source.fps, like=source) as writer:
        for picture in source:
            writer.write(picture.canvas, picture.time)
    with av.open(output) as container:
        frame = next(container.decode(video=0))
    return patches_of(picture.image), patches_of(frame.to_ndarray(format="bgr24")), frame


def encode_hdr(nits, transfer):
    """The signal for this light, by BT.2100."""
    if transfer == 16:
        power = (nits / 1e4) ** 0.1593017578125
        return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    scene = (nits / 1000) ** (1 / 1.2)
    bright = 0.17883277 * np.log((12 * scene - 0.28466892).clip(1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


def hdr_video(path, nits, transfer, size=(192, 32)):
    signal = np.rint(65535 * encode_hdr(nits, transfer)).astype(np.uint16)
    frame = av.VideoFrame.from_ndarray(stripes(signal, *size), "rgb48le")
    frame = frame.reformat(format="yuv420p10le", dst_colorspace=9, dst_color_range=1)
    return save(path, frame, colorspace=9, color_primaries=9, color_trc=transfer, color_range=1)


@pytest.mark.parametrize(
    ("transfer", "white", "size"),
    [(18, 203, (192, 32)), (18, 500, (191, 33)), (16, 100, (192, 32)), (16, 203, (192, 32))],
)
def test_hdr_comes_out_in_the_colours_that_it_was_made_from(tmp_path, transfer, white, size):
    nits = white * (PATCHES[:, ::-1] / 255) ** 2.4 @ BT2020_FROM_BT709.T
    seen, rendered, frame = read_and_rendered(hdr_video(tmp_path / "a.mkv", nits, transfer, size))
    for patches in (seen, rendered):
        # White leaves some room for highlights.
        assert np.abs(patches - PATCHES)[1:].max() <= 6 and patches[0].min() > 225
    assert (frame.colorspace, frame.color_primaries, frame.color_trc) == (1, 1, 1)


def test_highlights_are_squeezed_and_not_clipped(tmp_path):
    nits = np.array([0, 100, 400, 600, 1000, 4000]).repeat(3).reshape(6, 3)
    seen, _, _ = read_and_rendered(hdr_video(tmp_path / "a.mkv", nits, 16))
    assert seen[0, 1] == 0 and seen[1, 1] > 120 and (np.diff(seen[:, 1]) > 3).all()


@pytest.mark.parametrize(
    ("size", "matrix", "tag"),
    [((1280, 544), 1, 2), ((720, 1280), 1, 2), ((720, 576), 5, 2), ((1280, 720), 5, 5)],
)
@pytest.mark.parametrize(("layout", "levels"), [("yuv420p", 1), ("yuv420p", 2), ("yuv422p10le", 1)])
def test_untagged_video_is_bt709_if_it_is_hd(tmp_path, size, matrix, tag, layout, levels):
    frame = av.VideoFrame.from_ndarray(stripes(PATCHES.astype(np.uint8), *size), "bgr24")
    frame = frame.reformat(format=layout, dst_colorspace=matrix, dst_color_range=levels)
    path = save(tmp_path / "a.mkv", frame, colorspace=tag, color_range=levels)
    seen, rendered, result = read_and_rendered(path)
    assert np.abs(seen - PATCHES).max() <= 6 and np.abs(rendered - PATCHES).max() <= 6
    assert result.format.name == "yuv420p" and result.colorspace != 2


def test_saved_work_is_filed_under_ffmpegs_own_colours(tmp_path):
    frame = av.VideoFrame.from_ndarray(stripes(PATCHES.astype(np.uint8), 1280, 8), "bgr24").reformat(
        format="yuv420p"
    )
    source = open_source(save(tmp_path / "a.mkv", frame, colorspace=2))
    assert (
        source.signature() == frame.to_ndarray(format="bgr24").tobytes() != next(iter(source)).image.tobytes()
    )


def test_ten_bits_in_a_sixteen_bit_video_are_not_dark(tmp_path):
    greys = PATCHES[:, :1]
    frame = av.VideoFrame.from_ndarray(
        stripes(greys * 1023 // 255, 192, 32)[..., 0].astype(np.uint16), "gray16le"
    )
    seen, rendered, _ = read_and_rendered(save(tmp_path / "a.mkv", frame))
    assert np.abs(seen - greys).max() <= 1 and np.abs(rendered - greys).max() <= 3
