import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import keepsight
from keepsight.box import Box
from keepsight.core.frames import as_frame
from keepsight.demo import Scene
from keepsight.training.clips import Moment
from keepsight.training.environment import Reward, TrackingEnv

SCENE = Scene(320, 180, 60, mast=0)
MOMENTS = [Moment(as_frame(SCENE.frame(i)), Box(*SCENE.truth[i].tolist())) for i in range(12)]


class Overlap(Reward):
    def __call__(self, iou, action, estimate):
        return iou


def environment(name, **options):
    return TrackingEnv(keepsight.create(name).engine, lambda random: MOMENTS, Overlap(), **options)


@pytest.mark.parametrize("name", ["default", "cf-select", "qact"])
def test_replaying_a_live_run_gives_its_boxes(name):
    env, random, actions = environment(name), np.random.default_rng(0), []

    def choose(state):
        actions.append(random.integers(env.action_space.n))
        return actions[-1]

    tracker = keepsight.create(name, policy=choose)
    tracker.init(MOMENTS[0].frame.pixels, MOMENTS[0].truth)
    live = [tracker.update(moment.frame.pixels).box for moment in MOMENTS[1:]]
    env.reset(seed=0)
    steps = [env.step(action) for action in actions]
    assert [step[4]["box"] for step in steps] == live
    assert [step[2] for step in steps] == [False] * 10 + [True]
    check_env(env, skip_render_check=True)


def test_a_truncated_episode_ends_on_a_fresh_observation():
    env = environment("default", truncate=True)
    env.reset()
    steps = [env.step(1) for _ in range(10)]
    assert [step[2:4] for step in steps] == [(False, False)] * 9 + [(False, True)]
    assert env.moment is MOMENTS[-1]
