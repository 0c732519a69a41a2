"""`accurate` as users meet it, with the real segmenter on a drawn object."""

import json

import numpy as np
import pytest
from blobs import HEIGHT, WIDTH, disc, ground
from footage import write_video
from PIL import Image

import keepsight
from keepsight import KeepsightError
from keepsight.box import overlap
from keepsight.cli.app import run
from keepsight.core.masks import PackedMask
from keepsight.evaluation.mask_metrics import region_similarity
from keepsight.formats.label_maps import read_labels
from keepsight.segmenting.segmenter import Segmenter

COUNT = 5
RED = [disc(40 + 5 * frame, 60, 56) for frame in range(COUNT)]
BLUE = [disc(230 - 4 * frame, 100, 40) for frame in range(COUNT)]
FRAMES = [
    np.select([red[..., None], blue[..., None]], np.uint8([(30, 40, 230), (240, 150, 20)]), ground(0))
    for red, blue in zip(RED, BLUE, strict=True)
]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("discs") / "a.mp4", FRAMES)


@pytest.mark.parametrize(
    "start", [{"box": (40, 60, 56, 56)}, {"points": [(68, 88)]}, {"mask": RED[0]}], ids=[*"bpm"]
)
def test_every_start_gives_a_mask_on_every_frame(start):
    tracker = keepsight.create("accurate", masks=True)
    estimates = [tracker.init(FRAMES[0], **start), *map(tracker.update, FRAMES[1:4])]
    for estimate, truth in zip(estimates, RED, strict=False):
        assert estimate.mask.shape == (HEIGHT, WIDTH) and estimate.mask.dtype == bool
        assert region_similarity(estimate.mask, truth) > 0.85
        assert overlap(estimate.box, PackedMask.of(truth).box) > 0.75


def test_a_point_to_avoid_leaves_a_part_out_and_changes_nothing():
    frame, tracker = FRAMES[0].copy(), keepsight.create("accurate")
    frame[hat := disc(54, 36, 30)] = (20, 220, 240)
    tracker.init(FRAMES[0], (230, 100, 40, 40))
    both = tracker.segment(frame, points=[(68, 95), (69, 48)]).mask
    one = tracker.segment(frame, points=[(68, 95)], avoid=[(69, 48)]).mask
    assert both[hat].mean() > 0.8 > 0.2 > one[hat].mean()
    estimate = tracker.update(FRAMES[1])
    assert estimate.mask is None and overlap(estimate.box, PackedMask.of(BLUE[1]).box) > 0.7


def test_only_what_may_be_a_small_object_costs_a_near_view(monkeypatch):
    # In floats, since 8-bit results differ between CPUs.
    made, view, tracker = [], Segmenter.view, keepsight.create("accurate", integers=False)
    monkeypatch.setattr(Segmenter, "view", lambda *arguments: made.append(1) or view(*arguments))
    distance = np.hypot(*np.ogrid[-300:276, -400:560])

    def click(frame, radius):
        made.clear()
        frame[distance < radius] = 30, 40, 230
        return tracker.segment(frame, points=[(400, 300)]).mask

    small = click(np.array(Image.fromarray(ground(0)).resize((960, 576))), 6)
    assert region_similarity(small, distance < 6) > 0.8 and len(made) == 2
    assert click(np.tile(ground(0), (3, 3, 1)), 80)[distance < 75].all() and len(made) == 1


def test_other_trackers_take_a_masks_box_but_no_points():
    assert keepsight.create().init(FRAMES[0], mask=RED[0]).box == (40, 60, 56, 56)
    with pytest.raises(KeepsightError, match="'accurate'"):
        keepsight.create().init(FRAMES[0], points=[(68, 88)])


def test_points_give_png_masks_and_coco_segmentations_both_ways_in_time(video, tmp_path):
    tools = pytest.importorskip("pycocotools.mask")
    words = (
        "--point 78,88 --point 242,120 --start 2 --backward --masks",
        tmp_path / "m",
        "-o",
        tmp_path / "t.json",
    )
    assert run(["track", str(video), *words[0].split(), *map(str, words[1:])]) == 0
    annotations = json.loads((tmp_path / "t.json").read_text())["annotations"]
    assert len(annotations) == 2 * COUNT
    for one in annotations:
        frame, id = one["image_id"], one["track_id"]
        mask = read_labels(tmp_path / "m" / f"{frame:05d}.png") == id
        assert region_similarity(mask, (RED, BLUE)[id - 1][frame]) > 0.8
        assert np.array_equal(tools.decode(one["segmentation"]), mask) and one["area"] == mask.sum()


def test_a_first_mask_keeps_its_ids_and_joins_keyframes(video, tmp_path):
    Image.fromarray(RED[0] * np.uint8(7)).save(tmp_path / "first.png")
    rows = list(
        keepsight.track(video, mask=tmp_path / "first.png", keyframes=[(3, (55, 60, 56, 56), 7)], end=3)
    )
    assert [row.id for row in rows] == [7] * 4 and np.array_equal(rows[0].mask, RED[0])
    assert all(region_similarity(row.mask, RED[row.frame]) > 0.8 for row in rows)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--point 320,5", "outside the frame, which is 320x192"),
        ("--point 1,2,3", "two numbers"),
        ("--point 68,88 --tracker fast", "'accurate'"),
        ("--box 40,60,56,56 --tracker default", "Only the tracker 'accurate' gives masks"),
        ("--point 68,88 " * 256, "256 objects, and an indexed PNG holds 255"),
    ],
    ids=range(5),
)
def test_refusals_leave_no_files(video, tmp_path, capsys, words, message):
    outputs = "--masks", str(tmp_path / "m"), "-o", str(tmp_path / "t.csv")
    assert run(["track", str(video), *words.split(), *outputs]) == 2
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())
