"""Each export, loaded by the program that it is for."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import yaml
from footage import HEIGHT, UNEVEN, WIDTH, number_of, numbered, numbered_video, spot_box, spot_tracker

import keepsight
from keepsight import EndedEarlyError, KeepsightError
from keepsight.formats.reading import read_track
from keepsight.pipeline import save
from keepsight.video import open_source

COUNT, HIDDEN = 20, (8, 9)
ODD = ['no: <b>&"é猫" #1', "1e3"]
# The second object is a wider box on the same square, and crosses the left border at first.
WIDE = {frame: (spot_box(frame).x - 15, 40, 50, 20) for frame in range(COUNT)}
KEYS = [(0, spot_box(0), 1), (14, None, 1), (0, WIDE[0], 2), (17, None, 2)]
KEPT = [frame for frame in range(COUNT) if frame not in HIDDEN]


def expected(frame):
    """Corners by label."""
    boxes = {ODD[0]: spot_box(frame)} if frame < 14 else {}
    boxes |= {ODD[1]: WIDE[frame]} if frame < 17 else {}
    corners = {label: (max(x, 0), y, x + w, y + h) for label, (x, y, w, h) in boxes.items()}
    return {} if frame in HIDDEN else {label: pytest.approx(one, abs=0.3) for label, one in corners.items()}


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return numbered_video(tmp_path_factory.mktemp("clip") / "a & b.mp4", COUNT, HIDDEN)


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def spot(clip, keyframes=KEYS, labels=ODD, **options):
    return keepsight.track(clip, keyframes=keyframes, labels=labels, tracker=spot_tracker(), **options)


def picture(path):
    return np.asarray(PIL.Image.open(path))


def files():
    return sorted(path.as_posix() for path in Path().rglob("*") if path.is_file())


def test_pycocotools_loads_coco_and_scores_it_perfectly_against_itself(clip):
    coco, scoring = (pytest.importorskip(f"pycocotools.{name}") for name in ("coco", "cocoeval"))
    save(spot(clip), "t.json", frames="pics")
    dataset, loaded = coco.COCO("t.json"), {}
    for image in dataset.loadImgs(dataset.getImgIds()):
        boxes = loaded[number_of(picture(Path("pics", image["file_name"])))] = {}
        for one in dataset.loadAnns(dataset.getAnnIds(imgIds=[image["id"]])):
            (x, y, w, h), label = one["bbox"], dataset.cats[one["category_id"]]["name"]
            boxes[label] = (x, y, x + w, y + h)
            assert one["track_id"] == ODD.index(label) + 1
    assert loaded == {frame: expected(frame) for frame in KEPT} and len(files()) == len(KEPT) + 1
    scores = scoring.COCOeval(dataset, dataset.loadRes([dict(one) for one in dataset.anns.values()]), "bbox")
    for step in (scores.evaluate, scores.accumulate, scores.summarize):
        step()
    assert scores.stats[0] == pytest.approx(1)


def test_supervision_loads_yolo(clip):
    supervision = pytest.importorskip("supervision")
    save(spot(clip), "set", "yolo", frames="set/images")
    dataset = supervision.DetectionDataset.from_yolo("set/images", "set/labels", "set/data.yaml")
    loaded = {
        number_of(image): {dataset.classes[c]: box for c, box in zip(found.class_id, found.xyxy, strict=True)}
        for _, image, found in dataset
    }
    assert dataset.classes == ODD and loaded == {frame: expected(frame) for frame in KEPT}


def test_datumaro_loads_cvat(clip):
    cvat = pytest.importorskip("datumaro.plugins.data_formats.cvat.base")
    save(spot(clip), "t.xml")
    loaded = {frame: {} for frame in range(COUNT)}
    for item in cvat.CvatBase("t.xml"):
        for box in item.annotations:
            if not box.attributes["outside"]:
                assert box.attributes["track_id"] == box.label
                loaded[item.attributes["frame"]][ODD[box.label]] = box.points
    assert [label.name for label in next(iter(cvat.CvatBase("t.xml").categories().values()))] == ODD
    assert loaded == {frame: expected(frame) for frame in range(COUNT)}


def melt(project):
    """The pictures that MLT draws."""
    if not shutil.which("melt"):
        pytest.skip("needs MLT's melt")
    command = [
        "melt",
        "-quiet",
        project,
        "-consumer",
        "avformat:out.nut",
        "vcodec=ffv1",
        "an=1",
        "real_time=-1",
    ]
    subprocess.run(command, check=True, timeout=300, stdin=subprocess.DEVNULL, capture_output=True)
    return [one.image for one in open_source("out.nut")]


@pytest.mark.parametrize("times", [None, UNEVEN])
def test_melt_draws_each_box_on_its_own_frame(times):
    source = numbered_video(Path("a & b.mp4"), COUNT, times=times)
    # Boxes that jump, so that a slip of one frame shows.
    boxes = {frame: (10 + 7 * frame, 66, 12, 20) for frame in range(3, COUNT)}
    save(spot(source, boxes, ODD[:1]), "t.mlt")
    shown = set()
    for image in melt("t.mlt"):
        ys, xs = np.nonzero(image[..., 1].astype(int) - image[..., 2] > 90)
        x, y, w, h = boxes[max(number_of(image), 3)]
        assert image.shape[:2] == (HEIGHT, WIDTH)
        assert (xs.min(), ys.min(), xs.max(), ys.max()) == pytest.approx((x, y, x + w, y + h), abs=2)
        shown.add(number_of(image))
    assert len(shown) >= (COUNT if times is None else 12)


def test_mlt_keeps_labels_as_text_and_marks_the_keyframes_that_shotcut_copies(clip):
    save(spot(clip), "t.mlt")
    melt("t.mlt")
    subprocess.run(["melt", "t.mlt", "-consumer", "xml:saved.mlt"], check=True, stdin=subprocess.DEVNULL)
    track = read_track("saved.mlt", open_source(clip))
    for frame in range(COUNT):
        rows = (row for row in track if row.frame == frame and not row.lost)
        assert {row.label: (row.x, row.y, row.x + row.w, row.y + row.h) for row in rows} == expected(frame)
    assert re.findall(r"(\d+)~=", Path("t.mlt").read_text("utf-8")) == ["0", "5", "10", "15"] * 2


@pytest.mark.parametrize("more", [[], [(6, spot_box(6), 1)]], ids=["one pass", "two passes"])
def test_every_nth_picture_is_saved_clean_beside_a_render(clip, more):
    sampler = save(spot(clip, KEYS + more), "set/t.json", frames="set", every=3, video="t.mp4")
    frames = [0, 3, 6, 12, 15, 18]
    assert files() == [*(f"set/{frame:06d}.jpg" for frame in frames), "set/t.json", "t.mp4"]
    assert (sampler.kept, sampler.left_out) == (6, 1)
    for frame in frames:
        assert np.abs(picture(f"set/{frame:06d}.jpg").astype(int) - numbered(frame)).max() < 40


def test_frames_before_an_object_s_first_keyframe_are_left_out_unless_it_is_absent(clip):
    keys = [(0, spot_box(0), 1), (3, None, 2), (5, WIDE[5], 2)]
    save(spot(clip, keys, end=6), "set", "yolo")
    assert files() == ["set/data.yaml", *(f"set/labels/00000{frame}.txt" for frame in (3, 4, 5, 6))]


@pytest.mark.parametrize(
    ("output", "frames", "written"),
    [
        ("set", "set", "set/data.yaml set/images/000000.jpg set/labels/000000.txt"),
        ("set", "pics", "pics/000000.jpg set/data.yaml set/images/000000.jpg set/labels/000000.txt"),
        ("labels/a", "images/a", "images/a/000000.jpg labels/a/000000.txt labels/a/data.yaml"),
    ],
)
def test_yolo_s_pictures_are_where_loaders_look(clip, output, frames, written):
    save(spot(clip, end=0), output, "yolo", frames=frames)
    assert files() == written.split()
    folder = yaml.safe_load(Path(output, "data.yaml").read_bytes())["train"]
    assert Path(output, folder, "000000.jpg").exists()
    assert len(read_track(output, open_source(clip))) == 2


def test_a_folder_s_labels_are_named_after_its_pictures():
    Path("img").mkdir()
    for frame in range(3):
        PIL.Image.fromarray(numbered(frame)).save(f"img/{frame + 1}.png")
    save(spot("img", KEYS[:1], []), "set", "yolo")
    save(spot("img", KEYS[:1], []), "t.json")
    assert [image["file_name"] for image in json.loads(Path("t.json").read_text())["images"]] == [
        "1.png",
        "2.png",
        "3.png",
    ]
    assert Path("set/labels/3.txt").exists()
    assert [row.frame for row in read_track("set", open_source("img"))] == [0, 1, 2]


@pytest.mark.parametrize(
    ("output", "format", "frames"),
    [("full", "yolo", None), ("new", "yolo", "full"), ("t.json", None, "full")],
)
def test_a_folder_with_files_is_left_alone(clip, output, format, frames):
    Path("full").mkdir()
    Path("full/notes.txt").touch()
    with pytest.raises(KeepsightError, match="full is not empty"):
        save(spot(clip), output, format, frames=frames)
    assert sorted(map(str, Path().rglob("*"))) == ["full", str(Path("full/notes.txt"))]


@pytest.mark.parametrize("format", ["coco", "yolo"])
def test_a_stopped_run_leaves_a_set_whose_pictures_all_have_their_boxes(clip, format):
    run = spot(clip)
    run.progress.watchers.append(lambda one, _: one.index == 4 and run.stop())
    with pytest.raises(EndedEarlyError):
        save(run, "set", format, frames="pics")
    assert len(list(Path("pics").iterdir())) == 5 and len(read_track("set", open_source(clip))) == 10
