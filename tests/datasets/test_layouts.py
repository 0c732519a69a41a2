import csv
import gzip
import json
from importlib.resources import files

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_data import (
    HEIGHT,
    WIDTH,
    moving_truth,
    white_box,
    write_boxes,
    write_images,
    write_sequence,
    write_video,
)

from keepsight import KeepsightError, datasets
from keepsight.datasets import otb, uav123, vot
from keepsight.training.clips import load_clips


def assert_aligned(sequence):
    """Every true box is on the target in its own frame."""
    found = np.array([white_box(image) for image in sequence.frames()])
    assert len(found) == len(sequence.truth) and sequence.visible.any()
    np.testing.assert_allclose(found[sequence.visible], sequence.truth[sequence.visible], atol=1e-3)


def make_plain(root):
    truth = moving_truth(8)
    write_video(root / "clip" / "video.mp4", truth)
    write_boxes(root / "clip" / "groundtruth.txt", truth)
    truth[:3] = np.nan
    write_boxes(root / "clip" / "groundtruth.2.txt", truth)
    return root, ["clip.2", "clip"]


def make_otb(root):
    truth = moving_truth(6)
    write_images(root / "BlurCar1" / "img", truth, first=247)
    write_boxes(root / "BlurCar1" / "groundtruth_rect.txt", truth, 1, "\t")
    write_images(root / "Human4" / "img", truth)
    (root / "Human4" / "groundtruth_rect.1.txt").touch()
    write_boxes(root / "Human4" / "groundtruth_rect.2.txt", truth, 1)
    (root / "__MACOSX" / "Human4").mkdir(parents=True)
    (root / "Human4" / "._groundtruth_rect.2.txt").write_bytes(b"\0\5")
    return root, ["BlurCar1", "Human4.2"]


def make_got10k(root):
    folder, truth = root / "val" / "GOT-10k_Val_000001", moving_truth(6)
    write_images(folder, truth, "{:08d}.jpg")
    write_boxes(folder / "groundtruth.txt", truth)
    (folder / "cover.label").write_text("8\n8\n0\n3\n8\n8\n")
    (folder / "meta_info.ini").write_text(f"[METAINFO]\nobject_class: box\nresolution: ({WIDTH}, {HEIGHT})\n")
    (root / "val" / "list.txt").write_text(folder.name)
    return root / "val", [folder.name]


def make_lasot(root):
    for name in ("bird-1", "bird-2"):
        folder, truth = root / "bird" / name, moving_truth(5)
        write_images(folder / "img", truth, "{:08d}.jpg")
        write_boxes(folder / "groundtruth.txt", truth, 1)
        (folder / "full_occlusion.txt").write_text("0,1,0,0,0")
        (folder / "out_of_view.txt").write_text("0,0,0,1,0")
    return root, ["bird-1", "bird-2"]


def make_uav123(root):
    truth = moving_truth(421)
    write_images(root / "data_seq" / "UAV123" / "car16", truth, "{:06d}.jpg")
    write_boxes(root / "anno" / "UAV20L" / "car16.txt", truth, 1)
    write_boxes(root / "anno" / "UAV123" / "car16_1.txt", truth[:415], 1)
    truth[417] = np.nan
    write_boxes(root / "anno" / "UAV123" / "car16_2.txt", truth[414:], 1)
    (root / "anno" / "UAV123" / "att").mkdir()
    (root / "anno" / "UAV123" / "att" / "car16_2.txt").write_text("1,0,0,0,1,0,0,0,0,0,0,0")
    return root, ["car16_1", "car16_2"]


def make_vot(root):
    folder = root / "ball"
    write_images(folder / "color", moving_truth(5), "{:08d}.jpg")
    (folder / "sequence").write_text("channels.color=color/%08d.jpg\nformat=default\nname=ball\n")
    (folder / "groundtruth.txt").write_text(
        "10,20,16,12\n11,26,19,20,27,26,19,32\nm12,20,16,12,0,192\n0\nnan,nan,nan,nan\n"
    )
    (folder / "occlusion.tag").write_text("0\n0\n0\n1\n")
    (folder / "size_change.tag").write_text("0\n")
    (root / "list.txt").write_text("ball\n")
    return root, ["ball"]


