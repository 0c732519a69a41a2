"""Rules that are particular to one benchmark's own toolkit. The expected values follow from its source."""

from copy import replace
from pathlib import Path

import numpy as np
import pytest
from made_data import moving_truth, write_boxes, write_images

from keepsight import KeepsightError, datasets, evaluation
from keepsight.evaluation import Run
from keepsight.evaluation.protocols import SCALES, Start, start_box, undo_start


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stored_score(dataset, name, boxes):
    write_boxes(Path(f"out/mine/{name}.txt"), boxes, 1)
    return evaluation.read_scores(datasets.load(dataset), [Path("out")])["mine"][0]


@pytest.mark.parametrize("variant", SCALES)
def test_sre_does_not_punish_keeping_the_scale_that_was_given(variant):
    sequence = datasets.Sequence("made", np.tile([100.0, 80, 200, 100], (5, 1)), Path("nowhere"))
    start = Start(0, "sre", variant)
    run = replace(Run.blank(5, start), boxes=np.tile(start_box(sequence, start, 640, 480), (5, 1)))
    assert evaluation.score_sequence(sequence, run).auc == pytest.approx(100 * 20 / 21)


def test_sre_rounds_as_otbs_toolkit_does():
    boxes = np.array([[10.0, 20, 33, 17], [-1, 4.6, 8.5, 6]])
    # Counted from 1: centres (27, 29), sides (41.25, 21.25), corner (6.375, 18.375).
    assert undo_start(boxes, Start(0, "sre", "scale-080"))[0].tolist() == [5, 17, 41, 21]
    # The corner (0, 5.6) loses half a pixel, and halves round away from zero.
    assert undo_start(boxes, Start(0, "sre", "left")).tolist() == [[10, 20, 33, 17], [-2, 4, 9, 6]]


def test_uav123_counts_nan_frames_as_a_miss_in_success_and_a_hit_in_precision():
    boxes, truth = moving_truth(10), moving_truth(10)
    truth[4:7] = np.nan
    write_boxes(Path("uav/anno/UAV123/bike1.txt"), truth, 1)
    score = stored_score("uav", "bike1", boxes)
    assert (score.frames, score.success_50, score.precision) == (10, 70, 100)
    # A gap in the results is filled from the row before, but not across an absence.
    boxes[2] = boxes[6:8] = np.nan
    score = stored_score("uav", "bike1", boxes)
    assert (score.success_50, score.precision) == (60, 90)


def write_lasot(truth):
    write_boxes(Path("lasot/cat/cat-1/groundtruth.txt"), truth, 1)
    Path("lasot/cat/cat-1/out_of_view.txt").write_text("0,1,0,0,0")


def test_lasot_alone_cuts_surplus_rows_with_a_notice(caplog):
    write_lasot(moving_truth(5))
    assert stored_score("lasot", "cat-1", moving_truth(8)).success_50 == 80
    assert "8 boxes for 5 frames" in caplog.text
    with pytest.raises(KeepsightError, match="has 4 boxes"):
        stored_score("lasot", "cat-1", moving_truth(4))
    write_boxes(Path("plain/cat-1/groundtruth.txt"), moving_truth(5))
    with pytest.raises(KeepsightError, match="has 8 boxes"):
        stored_score("plain", "cat-1", moving_truth(8))


def test_lasot_tells_an_absent_target_from_an_unusable_box():
    truth = moving_truth(5)
    truth[3] = -1, -1, 0, 0
    write_lasot(truth)
    score = stored_score("lasot", "cat-1", moving_truth(5))
    assert (score.success_50, score.precision, score.normalised_precision) == (60, 80, 80)


def test_vots_ignore_mask_is_no_target():
    write_images(Path("vot/ball/color"), moving_truth(3))
    for name in ("1", "2", "_ignore"):
        Path(f"vot/ball/groundtruth_{name}.txt").write_text("m12,20,16,12,0,192\n" * 3)
    assert [one.name for one in datasets.load("vot")] == ["ball.1", "ball.2"]


@pytest.mark.parametrize("rows", [1, 4])
@pytest.mark.parametrize(
    ("root", "mark", "text"),
    [("vot", "notes", ""), ("test", "occlusion.label", "0\n"), ("vot", "sequence", "fps=30\nlength=6\n")],
)
def test_short_vot_annotations_are_never_padded(root, mark, text, rows):
    write_images(Path(root, "ball"), moving_truth(6))
    write_boxes(Path(root, "ball/groundtruth.txt"), moving_truth(rows))
    Path(root, "list.txt").write_text("ball\n")
    Path(root, "ball", mark).write_text(text)
    with pytest.raises(KeepsightError, match=f"has {rows} (boxes|rows), but .* 6 frames"):
        datasets.load(root)[0].frames()
