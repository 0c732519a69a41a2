import io
import json
import zipfile

import av
import PIL.Image
import pytest
from served import COUNT, STEADY, box_at, cheap_tracker

import keepsight
from keepsight.pipeline import save
from keepsight.ui.trackers import WITH_MASKS


def test_each_track_file_is_the_commands(tracked, clip, tmp_path):
    tracked.edit("absent", id=1, frame=80)
    tracked.edit("label", id=2, text="=van")
    (keys := tmp_path / "keys.csv").write_bytes(tracked.export("keyframes"))
    for kind in ("csv", "jsonl", "mot", "cvat", "mlt", "coco"):
        save(keepsight.track(clip, keyframes=keys, tracker=cheap_tracker("")), tmp_path / kind, kind)
        content = tracked.export(kind)
        assert content == (tmp_path / kind).read_bytes()
        assert (
            json.loads(tracked.ask("export/describe", {"kind": kind})[1])["text"][:60]
            == content.decode()[:60]
        )
    assert b"holds one object" in tracked.ask("export/describe", {"kind": "otb"})[1]
    assert tracked.export("otb", ids=[2], start=10, end=11).split() == [
        b"61.000,151.000,16.000,16.000",
        b"63.000,151.000,16.000,16.000",
    ]


@pytest.mark.parametrize("kind", ["yolo", "coco"])
def test_a_training_set_comes_as_a_zip_without_the_frames_in_which_an_object_is_lost(tracked, kind):
    names = zipfile.ZipFile(io.BytesIO(tracked.export(kind, every=25, pictures=True))).namelist()
    assert sorted(name for name in names if name.endswith(".jpg")) == [
        f"images/{n:06}.jpg" for n in (0, 25, 75)
    ]
    assert "1 are left out" in tracked.state()["export"]["note"]


def test_a_crop_has_the_shape_of_its_preview(tracked):
    wish = {"kind": "crop", "ids": [2], "aspect": 9 / 16, "end": 9}
    size = PIL.Image.open(io.BytesIO(tracked.ask("export/preview/5", wish)[1])).size
    frames = list(av.open(io.BytesIO(tracked.export(**wish))).decode(video=0))
    assert (frames[0].width, frames[0].height) == size == (108, 192) and len(frames) == 10


def test_objects_are_hidden_only_by_a_cover_that_was_checked_for_these_very_rows(tracked):
    wish = {"kind": "blur", "end": 9}
    assert tracked.ask("export/file", wish)[0] == 409
    tracked.ask("export/cover", wish)
    tracked.desk.session.exports.wait()
    tracked.edit("label", id=1, text="face")
    assert tracked.export(**wish)
    assert tracked.ask("export/file", wish | {"margin": 0})[0] == 409
    tracked.edit("box", frame=3, box=[200, 50, 30, 30])
    assert tracked.ask("export/file", wish)[0] == 409


def test_masks_outlast_a_restart_and_go_into_pngs_outlines_and_cutouts(serve):
    with serve() as server:
        server.edit("click", frame=0, point=STEADY[0])
        assert server.keyframes() == {1: {0: box_at(STEADY, 0)}}
        assert b"needs masks" in server.ask("export/describe", {"kind": "cutout"})[1]
        server.edit("tracker", name=WITH_MASKS)
        server.track()
    with serve() as server:
        masks = zipfile.ZipFile(io.BytesIO(server.export("masks")))
        assert PIL.Image.open(masks.open(f"{COUNT - 1:05}.png")).getbbox()[:2] == STEADY[-1]
        assert all(one["segmentation"] for one in json.loads(server.export("coco"))["annotations"])
        pictures = zipfile.ZipFile(io.BytesIO(server.export("cutout", container="png", start=7, end=7)))
        assert PIL.Image.open(pictures.open("00007.png")).getbbox()[:2] == STEADY[7]
        frame = next(av.open(io.BytesIO(server.export("cutout", end=1))).decode(video=0))
        assert frame.to_image().size == (320, 192) and "a" in frame.format.name[:4]
        assert server.ask("export/preview/3", {"kind": "cutout"})[0] == 200
