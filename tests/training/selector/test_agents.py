import gymnasium
import numpy as np
import pytest
import torch
from scipy import stats

from keepsight.models.network import Network
from keepsight.training.selector import warm_start
from keepsight.training.selector.agents import actor_of, make_agent
from keepsight.training.selector.export import export_actor
from keepsight.training.selector.network import BetaScores
from keepsight.training.selector.recipe import Recipe
from keepsight.training.selector.reward import OverlapReward

# State i has a peak in map i alone.
STATES = np.zeros((3, 3, 64, 64), np.float32)
STATES[range(3), range(3), 24:41, 24:41] = 0.5


class PickThePeak(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 1, (3, 64, 64))
    action_space = gymnasium.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.answer = self.np_random.integers(3)
        return STATES[self.answer], {}

    def step(self, action):
        return STATES[self.answer], float(action == self.answer), True, False, {}


def agent_for(**options):
    return make_agent(PickThePeak, Recipe(**options), torch.device("cpu"))


def scores(agent):
    with torch.no_grad():
        return actor_of(agent).eval()(torch.from_numpy(STATES)).numpy()


@pytest.mark.parametrize(
    ("algorithm", "head", "steps"),
    [("ppo", "beta", 256), ("ppo", "categorical", 128), ("a2c", "beta", 1000), ("dqn", "beta", 800)],
)
def test_each_algorithm_learns_a_toy_problem(algorithm, head, steps):
    agent = agent_for(algorithm=algorithm, head=head, steps=steps, episode_length=32, learning_rate=3e-4)
    before = scores(agent)
    agent.learn(steps)
    assert before.argmax(1).tolist() != [0, 1, 2]
    assert scores(agent).argmax(1).tolist() == [0, 1, 2]


def test_the_warm_start_learns_the_best_choice_and_the_export_keeps_it(tmp_path):
    np.save(tmp_path / "states.npy", np.tile(STATES, (300, 1, 1, 1)).astype(np.float16))
    outcomes = np.stack([0.6 + 0.1 * np.eye(3), np.zeros((3, 3))], 1).astype(np.float32)
    np.save(tmp_path / "outcomes.npy", np.tile(outcomes, (300, 1, 1)))
    agent = agent_for()
    warm_start.imitate(actor_of(agent), tmp_path, 0)
    assert scores(agent).argmax(1).tolist() == [0, 1, 2]
    export_actor(actor_of(agent), (3, 64, 64), tmp_path / "actor.onnx")
    exported = Network(tmp_path / "actor.onnx")
    np.testing.assert_allclose([exported(state[None])[0][0] for state in STATES], scores(agent), atol=0.1)
    assert (tmp_path / "actor.onnx").stat().st_size < 1e6


@pytest.mark.parametrize(
    ("reached", "lost", "best"),
    [
        ([0.71, 0.7, 0.72], [0, 0, 0], 1),  # a small gain is not worth a lesson
        ([0.8, 0.1, 0.1], [0, 0, 0], 0),
        ([0, 0, 0], [0, 0, 1], 2),  # holding beats following something else
        ([0, 0, 0.7], [0, 1, 0], 2),
    ],
)
def test_what_the_warm_start_prefers(reached, lost, best):
    assert warm_start.gains_of(np.array([[reached, lost]], np.float32)).argmax() == best


def test_the_branches_share_one_dense_layer_and_no_convolution():
    policy = agent_for().policy
    actor = set(actor_of(agent_for()).parameters())
    assert sum(one.numel() for one in actor) == 2432 + 2 * 9248 + 1153 * 512 + 513 * 512 + 513 * 6
    critic = [*policy.vf_features_extractor.parameters(), *policy.mlp_extractor.forward_critic.parameters()]
    shared = set(policy.actor().parameters()) & set(critic)
    assert sorted(one.shape for one in shared) == [(512,), (512, 1152)]


def test_the_beta_heads_log_density_is_the_sum_over_filters():
    torch.manual_seed(0)
    parameters = 3 * torch.randn(50, 6)
    samples, found = BetaScores().log_prob_from_params(parameters)
    alpha, beta = np.split(1 + np.logaddexp(0, parameters.numpy()), 2, 1)
    np.testing.assert_allclose(found, stats.beta.logpdf(samples, alpha, beta).sum(1), atol=1e-3)


@pytest.mark.parametrize(("iou", "reward"), [(0.8, 1.8), (0.7, -0.1), (0.2, -0.1), (0.19, -1), (None, 0)])
def test_the_reward_is_equation_nine(iou, reward):
    assert OverlapReward()(iou, 0, None) == pytest.approx(reward)
