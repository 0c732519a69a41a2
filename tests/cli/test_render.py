import re

import av
import numpy as np
import pytest
from footage import UNEVEN, number_of, numbered_video, spot_box, write_video
from PIL import Image

from keepsight.cli.app import run
from keepsight.formats.reading import read_track
from keepsight.video import open_source


def render(source, rows, *arguments):
    """`rows` are (frame, box, lost). Returns the rendered pictures."""
    table, output = source.with_name("t.csv"), source.with_name("out.mp4")
    lines = (",".join(map(str, (frame, *box, int(lost)))) for frame, box, lost in rows)
    table.write_text("frame,x,y,w,h,lost\n" + "\n".join(lines))
    assert run(["render", *map(str, (source, table, "-o", output, *arguments))]) == 0
    return list(open_source(output))


def spot_rows(frames, lost=()):
    return [(frame, spot_box(frame), frame in lost) for frame in frames]


@pytest.mark.parametrize(
    ("name", "audio"), [("a.mp4", "aac"), ("a.mov", "pcm_s16le"), ("a.mkv", "libopus"), ("a.ts", "aac")]
)
@pytest.mark.parametrize("start", [0, 10])
def test_the_file_suits_a_browser_and_keeps_timing_and_sound(tmp_path, name, audio, start):
    source = numbered_video(tmp_path / name, 40, times=UNEVEN, audio=audio)
    pictures = render(source, spot_rows(range(40)), "--start", start)
    assert [number_of(picture.image) for picture in pictures] == list(range(start, 40))
    assert [picture.time for picture in pictures] == pytest.approx(UNEVEN[start:40] - UNEVEN[start])
    content = (tmp_path / "out.mp4").read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")
    with av.open(tmp_path / "out.mp4") as container:
        video, sound = container.streams.video[0], container.streams.audio[0]
        assert (video.codec_context.name, video.codec_context.pix_fmt, sound.codec_context.name) == (
            "h264",
            "yuv420p",
            "aac",
        )
        assert container.duration / 1e6 == pytest.approx(UNEVEN[39] - UNEVEN[start] + 0.05, abs=0.08)
        loud = next(frame for frame in container.decode(sound) if frame.to_ndarray().max() > 0.2)
        onset = loud.time + np.argmax(loud.to_ndarray()[0] > 0.2) / loud.sample_rate
    assert onset == pytest.approx(1 - UNEVEN[start], abs=0.01)


def test_boxes_are_drawn_where_the_track_says_and_red_when_lost(tmp_path):
    pictures = render(numbered_video(tmp_path / "a.mp4", 30), spot_rows(range(5, 30), lost=[20]))
    corners = [picture.image[60, spot_box(picture.index).x + 2].astype(int) for picture in pictures]
    green_over_red = [green - red for _, green, red in corners]
    assert abs(green_over_red[2]) < 10 and green_over_red[10] > 50 and green_over_red[20] < -40


