"""The `starts` protocol."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_data import White, moving_truth, spec, write_boxes, write_video

from keepsight import Box, Estimate, datasets, evaluation
from keepsight.cli.app import run
from keepsight.datasets import Sequence
from keepsight.evaluation import Run, running
from keepsight.evaluation.protocols import starts


def sequence_of(truth, **fields):
    return Sequence("made", np.array(truth, float), Path("nowhere"), **fields)


def ends(truth):
    ways = [start.frames(len(truth)) for start in starts(sequence_of(truth), "starts")]
    return [(way[0], way[-1]) for way in ways]


def test_runs_head_for_the_far_end_for_at_most_300_frames():
    assert ends(moving_truth(12)) == [(0, 11), (4, 11), (7, 0), (11, 0)]
    assert ends(moving_truth(1000)) == [(0, 299), (333, 632), (666, 367), (999, 700)]


def test_absent_and_tiny_targets_are_no_starts():
    truth = moving_truth(20)
    truth[:9], truth[17:, 3] = np.nan, 3.9
    assert ends(truth) == [(9, 19), (11, 0), (14, 0), (16, 0)]


@given(st.lists(st.sampled_from([np.nan, 2, 9]), min_size=1, max_size=700).filter(lambda w: 2 in w or 9 in w))
def test_there_are_always_four_runs_within_the_sequence(widths):
    truth = np.outer(widths, np.ones(4))
    found = ends(truth)
    assert len(found) == 4
    for first, last in found:
        assert widths[first] == np.nanmax(widths) and 0 <= last < len(widths) and abs(last - first) < 300


@pytest.mark.parametrize("benchmark", ["folder", "lasot"])
def test_each_run_weighs_the_same_and_only_frames_that_show_the_target_count(benchmark):
    truth = moving_truth(11)
    truth[9] = np.nan
    sequence = sequence_of(truth, benchmark=benchmark)
    runs = [Run.blank(11, start) for start in starts(sequence, "starts")]
    assert [one.start for one in runs] == [0, 3, 6, 10]
    for one in runs:
        one.boxes[one.frames], one.lost[9] = moving_truth(11)[one.frames], True
    runs[2].boxes[:4, 1] += 40  # four of its seven frames are wrong, and it flags one of them
    runs[2].lost[0] = True
    score = evaluation.score_sequence(sequence, *runs)
    assert score.auc == pytest.approx(100 * 20 / 21 * (3 + 3 / 7) / 4)
    assert (score.false_lost, score.wrong_unflagged) == pytest.approx((100 / 7 / 4, 300 / 7 / 4))
    assert score.pooled_auc == pytest.approx(100 * 20 / 21 * 30 / 34)


@pytest.fixture
def clip(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(Path("data/clip/video.mp4"), moving_truth(12))
    write_boxes(Path("data/clip/groundtruth.txt"), moving_truth(12))
    return datasets.load("data")


class Scribbler(White):
    def update(self, frame):
        box = Box(*super().update(frame))
        frame[:] = 0
        return Estimate(box, 1.0, False)


@pytest.mark.parametrize(("budget", "readings"), [(running.SHARED_BYTES, 1), (1000, 5)])
def test_frames_are_decoded_once_where_they_fit(budget, readings, clip, monkeypatch):
    calls, pictures = [], Sequence.pictures
    monkeypatch.setattr(Sequence, "pictures", lambda *given: calls.append(given) or pictures(*given))
    monkeypatch.setattr(running, "SHARED_BYTES", budget)
    assert evaluation.score(Scribbler, clip, "starts") == pytest.approx(100 * 20 / 21)
    assert len(calls) == readings


def test_eval_stores_what_report_scores(clip, capsys):
    trackers = ["--tracker", spec("White"), "--tracker", spec("Still", answer="lost")]
    assert run(["eval", "data", *trackers, "-o", "out", "--protocol", "starts"]) == 0
    assert "False lost" in capsys.readouterr().out
    backward = np.loadtxt("out/White/starts/clip.from-7.txt", delimiter=",")
    np.testing.assert_array_equal(backward, moving_truth(8)[::-1])
    assert run(["report", "data", "out", "--protocol", "starts", "--json"]) == 0
    white, still = json.loads(capsys.readouterr().out).values()
    assert (white["auc"], white["false_lost"], white["wrong_unflagged"]) == (pytest.approx(2000 / 21), 0, 0)
    assert still["false_lost"] == pytest.approx(100 * (11 / 12 + 7 / 8) / 2)
