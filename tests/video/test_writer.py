from fractions import Fraction

import av
import numpy as np
import pytest
from footage import number_of, numbered

from keepsight.core.errors import EndedEarlyError
from keepsight.video import open_source
from keepsight.video.writer import VideoWriter


def recording(path, *sounds, frames=50, offset=0, hold=1, codec="libx264", seconds=2, **options):
    """Two seconds of video. Each sound is a codec, a rate and a layout, and beeps from 1 s to 1.5 s."""
    with av.open(str(path), "w", container_options=options) as output:
        video = output.add_stream(codec, 25, width=160, height=96)
        tracks = [output.add_stream(name, rate, layout=layout) for name, rate, layout in sounds]
        for track, language in zip(tracks, ("eng", "deu", "fra"), strict=False):
            track.metadata["language"] = language
        packets = []
        for track, (_, rate, layout) in zip(tracks, sounds, strict=True):
            time = np.arange(seconds * rate) / rate
            beep = (np.sin(time * 2800) * (abs(time - 1.25) < 0.25) / 2).astype(np.float32)
            for start in range(0, len(beep), 1000):
                samples = np.tile(beep[start : start + 1000], (av.AudioLayout(layout).nb_channels, 1))
                frame = av.AudioFrame.from_ndarray(samples, "fltp", layout)
                frame.sample_rate, frame.pts, frame.time_base = rate, offset * rate + start, Fraction(1, rate)
                packets += track.encode(frame)
            packets += track.encode(None)
        for index in range(frames):
            frame = av.VideoFrame.from_ndarray(numbered(index), "bgr24").reformat(format="yuv420p")
            frame.pts, frame.time_base = 25 * offset + index, Fraction(1, 25)
            packets += video.encode(frame)
        packets += video.encode(None)
        packets[-1].duration = hold
        output.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def rewrite(path, start=0, stop=None, name="out.mp4", **options):
    source, output = open_source(path), path.with_name(name)
    with VideoWriter(output, source.width, source.height, source.fps, like=source, **options) as writer:
        for picture in source.frames(start, stop):
            writer.write(picture.canvas, picture.time)
    return output


def beeps(path, track=0):
    """When each starts, for a player that takes no notice of gaps between packets."""
    with av.open(path) as container:
        frames = list(container.decode(audio=track))
    loud = (
        np.flatnonzero(np.abs(np.hstack([frame.to_ndarray()[0] for frame in frames])) > 0.2) / frames[0].rate
    )
    return list(frames[0].time + loud[np.diff(loud, prepend=-1) > 0.1])


def length(path):
    with av.open(path) as container:
        return container.duration / av.time_base


AAC, MP2, MP3 = ("aac", 48_000, "mono"), ("mp2", 44_100, "mono"), ("libmp3lame", 44_100, "mono")


@pytest.mark.parametrize(
    ("name", "sound"),
    [
        ("a.avi", MP3),
        ("a.avi", ("pcm_u8", 8000, "mono")),
        ("a.mkv", MP3),
        ("a.mkv", ("libmp3lame", 11_025, "mono")),
        ("a.mkv", ("ac3", 48_000, "5.1")),
        ("a.mpg", MP2),
    ],
)
@pytest.mark.parametrize("output", ["out.mp4", "out.mov", "out.mkv"])
def test_any_sound_is_kept_in_step(tmp_path, name, sound, output):
    source = recording(tmp_path / name, sound, codec="mpeg4")
    assert beeps(rewrite(source, name=output)) == pytest.approx([1], abs=0.06)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_every_track_is_kept_with_its_language(tmp_path, name):
    output = rewrite(recording(tmp_path / name, AAC, ("ac3", 48_000, "stereo"), AAC), start=10)
    with av.open(output) as container:
        assert [stream.language for stream in container.streams.audio] == ["eng", "deu", "fra"]
    assert [beeps(output, track)[0] for track in range(3)] == pytest.approx([0.6] * 3, abs=0.03)


@pytest.mark.parametrize(
    ("first", "second", "options"),
    [
        ([AAC], [AAC], {}),
        ([AAC], [("aac", 32_000, "stereo")], {}),
        ([MP2], [AAC], {}),
        ([], [AAC], {}),
        ([AAC], [AAC], {"offset": 500}),
    ],
)
@pytest.mark.parametrize("swapped", [False, True])
def test_joined_recordings_keep_all_their_sound(tmp_path, first, second, options, swapped):
    parts = recording(tmp_path / "1.ts", *first), recording(tmp_path / "2.ts", *second, **options)
    (tmp_path / "a.ts").write_bytes(b"".join(part.read_bytes() for part in parts[:: -1 if swapped else 1]))
    output = rewrite(tmp_path / "a.ts")
    assert [number_of(picture.image) for picture in open_source(output)] == [*range(50)] * 2
    assert beeps(output) == pytest.approx([1, 3] if first else [1] if swapped else [3], abs=0.04)


def test_a_join_that_renumbers_the_streams_is_read_on_and_its_lost_frame_reported(tmp_path):
    parts = recording(tmp_path / "1.ts", AAC), recording(tmp_path / "2.ts", AAC, mpegts_start_pid="512")
    (tmp_path / "a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    with pytest.raises(EndedEarlyError, match=r"frame 9\d.*joined"):
        rewrite(tmp_path / "a.ts")
    assert beeps(tmp_path / "out.mp4") == pytest.approx([1, 3], abs=0.06)


def test_a_recording_that_starts_a_little_later_is_no_damage(tmp_path):
    parts = recording(tmp_path / "1.ts", AAC, offset=1), recording(tmp_path / "2.ts", AAC, offset=6)
    (tmp_path / "a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert beeps(rewrite(tmp_path / "a.ts")) == pytest.approx([1, 6], abs=0.04)


def test_sound_outlasts_the_last_picture_but_not_a_chosen_end(tmp_path):
    source = recording(tmp_path / "a.mp4", AAC, seconds=4)
    assert length(rewrite(source)) == pytest.approx(4, abs=0.05)
    assert length(rewrite(source, stop=25)) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("name", ["a.mp4", "a.mov", "a.mkv"])
@pytest.mark.parametrize("output", ["out.mp4", "out.mkv"])
def test_a_held_last_frame_lasts_as_long(tmp_path, name, output):
    source = recording(tmp_path / name, hold=101, codec="mpeg4")
    assert length(source) == pytest.approx(6) == length(rewrite(source, name=output))


def test_the_container_need_not_match_the_name(tmp_path):
    with av.open(
        rewrite(recording(tmp_path / "a.mp4"), name="out.partial", container="matroska")
    ) as container:
        assert "matroska" in container.format.name


def test_the_pixel_shape_is_the_sources_unless_given(tmp_path):
    wide = rewrite(recording(tmp_path / "a.mp4", frames=2), name="wide.mkv", pixel_shape=Fraction(4, 3))
    assert open_source(rewrite(wide)).pixel_shape == Fraction(4, 3)
