import numpy as np
import pytest
from made_data import HEIGHT, WIDTH, moving_truth, write_sequence, write_video

import keepsight
from keepsight.cli.app import run
from keepsight.cotracking.table import pooled_values
from keepsight.models import weights
from keepsight.training.qact.learner import Learner
from keepsight.training.qact.reward import OverlapReward
from keepsight.training.qact.train import priced_table


def test_the_papers_reward():
    reward = OverlapReward()
    overlaps = [0.95, 0.9, 0.5, 0.4, 0, None, 0, 0, 0.1, None, 0, 0.6, 0]
    assert [reward(iou, 0, None) for iou in overlaps] == pytest.approx(
        [2.85, 0.9, 0.5, 0, 0, 0, 0, 0, -3, 0, -3, 0.6, 0]
    )


def learn_toy(replays):
    """In state 0, low actions pay a little at once; high ones lead to state 1, where action 6 pays much."""
    random = np.random.default_rng(0)
    learner, state = Learner.blank(2, 25, 0.9, random), 0
    for step in range(5000):
        action = learner.explore(state, random)
        reward = 0.5 * (action < 12) if state == 0 else 3 - 0.2 * abs(action - 6)
        following = int(state == 0 and action >= 12)
        learner.update(state, action, reward + random.normal(0, 0.1), following, queried=action / 24)
        state = following
        if step % 50 == 0:
            learner.replay(replays)
    return learner


@pytest.mark.parametrize("replays", [0, 10])
def test_learns_to_wait_for_the_larger_reward(replays):
    learner = learn_toy(replays)
    first, second = pooled_values(learner.values, learner.visits).argmax(1)
    assert first >= 12 and abs(second - 6) <= 2
    assert learner.visits.all() and learner.visits[1, 4:9].sum() > 3 * learner.visits[1, 20:].sum()


def test_replay_solves_the_bellman_equation_and_a_query_cost_lowers_the_margin():
    learner = learn_toy(10)
    assert learner.values[1, 6] == pytest.approx(3 / (1 - 0.9**2), rel=0.1)
    learner.replay(100, query_cost=10)
    assert (pooled_values(learner.values, learner.visits).argmax(1) == 0).all()


def test_rewards_on_the_same_frames_show_a_gain_far_under_the_noise():
    random = np.random.default_rng(0)
    learner = Learner.blank(2, 25, 0.99, random)
    for state, following in random.integers(2, size=(300, 2)):
        gains = -0.001 * abs(np.arange(25) - (4, 17)[state])
        learner.update(state, slice(None), random.normal(0, 2) + gains, following)
    learner.replay(1)
    assert learner.values.argmax(1).tolist() == [4, 17]


def train(dataset, output, *options):
    return run(["train", "qact", str(dataset), "-o", str(output), *options])


def table(folder):
    return dict(np.load(folder / "qact-table.npz"))


def test_a_resumed_run_equals_an_unbroken_one_and_its_table_loads(tmp_path, capsys):
    data, whole, broken = tmp_path / "data", tmp_path / "whole", tmp_path / "broken"
    write_sequence(data / "one", 20)
    options = "--episode-length=20", f"--val={data}"
    assert train(data, whole, *options, "--steps=80") == 0
    assert train(data, broken, *options, "--steps=40") == train(data, broken, *options, "--steps=80") == 0
    np.testing.assert_equal(table(whole), table(broken))
    assert table(whole)["visits"].sum() == 80 and (whole / "curves.png").exists()
    assert weights.read_manifest(whole / "qact-table.npz")["validation"]["auc"] > 50
    assert keepsight.create("qact", policy=whole / "qact-table.npz").policy.visits.sum() == 80

    assert train(data, whole, *options, "--steps=80", "--query-cost=2") == 0
    assert table(whole)["visits"].sum() == 80
    assert (table(whole)["values"] != table(broken)["values"]).any()
    assert train(data, whole, *options, "--seed=1") == 2
    assert "seed" in capsys.readouterr().err


@pytest.mark.parametrize(("method", "margins", "wariness"), [("paired", 25, (0, 0.3)), ("paper", 1, (0, 0))])
def test_each_method_resumes_and_its_table_keeps_its_wariness(tmp_path, method, margins, wariness):
    data, whole, broken = tmp_path / "data", tmp_path / "whole", tmp_path / "broken"
    write_sequence(data / "one", 20)
    options = "--episode-length=20", f"--method={method}", "--checkpoints=1"
    for output, steps in ((whole, 40), (broken, 20), (broken, 40)):
        assert train(data, output, *options, f"--steps={steps}") == 0
    np.testing.assert_equal(table(whole), table(broken))
    policy = keepsight.create("qact", policy=whole / "qact-table.npz").policy
    assert (policy.visits.sum(), policy.visits.shape, policy.wariness) == (40 * margins, (128, 25), wariness)
    priced = keepsight.create("qact", policy=priced_table(whole, 50)).policy
    assert priced.wariness == wariness and (priced.values != policy.values).any()
    assert train(data, whole, "--episode-length=20") == 2


def test_trains_on_youtube_bb_in_episodes_of_twenty_annotations(tmp_path):
    truth = moving_truth(31)
    write_video(tmp_path / "data" / "video.mp4", truth, fps=10)
    rows = [
        f"video,{second}000,5,bus,0,present,{x / WIDTH},{(x + w) / WIDTH},{y / HEIGHT},{(y + h) / HEIGHT}"
        for second, (x, y, w, h) in enumerate(truth[::10])
    ]
    (tmp_path / "data" / "yt_bb_detection_train.csv").write_text("\n".join(rows))
    assert train(tmp_path / "data", tmp_path / "out", "--steps=1") == 0
    assert table(tmp_path / "out")["visits"].sum() == 200


@pytest.mark.parametrize(
    "option", ["--steps=0", "--query-cost=nan", "--setting=rule=classic", "--setting=x=1", "--method=sarsa"]
)
def test_bad_options_stop_before_any_work(option, tmp_path):
    write_sequence(tmp_path / "data" / "one", 3)
    assert train(tmp_path / "data", tmp_path / "out", option) == 2
    assert not (tmp_path / "out").exists()
