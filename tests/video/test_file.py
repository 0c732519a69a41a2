import av
import numpy as np
import pytest
from footage import UNEVEN, number_of, numbered, numbered_video, write_video

from keepsight.core.errors import EndedEarlyError, KeepsightError
from keepsight.video import open_source, spool
from keepsight.video.decoding import is_disposable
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


def test_a_seek_takes_over_the_last_ones_decoder_but_never_one_in_use(tmp_path, monkeypatch):
    source = open_source(numbered_video(tmp_path / "a.mp4", 120), threads=3)
    assert seen(source.frames(118, 120))[0][1] == 118
    with monkeypatch.context() as patch:
        patch.delattr(VideoFile, "_reopen")
        first = source.frames(40)
        assert number_of(next(first).image) == 40
    pairs = zip(first, source.frames(90), strict=False)
    assert [(number_of(a.image), number_of(b.image)) for a, b in pairs] == [
        (41 + n, 90 + n) for n in range(30)
    ]


@pytest.mark.parametrize(("name", "framed"), [("a.mp4", True), ("a.mkv", True), ("a.ts", False)])
def test_only_the_packets_that_the_decoder_would_skip_are_disposable(tmp_path, name, framed):
    path = numbered_video(tmp_path / name, options={"x264-params": "b-adapt=0:slices=2"})
    with av.open(path) as container:
        context = container.streams.video[0].codec_context
        packets = [packet for packet in container.demux(video=0) if packet.size]
        kept = {packet.pts for packet in packets if not is_disposable(bytes(packet), context.extradata)}
        context.skip_frame = "NONREF"
        needed = {frame.pts for packet in [*packets, None] for frame in context.decode(packet)}
    assert len(needed) < len(packets) and kept == (needed if framed else {packet.pts for packet in packets})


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


@pytest.mark.parametrize("share", [0.55, 0.97])
@pytest.mark.parametrize(
    ("name", "codec", "layout"),
    [
        ("a.gif", "gif", "rgb8"),
        ("a.wmv", "wmv2", "yuv420p"),
        ("a.flv", "flv", "yuv420p"),
        ("a.ts", "libx264", "yuv420p"),
        ("a.ogv", "libvpx", "yuv420p"),
        ("a.apng", "apng", "rgb24"),
        ("a.y4m", "rawvideo", "yuv420p"),
        ("a.mjpeg", "mjpeg", "yuvj420p"),
    ],
)
def test_a_cut_is_reported_wherever_the_format_shows_it(tmp_path, name, codec, layout, share):
    path = numbered_video(tmp_path / name, 100, codec=codec, pix_fmt=layout)
    assert sum(1 for _ in open_source(path)) == 100
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share) | 1])
    numbers = []
    with pytest.raises(EndedEarlyError, match=r"cut short|damaged"):
        numbers.extend(number_of(picture.image) for picture in open_source(path))
    assert len(numbers) > 20 and numbers[:-1] == list(range(len(numbers) - 1))


@pytest.mark.parametrize(("name", "codec"), [("a.gif", "gif"), ("a.mp4", "libx264"), ("a.mkv", "libx264")])
def test_bytes_after_the_end_are_no_damage(tmp_path, name, codec):
    path = numbered_video(tmp_path / name, 9, codec=codec, pix_fmt="rgb8" if codec == "gif" else "yuv420p")
    path.write_bytes(path.read_bytes() + b"Saved by a phone's gallery")
    assert sum(1 for _ in open_source(path)) == 9


@pytest.mark.parametrize(
    ("name", "options"), [("a.h264", {}), ("a.mjpeg", {"codec": "mjpeg", "pix_fmt": "yuvj420p"})]
)
def test_fps_times_a_raw_stream(tmp_path, name, options):
    source = open_source(numbered_video(tmp_path / name, 30, **options), fps=60)
    assert source.fps == 60
    assert [picture.time for picture in source] == pytest.approx(np.arange(30) / 60) == list(source.times())


def test_fps_leaves_a_timed_file_alone(tmp_path):
    assert open_source(numbered_video(tmp_path / "a.mp4", 5), fps=60).times()[4] == 0.16


def test_a_false_declared_rate_gives_way_to_the_frames(tmp_path):
    times = np.arange(40) / 10
    source = open_source(numbered_video(tmp_path / "a.mkv", 40, times=times))
    assert (source.stated_fps, source.fps) == (25, pytest.approx(10))
    assert source.times() == pytest.approx(times)


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
@pytest.mark.parametrize(("frames", "scale"), [(1, 0.5), (1, 2), (3, 2), (60, 0.5)])
def test_a_thumbnail_or_a_preview_that_comes_first_is_passed_over(tmp_path, name, frames, scale):
    other = write_video(
        tmp_path / "0.mp4", [np.zeros((int(96 * scale), int(160 * scale), 3), np.uint8)] * frames
    )
    with av.open(other) as first, av.open(numbered_video(tmp_path / "1.mp4")) as main:  # noqa: SIM117
        with av.open(tmp_path / name, "w") as both:
            streams = [both.add_stream_from_template(one.streams.video[0]) for one in (first, main)]
            for container, stream in zip((first, main), streams, strict=True):
                for packet in container.demux():
                    if packet.size:
                        packet.stream = stream
                        both.mux(packet)
    source = open_source(tmp_path / name)
    assert [number_of(picture.image) for picture in source] == list(range(60))
    assert number_of(next(source.frames(55)).image) == 55
