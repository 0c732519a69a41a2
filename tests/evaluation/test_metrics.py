from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_data import moving_truth

from keepsight import KeepsightError, datasets, evaluation
from keepsight.datasets import Sequence
from keepsight.evaluation import Run, metrics, protocols

SEEDS = st.integers(0, 10**6)


def sequence_of(truth, **fields):
    return Sequence("made", np.array(truth, float), Path("nowhere"), **fields)


def run_of(boxes, start=0, **fields):
    return replace(Run.blank(len(boxes), start), boxes=np.array(boxes, float), **fields)


def summary(sequence, *runs):
    return evaluation.summarise([evaluation.score_sequence(sequence, *runs)])


def random_pair(seed, count=40):
    random = np.random.default_rng(seed)
    truth = random.uniform(5, 90, (count, 4))
    return np.abs(truth + random.normal(0, 8, truth.shape)).round(random.integers(3)) + 1, truth


@given(SEEDS)
def test_truth_against_itself_scores_20_of_21(seed):
    _, truth = random_pair(seed)
    figures = summary(sequence_of(truth), run_of(truth))
    assert figures["auc"] == pytest.approx(100 * 20 / 21)
    assert [
        figures[name] for name in ("precision", "normalised_precision", "ao", "f_score")
    ] == pytest.approx([100] * 4)


def test_absent_frames_are_left_out_except_on_lasot():
    boxes, truth = moving_truth(10), moving_truth(10)
    truth[6:] = np.nan
    assert summary(sequence_of(truth), run_of(boxes))["success_50"] == 100
    lasot = summary(sequence_of(truth, benchmark="lasot"), run_of(boxes))
    assert lasot["success_50"] == lasot["precision"] == lasot["normalised_precision"] == 60


def test_a_missing_box_takes_the_one_before_except_on_got10k():
    truth = np.tile([5.0, 5, 10, 10], (4, 1))
    boxes = [[50, 50, 1, 1], [np.nan] * 4, [0, 0, 0, 0], truth[0]]
    assert summary(sequence_of(truth), run_of(boxes))["success_50"] == 100
    assert summary(sequence_of(truth, benchmark="got10k"), run_of(boxes))["ao"] == pytest.approx(100 / 3)


def test_normalised_error_is_in_target_sizes():
    assert metrics.normalised_errors(
        np.array([[30.0, 4, 100, 10]]), np.array([[0.0, 0, 100, 10]])
    ) == pytest.approx(0.5)


def test_runs_from_several_starts_are_pooled_over_frames():
    truth = moving_truth(10)
    wrong = truth + np.array([50, 0, 0, 0])
    assert summary(sequence_of(truth), run_of(truth), run_of(wrong, 5))["success_50"] == pytest.approx(
        100 * 11 / 15
    )


def test_f_score_rewards_knowing_that_the_target_is_gone():
    boxes, truth = moving_truth(11), moving_truth(11)
    truth[6:] = np.nan
    knowing = run_of(boxes, confidence=np.r_[np.full(6, 0.9), np.full(5, 0.2)])
    assert summary(sequence_of(truth), knowing)["f_score"] == pytest.approx(100)
    assert summary(sequence_of(truth), run_of(boxes))["f_score"] == pytest.approx(200 / 3)
    unsaid = sequence_of(truth, unannotated=np.arange(11) >= 6)
    assert summary(unsaid, run_of(boxes))["f_score"] == pytest.approx(100)


@given(SEEDS)
def test_f_score_equals_a_plain_search(seed):
    random = np.random.default_rng(seed)
    sequences = [metrics.Detections(random.random(9), random.random(9).round(1), 12) for _ in range(3)]
    best = 0
    for threshold in np.arange(11) / 10:
        kept = [one.overlaps[one.confidence >= threshold] for one in sequences]
        precision, recall = np.mean([(own.mean() if len(own) else 1, own.sum() / 12) for own in kept], axis=0)
        best = max(best, 200 * precision * recall / (precision + recall))
    assert metrics.long_term(sequences).f_score == pytest.approx(best)


def test_paired_bootstrap():
    random = np.random.default_rng(0)
    baseline, gains = random.uniform(0, 90, 200), random.normal(2, 3, 200)
    interval = evaluation.paired_bootstrap(baseline + gains, baseline)
    assert interval.mean == pytest.approx(gains.mean())
    assert interval.high - interval.low == pytest.approx(2 * 1.96 * gains.std() / np.sqrt(200), rel=0.05)
    with pytest.raises(KeepsightError, match="equally long"):
        evaluation.paired_bootstrap([1, 2], [1])


def test_tre_spreads_twenty_starts_over_fit_frames():
    truth = moving_truth(214)
    truth[50:55] = np.nan
    frames = [start.frame for start in protocols.starts(sequence_of(truth), "tre")]
    assert frames == [*range(0, 50, 10), *range(55, 195, 10), 194]
    omitted = protocols.starts(sequence_of(truth, unfit_starts=tuple(range(30, 90))), "tre")
    assert len(omitted) == 20 and not any(30 <= start.frame < 90 for start in omitted)
    assert [start.frame for start in protocols.starts(sequence_of(truth[:5]), "tre")] == [0]


def test_sre_disturbs_the_box_as_otb_does():
    sequence = sequence_of([[2, 50, 35, 20]])
    boxes = {
        start.variant: protocols.start_box(sequence, start, 200, 71)
        for start in protocols.starts(sequence, "sre")
    }
    assert len(set(boxes.values())) == 12
    assert boxes["right"] == (6, 50, 35, 20)
    assert boxes["left"] == (0, 50, 35, 20)
    assert boxes["down"] == (2, 52, 35, 19)
    assert boxes["top-right"] == (2, 48, 39, 22)
    assert boxes["scale-080"] == (6, 52, 28, 16)


@given(SEEDS)
def test_otb_curves_equal_got10ks(seed):
    boxes, truth = random_pair(seed)
    score = evaluation.score_sequence(sequence_of(truth), run_of(boxes))
    success, precision = got10k_curves(boxes, truth)
    np.testing.assert_allclose(score.success_curve, success, atol=1e-9)
    np.testing.assert_allclose(score.precision_curve, precision, atol=1e-9)


def got10k_curves(boxes, truth):
    # Made without its constructor, which downloads the data set.
    experiment = object.__new__(pytest.importorskip("got10k.experiments").ExperimentOTB)
    experiment.nbins_iou, experiment.nbins_ce = 21, 51
    return experiment._calc_curves(*experiment._calc_metrics(np.vstack([truth[:1], boxes[1:]]), truth))


def test_published_boxes_score_as_in_the_paper_and_in_got10k(shared):
    sequences = datasets.load(shared / "data" / "otb100-truth")
    scores = evaluation.read_scores(sequences, [shared / "peers" / "results"], ["SRDCF"])["SRDCF"]
    in_2013 = datasets.select(sequences, subset="otb2013")
    figures = evaluation.summarise([one for one in scores if one.sequence in in_2013])
    assert (round(figures["success_60"], 2), round(figures["precision"], 2)) == (70.98, 83.79)

    whole = [one for one in scores if one.sequence.visible.all()]
    assert len(whole) == 98
    for one in whole:
        boxes = np.loadtxt(shared / "peers" / "results" / "SRDCF" / f"{one.sequence.name}.txt", delimiter=",")
        success, precision = got10k_curves(boxes, one.sequence.truth + np.array([1, 1, 0, 0]))
        np.testing.assert_allclose(one.success_curve, success, atol=1e-9, err_msg=one.sequence.name)
        np.testing.assert_allclose(one.precision_curve, precision, atol=1e-9, err_msg=one.sequence.name)
