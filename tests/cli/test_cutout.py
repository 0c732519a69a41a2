import av
import numpy as np
import pytest
from footage import numbered_video
from PIL import Image

from keepsight.cli.app import run
from keepsight.video import open_source

COUNT = 6


@pytest.fixture
def clip(tmp_path):
    """Renders with masks of a block that moves, and gives the exit status."""
    source = numbered_video(tmp_path / "a.mp4", COUNT, audio="aac")
    (tmp_path / "masks").mkdir()
    shape = next(iter(open_source(source))).image.shape[:2]
    masks = np.zeros((COUNT, *shape), bool)
    for frame, mask in enumerate(masks):
        mask[11:40, 9 + frame : 40 + frame] = True
        Image.fromarray(mask).save(tmp_path / "masks" / f"{frame:05d}.png")
    lines = (f"{frame},{9 + frame},11,31,29" for frame in range(COUNT))
    (tmp_path / "t.csv").write_text("frame,x,y,w,h\n" + "\n".join(lines))

    def render(name, *arguments, effect="cutout", folder=("--masks", tmp_path / "masks")):
        words = (source, tmp_path / "t.csv", "-o", tmp_path / name, "--effect", effect, *folder, *arguments)
        return run(["render", *map(str, words)])

    render.masks, render.images = masks, np.array([picture.image for picture in open_source(source)], int)
    return render


@pytest.mark.parametrize(("name", "decoder"), [("o.mov", "prores"), ("o.webm", "libvpx-vp9")])
def test_a_video_keeps_transparency_and_sound(clip, tmp_path, name, decoder):
    assert clip(name) == 0
    with av.open(tmp_path / name) as container:
        assert container.streams.audio
        # FFmpeg's own VP9 decoder drops the alpha.
        codec = av.CodecContext.create(decoder, "r") if "vp9" in decoder else container.streams.video[0]
        frames = [frame for packet in container.demux(video=0) for frame in codec.decode(packet)]
    pixels = np.array([frame.to_ndarray(format="bgra") for frame in frames], int)
    assert np.array_equal(pixels[..., 3] > 127, clip.masks)
    assert np.abs(pixels[..., :3] - clip.images)[clip.masks].mean() < 8
    assert pixels[:, :, 60:].mean() < 3


def test_a_folder_gets_exact_pngs_with_nothing_under_the_clear_part(clip, tmp_path):
    assert clip("out") == 0
    pixels = np.array([Image.open(path) for path in sorted((tmp_path / "out").iterdir())])
    assert np.array_equal(pixels[..., 3], 255 * clip.masks)
    assert np.array_equal(pixels[..., 2::-1], clip.images * clip.masks[..., None])
    assert clip("out") == 2


@pytest.mark.parametrize(("option", "bgr"), [((), (64, 177, 0)), (("--background", "red"), (0, 0, 255))])
def test_an_mp4_has_a_background(clip, tmp_path, option, bgr):
    assert clip("o.mp4", *option) == 0
    pixels = np.array([picture.image for picture in open_source(tmp_path / "o.mp4")], int)
    assert np.abs(pixels[:, :, 60:] - bgr).mean() < 4
    assert np.abs(pixels - clip.images)[:, 16:36, 20:36].mean() < 8


def test_boxes_tint_their_masks(clip, tmp_path):
    assert clip("plain.mp4", effect="box", folder=()) == clip("tinted.mp4", effect="box") == 0
    plain, tinted = (next(iter(open_source(tmp_path / name))).image for name in ("plain.mp4", "tinted.mp4"))
    change = np.abs(plain.astype(int) - tinted).mean(2)
    assert change[20:36, 14:36].mean() > 20 > 5 * change[:, 60:].mean()


def test_refusals(clip, tmp_path, capsys):
    assert clip("o.mov", folder=()) == clip("o.gif") == clip("o.mp4", "--background", "bleu") == 2
    assert clip("o.mp4", effect="crop") == 2
    said = capsys.readouterr().err
    assert all(words in said for words in ("needs masks", ".mov, .webm", "'bleu'", "--masks needs --effect"))
    assert not list(tmp_path.glob("o.*"))
