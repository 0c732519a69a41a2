import json

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from made_data import HEIGHT, WIDTH, moving_truth, write_boxes, write_sequence

import keepsight
from keepsight.cli.app import run
from keepsight.models import weights
from keepsight.training.clips import Episodes, load_clips
from keepsight.training.environment import TrackingEnv
from keepsight.training.selector import train
from keepsight.training.selector.reward import OverlapReward


def write_graded(folder, *grades):
    """The same footage, with boxes that agree with it more or less."""
    for grade in grades:
        truth = write_sequence(folder / grade, 20)
        truth[1:, 0] += {"moderate": 5, "hopeless": 30}.get(grade, 0)
        if grade == "too large":
            truth[:] = 1, 1, WIDTH - 2, HEIGHT - 2
        write_boxes(folder / grade / "groundtruth.txt", truth)
    return folder


def test_the_environment_is_valid_and_replays_a_live_run(tmp_path):
    clips = load_clips(write_graded(tmp_path, "easy"))
    engine = keepsight.create("cf-select", policy="always").engine
    env = TrackingEnv(engine, Episodes(clips, 8), OverlapReward())
    check_env(env, skip_render_check=True)

    moments, actions = list(env.episodes(np.random.default_rng(0))), [1, 2, 0, 1, 1, 2, 0, 2]
    script = iter(actions)
    tracker = keepsight.create("cf-select", policy=lambda state: next(script))
    tracker.init(*moments[0])
    env.episodes = lambda random: moments
    env.reset()
    assert [env.step(one)[-1]["box"] for one in actions] == [
        tracker.update(one.frame).box for one in moments[1:]
    ]


def test_an_interrupted_run_resumes_and_gives_a_policy(tmp_path, monkeypatch, capsys):
    data = write_graded(tmp_path / "data", "easy", "moderate", "hopeless", "too large")
    options = "--steps 64 --episode-length 8 --warm-start 20 --checkpoints 2"
    command = ["train", "selector", str(data), "--val", str(data), "-o", str(tmp_path), *options.split()]
    steps, original = [], train._Watcher._on_step

    def interrupted_once(watcher):
        steps.append(watcher.num_timesteps)
        if len(steps) == 10:
            raise KeyboardInterrupt
        return original(watcher)

    monkeypatch.setattr(train._Watcher, "_on_step", interrupted_once)
    assert (run(command), run(command)) == (1, 0)
    assert steps == [*range(4, 41, 4), *range(36, 65, 4)]

    history = json.loads((tmp_path / "history.json").read_text())
    assert [one["steps"] for one in history["checkpoints"]] == [0, 32, 64]
    assert len(history["episodes"]) == 8
    assert all(name == grade for name, grade in json.loads((tmp_path / "clips.json").read_text()).items())
    best = max(one["auc"] for one in history["checkpoints"][1:])
    assert weights.read_manifest(tmp_path / "selector.onnx")["validation"]["auc"] == best
    assert (tmp_path / "rewards.png").stat().st_size

    tracker, clip = keepsight.create("cf-select", policy=tmp_path / "selector.onnx"), load_clips(data)[0]
    tracker.init(clip.frame(0), moving_truth(1)[0])
    assert tracker.update(clip.frame(1)).box == pytest.approx(moving_truth(2)[1], abs=1)

    assert run([*command, "--seed", "1"]) == 2
    assert "seed = 0, not 1" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "No usable clip (1 easy, 1 hopeless)"),
        (["--algorithm", "sac"], "'ppo' or 'a2c' or 'dqn'"),
        (["--setting", "eta=1"], "Unknown setting 'eta'"),
    ],
)
def test_what_cannot_be_trained_is_refused(tmp_path, capsys, options, message):
    data = write_graded(tmp_path / "data", "easy", "hopeless")
    assert run(["train", "selector", str(data), "-o", str(tmp_path / "out"), *options]) == 2
    assert message in capsys.readouterr().err
