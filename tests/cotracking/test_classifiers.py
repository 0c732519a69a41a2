import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.cotracking import knn, svm
from keepsight.cotracking.features import CHANNELS

ROWS, COLUMNS, REACH = 6, 4, 3
EVERYTHING = np.ones((2 * REACH + 1, 2 * REACH + 1), bool)
CENTRE = EVERYTHING.size // 2


def random_map(seed):
    shape = ROWS + 2 * REACH, COLUMNS + 2 * REACH, CHANNELS
    return np.random.default_rng(seed).normal(0, 0.2, shape).astype(np.float32)


def trained(part_cost=0.015, memory=5):
    model = svm.PartSvm(ROWS, COLUMNS, REACH, memory, part_cost)
    model.add(0, random_map(0), [])
    model.retrain()
    return model


def quarter(features, part, y, x):
    top, left = y + part // 2 * ROWS // 2, x + part % 2 * COLUMNS // 2
    return features[top : top + ROWS // 2, left : left + COLUMNS // 2].reshape(ROWS // 2, -1)


@given(st.integers(1, 99), st.integers(0, 2 * REACH), st.integers(0, 2 * REACH))
def test_a_score_is_the_root_plus_each_parts_best_place(seed, y, x):
    model, features = svm.PartSvm(ROWS, COLUMNS, REACH, 5, 0.3), random_map(seed)
    model.filters[:] = np.random.default_rng(seed).normal(0, 0.2, model.filters.shape)
    places = itertools.product(range(2 * REACH + 1), repeat=2)
    places = [(v, u) for v, u in places if max(abs(v - y), abs(u - x)) <= 1]
    expected = sum(
        np.vdot(model.filters[svm.ROOT, part], quarter(features, part, y, x))
        + max(
            np.vdot(model.filters[svm.MOVABLE, part], quarter(features, part, v, u))
            - 0.3 * ((v - y) ** 2 + (u - x) ** 2)
            for v, u in places
        )
        for part in range(svm.PARTS)
    )
    wanted = np.zeros_like(EVERYTHING)
    wanted[y, x] = True
    assert model.logits(features, wanted) == pytest.approx([expected * svm.LOGITS_A_MARGIN], abs=1e-3)


def test_parts_follow_a_deformed_target():
    model, bent = trained(), random_map(0)
    lower = np.s_[REACH + ROWS // 2 :]
    bent[lower] = np.roll(bent[lower], 1, axis=1)
    assert model.logits(bent, EVERYTHING)[CENTRE] > model.rigid_logits(bent[None])[0, CENTRE] + 0.5


def test_rigid_scores_are_those_of_parts_that_cannot_afford_to_move():
    model, maps = trained(part_cost=100), np.array([random_map(1), random_map(2)])
    model.add(1, maps[0], [])
    model.retrain()
    expected = [model.logits(one, EVERYTHING) for one in maps]
    np.testing.assert_allclose(model.rigid_logits(maps), expected, atol=1e-4)


def test_the_solver_reaches_the_optimum_of_the_squared_hinge():
    model = trained(part_cost=100)
    (frame,) = model.frames
    for _ in range(30):
        model._mine(frame)
    gap = (
        frame.grid.bounds
        - model.logits(random_map(0), EVERYTHING).reshape(EVERYTHING.shape) / svm.LOGITS_A_MARGIN
    )
    signs = np.where(frame.grid.bounds >= 1, 1, -1)
    # At the optimum, each dual is its sample's violation over the slack.
    assert frame.grid.duals * svm.FIRST_SLACK == pytest.approx(signs * np.maximum(signs * gap, 0), abs=1e-3)
    assert frame.grid.duals[REACH, REACH] > 0


def test_the_long_memory_is_bounded_spread_out_and_forgets_exactly():
    model = trained(memory=8)
    for time in range(1, 201):
        model.add(time, random_map(time), [random_map(time)[:ROWS, :COLUMNS]])
        if time % 2 == 0:
            model.retrain()
    times = [frame.time for frame in model.frames]
    assert len(times) == 8 and times[0] == 0 and times[-2:] == [199, 200] and 0 < times[1] < 120
    for frame in model.frames:
        model._descend(frame, forget=True)
    assert abs(model.filters).max() < 1e-5


@given(st.integers(1, 9), st.integers(1, 9), st.integers(1, 4))
def test_nearest_similarities_equal_a_sort(stored, samples, count):
    random = np.random.default_rng(stored)
    a, b = (random.uniform(0, 0.1, (rows, 40)).astype(np.float32) for rows in (stored, samples))
    expected = -np.sort(-(a @ b.T), axis=0)[:count]
    assert knn._nearest(knn._similarities(a, b), count)[:stored] == pytest.approx(expected, abs=1e-5)


def test_the_short_memory_forgets_all_but_the_first_target():
    memory = knn.ShortMemory(ROWS, COLUMNS, span=3, neighbours=1)
    first, second, third, *background = (memory.describe(random_map(seed))[0] for seed in range(8))
    memory.start(first, np.array(background))
    memory.add(second, np.array(background))
    assert (memory.logits(np.array([first, second, background[0]])) > 0).tolist() == [True, True, False]
    for _ in range(3):
        memory.add(third, np.array(background))
    assert (memory.logits(np.array([first, second, third])) > 0).tolist() == [True, False, True]
