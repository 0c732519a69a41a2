import av
import numpy as np
import pytest
from footage import UNEVEN, number_of, numbered_video, spot_box

from keepsight.cli.app import run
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
    ],
)
def test_bad_input_exits_2(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    content = numbered_video(tmp_path / "a.mp4", 5).read_bytes()
    (tmp_path / "t.csv").write_text("frame,x,y,w,h\n0,1,1,9,9")
    (tmp_path / "long.csv").write_text("frame,x,y,w,h\n50,1,1,9,9")
    assert run(["render", "a.mp4", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
    assert (tmp_path / "a.mp4").read_bytes() == content and not (tmp_path / "b.mp4").exists()