def texture(width, height, cell, seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (height // cell, width // cell, 3), np.uint8)
    return np.array(Image.fromarray(coarse).resize((width, height)))


def detail(image):
    return np.abs(np.diff(image.astype(int), axis=0)).mean()


@pytest.mark.parametrize("effect", ["blur", "fill"])
def test_hiding_writes_the_whole_video_and_spares_absent_frames(tmp_path, monkeypatch, capsys, effect):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "a.mp4", [texture(320, 192, 4, 0)] * 12)
    (tmp_path / "t.csv").write_text("frame,x,y,w,h,absent\n4,50,30,40,40,0\n9,,,,,1")
    assert run(["render", "a.mp4", "t.csv", "-o", "b.mp4", "--effect", effect, "--margin", "0.3"]) == 0
    details = [detail(picture.image[20:80, 40:100]) for picture in open_source("b.mp4")]
    assert len(details) == 12 and max(details[:9]) < 1 < 5 < min(details[9:])
    assert "No stretch needed a wide cover" in capsys.readouterr().err


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_face_half_past_the_border_is_tracked_and_hidden(tmp_path, monkeypatch, mirrored):
    monkeypatch.chdir(tmp_path)
    lefts = [max(60 - 3 * frame, -24) for frame in range(50)]
    images = [texture(368, 192, 16, 0) // 3 + 80 for _ in lefts]
    for image, left in zip(images, lefts, strict=True):
        image[70:118, 48 + left : 96 + left] = texture(48, 48, 8, 2)
    side = slice(None, 47, -1) if mirrored else slice(48, None)
    write_video(tmp_path / "a.mp4", [image[:, side] for image in images])
    assert run(["track", "a.mp4", "--box", f"{212 if mirrored else 60},70,48,48", "-o", "t.csv"]) == 0
    assert not any(row.lost for row in read_track("t.csv"))
    assert run(["render", "a.mp4", "t.csv", "-o", "b.mp4", "--effect", "fill"]) == 0
    for picture, left in zip(open_source("b.mp4"), lefts, strict=True):
        assert picture.image[:, :: -1 if mirrored else 1][70:118, max(left, 0) : left + 48].max() < 20


def test_wide_stretches_are_named_with_the_remedy(tmp_path, capsys):
    source = numbered_video(tmp_path / "a.mp4", 60, hidden=range(20, 60))
    render(source, spot_rows(range(60), lost=range(20, 60)), "--effect", "fill")
    said = capsys.readouterr().err
    assert (
        re.search(r"wide.*\n  Object 1: frames \d+ to 59", said) and "keyframe" in said and "absent" in said
    )
    render(source, spot_rows(range(60), lost=range(20, 60)), "--effect", "fill", "--no-wide-cover")
    assert "wide cover is off" in capsys.readouterr().err


def test_a_failed_render_leaves_an_earlier_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    whole = numbered_video(tmp_path / "a.mp4", 90).read_bytes()
    (tmp_path / "a.mp4").write_bytes(whole[: len(whole) * 3 // 4])
    (tmp_path / "t.csv").write_text("frame,x,y,w,h\n0,10,40,20,20")
    (tmp_path / "b.mp4").write_text("earlier")
    assert run(["render", "a.mp4", "t.csv", "-o", "b.mp4", "--effect", "fill"]) == 1
    assert (tmp_path / "b.mp4").read_text() == "earlier"


def test_the_crop_follows_a_jittery_track_smoothly(tmp_path):
    jitter = np.random.default_rng(0).uniform(-3, 3, 90)
    rows = [(frame, (box.x + jitter[frame], *box[1:]), False) for frame, box, _ in spot_rows(range(90))]
    pictures = render(numbered_video(tmp_path / "a.mp4", 90), rows, "--effect", "crop")
    centres = np.array([np.nonzero(picture.image[..., 1] > 210)[1].mean() for picture in pictures[35:75]])
    assert np.abs(centres - pictures[0].frame.width / 2).max() < 3 and np.abs(np.diff(centres)).max() < 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("t.csv -o a.mp4", "also an input"),
        ("t.csv -o b.mp4 --effect glow", "box, blur, fill, crop"),
        ("t.csv -o b.mp4 --id 2", "Unknown id 2"),
        ("long.csv -o b.mp4", "reaches frame 50"),
        ("fractions.csv -o b.mp4 --effect blur", "fractions"),
        ("larger.csv -o b.mp4 --effect blur", "larger copy"),
        ("slower.csv -o b.mp4 --effect blur", "another frame rate"),
        ("t.csv -o b.mp4 --effect blur --margin 20", "share of the box's size"),
        ("t.csv -o b.mp4 --effect crop --margin nan", "share of the box's size"),
        ("t.csv -o b.mp4 --size 100x100", "--size needs --effect crop"),
        ("t.csv -o b.mp4 --effect crop --size 101x100", "even width"),
        ("t.csv -o b.mp4 --effect crop --aspect 9:0", "as in 9:16"),
        ("t.csv -o b.mp4 --effect crop --aspect 1:1 --size 20x20", "not both"),
    ],
)
def test_bad_input_exits_2(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    content = numbered_video(tmp_path / "a.mp4", 5).read_bytes()
    (tmp_path / "t.csv").write_text("frame,x,y,w,h\n0,1,1,9,9")
    (tmp_path / "long.csv").write_text("frame,x,y,w,h\n50,1,1,9,9")
    (tmp_path / "fractions.csv").write_text("frame,x,y,w,h\n0,0.2,0.4,0.1,0.1")
    (tmp_path / "larger.csv").write_text("frame,x,y,w,h\n0,150,50,40,40\n1,170,50,40,40")
    (tmp_path / "slower.csv").write_text("frame,time,x,y,w,h\n0,0,1,1,9,9\n3,0.3,1,1,9,9")
    assert run(["render", "a.mp4", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
    assert (tmp_path / "a.mp4").read_bytes() == content and not (tmp_path / "b.mp4").exists()
