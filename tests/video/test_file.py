import av
import numpy as np
import pytest
from footage import UNEVEN, number_of, numbered, numbered_video, write_video

from keepsight.core.errors import EndedEarlyError, KeepsightError
from keepsight.video import open_source, spool
from keepsight.video.file import VideoFile

KINDS = {
    "a.mp4": {},
    "open-gop.mp4": {"options": {"x264-params": "open-gop=1"}},
    "one-keyframe.mov": {"gop": 1000},
    "a.mkv": {"audio": "aac"},
    "a.ts": {},
    "raw.h264": {},
    "b-frames.avi": {},
    "mpeg4.avi": {"codec": "mpeg4"},
    "a.webm": {"codec": "libvpx-vp9", "options": {"deadline": "realtime", "cpu-used": "8"}},
    "hevc.mp4": {"codec": "libx265", "options": {"x265-params": "log-level=none:pools=none"}},
}


def seen(pictures):
    return [(picture.index, number_of(picture.image), round(picture.time, 6)) for picture in pictures]


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("threads", [1, 3])
def test_any_start_and_either_direction_give_the_same_frames(tmp_path, name, threads):
    source = open_source(numbered_video(tmp_path / name, 80, **KINDS[name]), threads=threads)
    expected = [(index, index, round(index / 25, 6)) for index in range(80)]
    assert source.count() == 80
    assert seen(source) == expected
    for start in (1, 24, 25, 49, 60, 79, 80):
        assert seen(source.frames(start, start + 4)) == expected[start : start + 4]
    assert seen(source.frames_backward(3, 70)) == expected[3:70][::-1]


@pytest.mark.parametrize("name", ["a.mp4", "open-gop.mp4", "a.mkv", "a.ts", "a.webm", "hevc.mp4"])
def test_seeking_does_not_decode_from_the_top(tmp_path, name, monkeypatch):
    source = open_source(numbered_video(tmp_path / name, 120, **KINDS[name]))
    source.count()
    monkeypatch.delattr(VideoFile, "_from_beginning")
    assert [number_of(picture.image) for picture in source.frames(99)] == list(range(99, 120))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_variable_frame_rate_from_frame_60(tmp_path, name):
    source = open_source(numbered_video(tmp_path / name, 90, times=UNEVEN + 2))
    assert seen(source.frames(60)) == [(index, index, round(UNEVEN[index], 6)) for index in range(60, 90)]


def test_a_clip_trimmed_by_an_edit_list_counts_from_its_first_shown_frame(tmp_path):
    with av.open(numbered_video(tmp_path / "a.mp4", 80)) as whole, av.open(tmp_path / "b.mp4", "w") as cut:
        stream = cut.add_stream_from_template(whole.streams.video[0])
        for packet in whole.demux():
            if packet.size:
                shift = round(10 / 25 / packet.time_base)
                packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, stream
                cut.mux(packet)
    source = open_source(tmp_path / "b.mp4")
    assert source.count() == 70
    assert seen(source.frames(50, 51)) == [(50, 60, 2.0)] == seen(source)[50:51]


def test_joined_recordings_keep_counting(tmp_path):
    part = numbered_video(tmp_path / "a.ts", 30).read_bytes()
    (tmp_path / "b.ts").write_bytes(part * 2)
    assert seen(open_source(tmp_path / "b.ts").frames(45, 46)) == [(45, 15, 1.8)]


def test_a_stretch_too_long_for_the_spool_is_reversed_in_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "MAX_BYTES", 7 * numbered(0).nbytes)
    source = open_source(numbered_video(tmp_path / "a.mp4", 40, gop=100))
    assert [number_of(picture.image) for picture in source.frames_backward(0, 40)] == list(range(40))[::-1]


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_pictures_are_turned_as_a_player_turns_them(tmp_path, rotation, mirror):
    upright = numbered(5)
    stored = np.rot90(upright[:, ::-1] if mirror else upright, -rotation // 90)
    source = open_source(write_video(tmp_path / "a.mp4", [stored] * 3, rotation=rotation, mirror=mirror))
    assert (source.height, source.width) == upright.shape[:2]
    assert np.abs(next(iter(source)).image.astype(int) - upright).mean() < 3


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "mpeg4.avi"])
@pytest.mark.parametrize("clean_cut", [False, True])
def test_a_truncated_file_gives_true_frames_and_then_names_the_next(tmp_path, name, threads, clean_cut):
    path = numbered_video(tmp_path / name, 100, codec=KINDS[name].get("codec", "libx264"))
    with av.open(path) as container:
        packet = [packet for packet in container.demux() if packet.size][62]
    path.write_bytes(path.read_bytes()[: packet.pos + (0 if clean_cut else packet.size // 2)])
    numbers = []
    with pytest.raises(EndedEarlyError) as caught:
        for picture in open_source(path, threads=threads):
            numbers.append(number_of(picture.image))
    assert len(numbers) > 50 and numbers == list(range(len(numbers)))
    assert f"frame {len(numbers)}" in str(caught.value)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
@pytest.mark.parametrize("fill", [0, 255])
def test_damage_in_the_middle_never_shifts_frame_numbers(tmp_path, name, threads, fill):
    images = np.array([numbered(index) for index in range(150)])
    # Noise makes each frame span several of a transport stream's packets, as real frames do.
    images[:, 64:] = np.random.default_rng(0).integers(0, 256, images[:, 64:].shape)
    path = write_video(tmp_path / name, images)
    content = bytearray(path.read_bytes())
    middle, length = len(content) * 6 // 10, len(content) // 20
    content[middle : middle + length] = bytes([fill]) * length
    path.write_bytes(content)
    numbers = []
    with pytest.raises(EndedEarlyError, match="Stopped at frame"):
        for picture in open_source(path, threads=threads):
            numbers.append(number_of(picture.image))
    assert len(numbers) > 30 and numbers == list(range(len(numbers)))


@pytest.mark.parametrize("content", [b"", b"frame,x,y\n" * 300])
@pytest.mark.parametrize("name", ["a.mp4", "a.txt"])
def test_what_is_not_a_video_is_refused_by_name(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(KeepsightError, match=name):
        open_source(tmp_path / name)


def test_a_name_with_a_colon_is_a_file(tmp_path, monkeypatch):
    numbered_video(tmp_path / "cam:1 é 100%.mp4", 3)
    monkeypatch.chdir(tmp_path)
    assert open_source("cam:1 é 100%.mp4").count() == 3


def test_a_frame_past_the_limit_is_refused(tmp_path):
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W9000 H9000 F25:1 Ip A1:1 C420jpeg\nFRAME\n")
    with pytest.raises(KeepsightError, match="9000x9000, past the limit"):
        open_source(tmp_path / "a.y4m")


def test_tags_that_are_not_utf8_do_no_harm(tmp_path):
    path = numbered_video(tmp_path / "a.mkv", 5)
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"Caf\xe9"))
    assert [number_of(picture.image) for picture in open_source(path)] == list(range(5))
