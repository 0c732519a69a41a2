"""In a browser: videos like a phone's, and videos out."""

import io
import threading

import av
import numpy as np
import pytest
from blobs import SIDE, ground
from footage import UNEVEN, write_video
from served import LEAPING, STEADY, until

from keepsight.ui.previews import Previews
from keepsight.video import open_source
from keepsight.video.writer import VideoWriter

HDR = {"x265-params": "log-level=none:pools=none:transfer=arib-std-b67:colorprim=bt2020:colormatrix=bt2020nc"}


@pytest.fixture(scope="session")
def phone(tmp_path_factory):
    """Stored on its side, at a variable rate, in 10-bit HEVC with HLG. A square moves to the right."""
    images = [ground(0).transpose(1, 0, 2) // 2 for _ in range(20)]
    for frame, image in enumerate(images):
        image[100 : 100 + SIDE, 30 + 4 * frame : 30 + 4 * frame + SIDE] = 255
        image[250:, :60] = 30, 30, 150
    path, stored = tmp_path_factory.mktemp("phone") / "IMG_0001.MOV", [np.rot90(image) for image in images]
    return write_video(
        path, stored, times=UNEVEN, codec="libx265", pix_fmt="yuv420p10le", rotation=-90, options=HDR
    )


def test_a_phones_clip_is_shown_upright_in_its_colours_and_at_its_times(tab, serve, phone):
    with av.open(phone) as container:
        assert (container.streams.video[0].codec_context.name, next(container.decode()).color_trc) == (
            "hevc",
            18,
        )
    with serve(phone) as server:
        tab.open(server).expect_part("#facts", "192 × 320")
        tab.drag((30, 100, SIDE, SIDE))
        tab.track()
        tab.go_to(15)
        assert tab.box(1) == pytest.approx((90, 100, SIDE, SIDE), abs=1) and min(tab.colour_at(98, 108)) > 220
        graded = next(open_source(phone).frames(15)).image[290, 30, ::-1]
        assert tab.colour_at(30, 290) == pytest.approx(graded, abs=6)
        tab.expect_part("#time", f"0:{UNEVEN[15]:05.2f}")
        tab.press(" ")
        tab.wait_for_frame(19)
        times = [float(line.split(b",")[1]) for line in tab.export("csv").splitlines()[1:]]
        assert times == pytest.approx(UNEVEN[:20])
        tab.choose_export("box")
        result = open_source(tab.download())
        assert (result.width, result.height) == (192, 320) and result.times() == pytest.approx(
            times, abs=1e-3
        )


def test_pixels_that_are_not_square_are_shown_wide_and_boxed_as_stored(tab, serve, tmp_path):
    with VideoWriter(tmp_path / "wide.mp4", 320, 192, 30, pixel_shape=2) as writer:
        writer.write(ground(0), 0)
    with serve(tmp_path / "wide.mp4") as server:
        tab.open(server)
        width, height = tab.run("""const [pen, { width, height }] = [stage.getContext("2d"), stage];
            const lines = [[0, height >> 1, width, 1], [width >> 1, 0, 1, height]];
            const pixels = lines.map((line) => new Uint32Array(pen.getImageData(...line).data.buffer));
            return pixels.map((line) => line.filter(Boolean).length);""")
        assert width / height == pytest.approx(2 * 320 / 192, rel=0.01)
        tab.drag((50, 40, 60, 70))
        assert server.keyframes()[1][0] == pytest.approx([50, 40, 60, 70], abs=1)


def test_wide_covers_are_shown_before_a_hidden_video_is_made_which_can_be_cancelled(
    tab, tracked, monkeypatch
):
    tab.open(tracked).choose_export("fill")
    tab.expect("#make", "Check the cover")
    tab.find("#make").click()
    tab.expect("#make", "Make the video")
    [stretch] = tab.texts("#cover button")
    first, last = map(int, stretch.removeprefix("object 1: ").split(" to "))
    assert first <= 40 and last >= 59

    release, write = threading.Event(), VideoWriter.write
    monkeypatch.setattr(VideoWriter, "write", lambda *arguments: release.wait(90) and write(*arguments))
    tab.find("#make").click()
    tab.expect("#export-status", "Writing…")
    tab.find("#cancel").click()
    tab.expect("#export-status", "Cancelling…")
    release.set()
    tab.expect("#export-status", "Cancelled.")

    with av.open(io.BytesIO(tab.download().read_bytes())) as container:
        images = [frame.to_ndarray(format="gray") for frame in container.decode(video=0)]
    assert max(image[y + 8, x + 8] for image, (x, y) in zip(images, STEADY, strict=True)) < 30
    assert images[50][LEAPING[50][::-1]] < 30


def test_after_a_slow_jump_the_proxy_shows_the_wanted_frame_until_the_video_does(tab, serve, monkeypatch):
    with serve(slow_jump=0) as server:
        tab.open(server).go_to(99)
        until(lambda: server.desk.session._proxy.get(99) is not None)
        release, get = threading.Event(), Previews.get
        monkeypatch.setattr(Previews, "is_near", lambda *_: False)
        monkeypatch.setattr(Previews, "get", lambda *arguments: release.wait(90) and get(*arguments))
        for frame in (45, 70):
            tab.go_to(frame)
            x, y = STEADY[frame]
            assert min(tab.colour_at(x + 8, y + 8)) > 220 and tab.module("model", "m.model.rough")
        release.set()
        until(lambda: tab.module("model", "[m.model.shown, m.model.rough]"), [70, False])