def make_vid(root):
    snippet, truth = "VID/train/ILSVRC2015_VID_train_0000/ILSVRC2015_train_00000000", moving_truth(7)
    write_images(root / "Data" / snippet, truth, "{:06d}.JPEG", first=0)
    (root / "Annotations" / snippet).mkdir(parents=True)
    for frame, (x, y, w, h) in enumerate(truth.astype(int)):
        corners = f"<xmax>{x + w - 1}</xmax><xmin>{x}</xmin><ymax>{y + h - 1}</ymax><ymin>{y}</ymin>"
        tracks = [track for track, frames in enumerate([(0, 1, 2), (2, 3, 5)]) if frame in frames]
        objects = "".join(
            f"<object><trackid>{t}</trackid><bndbox>{corners}</bndbox></object>" for t in tracks
        )
        (root / "Annotations" / snippet / f"{frame:06d}.xml").write_text(
            f"<annotation>{objects}</annotation>"
        )
    return root, ["ILSVRC2015_train_00000000.0", "ILSVRC2015_train_00000000.1"]


def make_youtube_bb(root):
    truth = moving_truth(45)
    write_video(root / "videos" / "-AB_cd12345.mp4", truth, fps=10)
    rows = ["notdownload,0,0,person,0,present,0.1,0.2,0.1,0.2", "-AB_cd12345,3000,5,bus,0,absent,-1,-1,-1,-1"]
    for second in (1, 2, 4):
        x, y, w, h = truth[10 * second]
        edges = f"{x / WIDTH},{(x + w) / WIDTH},{y / HEIGHT},{(y + h) / HEIGHT}"
        rows.append(f"-AB_cd12345,{second}000,5,bus,0,present,{edges}")
    (root / "yt_bb_detection_train.csv").write_text("\n".join(rows))
    return root, ["-AB_cd12345_5_0"]


@pytest.mark.parametrize(
    "make", [make_plain, make_otb, make_got10k, make_lasot, make_uav123, make_vot, make_vid, make_youtube_bb]
)
def test_each_layout_puts_boxes_on_their_frames_for_eval_and_training(make, tmp_path):
    path, names = make(tmp_path)
    sequences = datasets.load(path)
    assert [one.name for one in sequences] == names
    for sequence, clip in zip(sequences, load_clips(path), strict=True):
        assert_aligned(sequence)
        last = clip.present[-1]
        assert white_box(clip.pixels[last]) == pytest.approx(list(clip.truth[last]))


@pytest.mark.parametrize(
    ("make", "absent"),
    [
        (make_got10k, [2]),
        (make_lasot, [1, 3]),
        (make_uav123, [3]),
        (make_vot, [3, 4]),
        (make_vid, [2]),
        (make_youtube_bb, [20]),
    ],
)
def test_absences(make, absent, tmp_path):
    assert np.flatnonzero(datasets.load(make(tmp_path)[0])[-1].absent).tolist() == absent


@pytest.mark.parametrize(
    ("name", "images", "rows", "kept"),
    [
        ("David", 770, slice(299, 770), 471),
        ("Football1", 81, slice(0, 74), 74),
        ("Tiger1", 354, slice(0, 354), 349),
    ],
)
def test_otb_trims(name, images, rows, kept, tmp_path):
    truth = moving_truth(images)
    write_images(tmp_path / name / "img", truth)
    write_boxes(tmp_path / name / "groundtruth_rect.txt", truth[rows], 1)
    (sequence,) = datasets.load(tmp_path)
    assert len(sequence.truth) == kept
    assert_aligned(sequence)


def test_otb_init_omit_counts_by_file_number(tmp_path):
    make_otb(tmp_path)
    (tmp_path / "initOmit").mkdir()
    (tmp_path / "initOmit" / "blurcar1.txt").write_text("248\t249\n")
    assert datasets.load(tmp_path)[0].unfit_starts == (1, 2)


def test_otb_subsets_and_attributes_match_the_benchmark(shared):
    sequences = datasets.load(shared / "data" / "otb100-truth")
    with (shared / "data" / "otb-attributes.tsv").open() as file:
        rows = {datasets.name_key(row["name"]): row for row in csv.DictReader(file, delimiter="\t")}
    for subset, column in (("otb2013", "in_otb2013"), ("tb50", "in_otb50"), ("otb100", None)):
        chosen = {datasets.name_key(one.name) for one in datasets.select(sequences, subset=subset)}
        assert chosen == {key for key, row in rows.items() if row.get(column) != "no"}
        assert len(chosen) == len(otb.SUBSETS[subset])
    for one in sequences:
        row = rows[datasets.name_key(one.name)]
        assert len(one.truth) == int(row["end_frame"]) - int(row["start_frame"]) + 1
        assert one.attributes == set(row["attributes"].split(","))


