import math

import numpy as np
import pytest
from textures import HOME, box_at, picture

from keepsight.box import Box, overlap
from keepsight.core.frames import as_frame
from keepsight.training.adaptive import episodes
from keepsight.training.clips import Clip, Moment

STILL = [Moment(as_frame(picture(HOME)), box_at(HOME))] * (episodes.LENGTH + 1)


@pytest.fixture
def edited(tmp_path):
    np.save(cache := tmp_path / "clip.npy", [picture(HOME)] * 2)
    return episodes.EditedEpisodes([Clip("square", np.array([box_at(HOME)] * 2, float), cache, cache)])


def test_a_target_behind_a_look_alike_counts_as_absent(edited):
    runs = (edited._with_look_alike(iter(STILL), np.random.default_rng(seed)) for seed in range(10))
    shown = np.array([[truth is not None for _, truth in moments] for moments in runs])
    assert shown[:, 0].all() and 0.5 < shown.mean() < 1


def test_strangers_come_only_while_the_target_is_away_and_some_are_its_twins(edited, monkeypatch):
    away, tinted = STILL[:5] + [Moment(as_frame(picture()), None)] * 12, []
    monkeypatch.setattr(
        episodes.colours, "tint", lambda random: tinted.append(1) or episodes.colours.UNCHANGED
    )
    for seed in range(6):
        moments = list(edited._with_strangers(iter(away), np.random.default_rng(seed)))
        assert np.array_equal(moments[4].frame.pixels, picture(HOME))
        assert not np.array_equal(moments[-1].frame.pixels, picture())
    assert 0 < len(tinted) < 12


def test_some_pasted_targets_walk_off_and_never_return(edited, monkeypatch):
    def shown(seed):
        moments = edited._with_pasted_target(iter(STILL), np.random.default_rng(seed))
        return [truth is not None for _, truth in moments]

    monkeypatch.setattr(episodes, "_absence", lambda random: 0)
    ends = np.array([shown(seed)[-5:] for seed in range(16)]).any(1)
    assert 0.3 < ends.mean() < 1


@pytest.mark.parametrize("start", [(30, 100), (250, 100), (150, 10), (150, 180)])
def test_a_walk_ends_past_the_nearest_border(start):
    box = Box(*start, 20, 30)
    path = list(episodes._walking_off(iter([box] * 11), 10, 320, 240))
    assert path[0] == box and overlap(path[-1], Box(0, 0, 320, 240)) == 0
    assert math.dist(path[-1][:2], start) <= 70
