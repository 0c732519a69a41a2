import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.cotracking import vote
from keepsight.cotracking.sampling import grid
from keepsight.cotracking.states import SHAPES, States, summarise
from keepsight.cotracking.table import TablePolicy
from keepsight.cotracking.uncertainty import MARGINS, ClassicRule, histogram, queried, score

SCORES = st.lists(st.floats(0, 1, width=32), min_size=1).map(np.float32)


@given(SCORES)
def test_the_histogram_keeps_the_mean_uncertainty(scores):
    assert histogram(scores).sum() == pytest.approx(1)
    assert summarise(histogram(scores)).mean == pytest.approx((1 - 2 * abs(scores - 0.5)).mean(), abs=0.0051)


@given(SCORES)
def test_wider_margins_query_more_from_only_ties_to_all(scores):
    counts = [queried(scores, margin).sum() for margin in MARGINS]
    assert counts == sorted(counts)
    assert (counts[0], counts[-1]) == ((scores == 0.5).sum(), len(scores))


@pytest.mark.parametrize(
    ("scores", "shape"),
    [([0, 1], "certain"), ([0.5, 0.45], "uncertain"), ([0, 0.5], "two-peaked"), ([0, 0.25, 0.5], "flat")],
)
def test_shapes(scores, shape):
    assert SHAPES[summarise(histogram(np.float32(scores))).shape] == shape


def test_fitted_levels_are_equally_full():
    random = np.random.default_rng(0)
    histograms = [histogram(score(random.normal(random.uniform(-5, -2), 1, 289))) for _ in range(400)]
    states = States.fit(histograms, 4, 2)
    levels = np.bincount([states.row(one) // len(SHAPES) for one in histograms])
    assert states.size == 32 and levels == pytest.approx([50] * 8, abs=3)


def test_a_table_is_greedy_where_it_has_evidence_and_falls_back_elsewhere():
    states = States(np.float32([]), np.float32([[]]))
    values, visits = np.tile(-abs(np.arange(25) - 7.0), (4, 1)), np.full((4, 25), 100)
    values[0, 22], visits[0, 22] = 5, 1  # luck
    visits[1] = 1
    policy = TablePolicy(states, values, visits, fallback=18)
    assert policy(histogram(np.float32([0]))) == 7
    assert policy(histogram(np.float32([0.5]))) == 18


def test_classic_cotracking_defers_votes_and_learns_whom_to_trust():
    rule = ClassicRule()
    merged = rule(np.float32([0.1, -2, 4]), np.float32([-3, 0.1, -1]))
    assert merged[:2] == pytest.approx([-3, -2], abs=1e-3)
    assert score(merged[2]) == pytest.approx((score(np.float32(4)) + score(np.float32(-1))) / 2)
    assert rule.agreement[0] > rule.agreement[1]


@given(st.floats(-0.5, 0.5), st.floats(-0.5, 0.5))
def test_the_vote_finds_a_peak_between_samples_and_ignores_a_look_alike(x, y):
    samples = grid(4)
    logits = (7 * np.exp(-np.square(samples.shifts - (x, y)).sum(1) / 2)).astype(np.float32)
    logits[0] = 7
    assert vote.position(logits, samples, len(logits) // 2) == pytest.approx([x, y], abs=0.1)