def test_uav123_parts_match_got10k():
    pytest.importorskip("got10k")
    for name, part in json.loads((files("got10k") / "datasets" / "uav123.json").read_text())[
        "UAV123"
    ].items():
        source, offset = uav123._stretch(files("got10k"), name, 1)
        assert (source.name, offset or 0) == (part["folder_name"], part["start_frame"] - 1)


def test_uav20l_and_attributes(tmp_path):
    assert datasets.load(make_uav123(tmp_path)[0])[1].attributes == {"SV", "FOC"}
    assert [len(one.truth) for one in datasets.load(tmp_path / "anno" / "UAV20L")] == [421]


def test_vot_tags_become_attributes(tmp_path):
    assert datasets.load(make_vot(tmp_path)[0])[0].attributes == {"occlusion"}


@given(st.lists(st.booleans(), min_size=20, max_size=20).filter(any))
def test_vot_mask_bounds(pixels):
    edges = np.flatnonzero(np.diff(pixels, prepend=False, append=not pixels[-1]))
    points = np.argwhere(np.reshape(pixels, (4, 5)))[:, ::-1] + (7, 9)
    bounds = vot._mask_bounds([7, 9, 5, 4, *np.diff(edges, prepend=0)])
    assert bounds == [*points.min(0), *(np.ptp(points, axis=0) + 1)]


def test_splits_are_never_mixed(tmp_path):
    make_got10k(tmp_path / "got")
    with pytest.raises(KeepsightError, match=r"Give one of its parts: .*val"):
        datasets.load(tmp_path / "got")

    make_vid(tmp_path / "vid")
    (tmp_path / "vid" / "Annotations" / "VID" / "val").mkdir()
    with pytest.raises(KeepsightError, match="several splits"):
        datasets.load(tmp_path / "vid")
    assert len(datasets.load(tmp_path / "vid" / "Data" / "VID" / "train")) == 2

    root, _ = make_lasot(tmp_path / "lasot")
    (root / "training_set.txt").write_text("bird-1\n")
    (root / "testing_set.txt").write_text("bird-2\n")
    with pytest.raises(KeepsightError, match="several splits"):
        datasets.load(root)
    assert [one.name for one in datasets.load(root / "testing_set.txt")] == ["bird-2"]


def test_youtube_bb_table_forms(tmp_path):
    table = make_youtube_bb(tmp_path)[0] / "yt_bb_detection_train.csv"
    text, truth = table.read_text(), datasets.load(table)[0].truth
    packed = tmp_path / "packed.csv.gz"
    packed.write_bytes(gzip.compress(f"\ufeffyoutube_id,timestamp_ms\r\n\r\n{text}".encode()))
    np.testing.assert_array_equal(datasets.load(packed)[0].truth, truth)
    for old, new, message in (
        ("4000", "9000", "ends at 4.4 s"),
        (",absent", ",gone", "Line 2"),
        ("-AB", "X", "No row"),
    ):
        table.write_text(text.replace(old, new))
        with pytest.raises(KeepsightError, match=message):
            datasets.load(table)


@pytest.mark.parametrize("rows", [5, 7])
def test_counts_that_differ_are_an_error(rows, tmp_path):
    write_sequence(tmp_path / "walk", 6)
    write_boxes(tmp_path / "walk" / "groundtruth.txt", moving_truth(rows))
    with pytest.raises(KeepsightError, match=f"walk has {rows} boxes, but .* has 6 frames"):
        datasets.load(tmp_path)[0].frames()


@pytest.mark.parametrize("name", ["Human4-2", "Human4_2", "human4.2", "Human4"])
def test_spellings_select_one_sequence(name, tmp_path):
    assert [one.name for one in datasets.select(datasets.load(make_otb(tmp_path)[0]), [name])] == ["Human4.2"]


def test_what_is_no_data_set_is_refused(tmp_path):
    with pytest.raises(KeepsightError, match="no data set at"):
        datasets.load(tmp_path / "nothing")
    with pytest.raises(KeepsightError, match="not a data set in a known layout"):
        datasets.load(tmp_path)
    write_sequence(tmp_path / "a", 2)
    write_images(tmp_path / "b" / "img", moving_truth(2))
    with pytest.raises(KeepsightError, match="b has footage, but no groundtruth"):
        datasets.load(tmp_path)
    (tmp_path / "b" / "groundtruth.txt").touch()
    with pytest.raises(KeepsightError, match=r"file of b .* is empty"):
        datasets.load(tmp_path)
