import json

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from made_data import HEIGHT, WIDTH, moving_truth, write_boxes, write_sequence

import keepsight
from keepsight.cli.app import run
from keepsight.core.atomic import write_atomic
from keepsight.models import weights
from keepsight.training.clips import Episodes, load_clips
from keepsight.training.environment import TrackingEnv
from keepsight.training.selector import agents, train
from keepsight.training.selector.reward import OverlapReward, Paired, PlainOverlap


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


def test_pairing_takes_the_same_amount_off_every_policys_return(tmp_path):
    clips, discounts = load_clips(write_graded(tmp_path, "moderate")), 0.9 ** np.arange(8)
    engine = keepsight.create("cf-select", policy="always").engine
    env = Paired(TrackingEnv(engine, Episodes(clips, 8), PlainOverlap()), 0.9, 8)
    for action in (0, 2):
        env.reset(seed=0)
        potential = env.potential
        rewards, plain = np.transpose([(one[1], one[4]["iou"]) for one in map(env.step, [action] * 8)])
        assert discounts @ rewards == pytest.approx(discounts @ plain - potential)
        assert abs(discounts @ rewards) < 0.2 * (discounts @ plain)


@pytest.mark.parametrize(
    "options", ["--method paired --warm-start 20", "--method paper --algorithm dqn --setting paper=true"]
)
def test_a_run_can_be_lengthened_and_stops_when_it_is_flat(tmp_path, monkeypatch, options):
    data, scores = write_graded(tmp_path / "data", "moderate"), iter([70, 50, 60, 55])
    monkeypatch.setattr(agents, "PPO_ACTORS", 4)
    monkeypatch.setattr(train, "held_out_auc", lambda *_: next(scores))
    monkeypatch.setattr(train, "NetworkPolicy", lambda *_: None)
    monkeypatch.setattr(train, "export_actor", lambda _, __, path: write_atomic(path, path.name.encode()))
    command = ["train", "selector", str(data), f"--val={data}", f"-o{tmp_path}", "--episode-length=8"]
    command += [*options.split(), "--patience=1"]
    assert run([*command, "--steps=32", "--checkpoints=1"]) == 0
    assert run([*command, "--steps=320", "--checkpoints=10"]) == run([*command, "--steps=320"]) == 0
    history = json.loads((tmp_path / "history.json").read_text())
    assert [one["steps"] for one in history["checkpoints"]] == [0, 32, 64, 96]
    assert (tmp_path / "selector.onnx").read_bytes() == b"64.onnx"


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
