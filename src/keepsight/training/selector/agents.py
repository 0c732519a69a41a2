"""PPO, A2C and DQN on the decision network."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium.wrappers import TransformObservation
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from torch import nn

from keepsight.training.selector.network import WIDTH, BetaPolicy, CategoricalPolicy, HighestScore, Trunk
from keepsight.training.selector.recipe import Recipe
from keepsight.training.selector.reward import Paired

# Episodes that are tracked side by side, for one pass through the network. PPO can afford more, since it
# takes as many steps from a large batch as from small ones; a short, guided run has too few episodes.
ACTORS, PPO_ACTORS = 4, 16
A2C_STEPS = 25
REPLAY = 50_000  # states of 25 kB


def make_agent(
    make_env: Callable[[], gymnasium.Env[Any, Any]], recipe: Recipe, device: torch.device
) -> BaseAlgorithm:
    beta = recipe.head == "beta" and recipe.algorithm != "dqn"

    def wrapped() -> gymnasium.Env[Any, Any]:
        env: gymnasium.Env[Any, Any] = Monitor(HighestScore(make_env()) if beta else make_env())
        if recipe.method == "paired":
            env = Paired(env, recipe.discount, recipe.episode_length)
        if recipe.algorithm == "dqn":
            halves = gymnasium.spaces.Box(-np.inf, np.inf, env.observation_space.shape, np.float16)
            env = TransformObservation(env, lambda state: state.astype(np.float16), halves)
        return env

    actors = PPO_ACTORS if recipe.algorithm == "ppo" and recipe.method != "guided" else ACTORS
    # Returns of up to 200 would let the value loss swamp the layer that both branches share.
    envs = VecNormalize(DummyVecEnv([wrapped] * actors), norm_obs=False, gamma=recipe.discount)
    common: dict[str, Any] = {
        "env": envs,
        "learning_rate": recipe.learning_rate,
        "gamma": recipe.discount,
        "seed": recipe.seed,
        "device": device,
    }
    adam: dict[str, Any] = {"optimizer_kwargs": {"eps": 1e-5, "fused": True}}
    if recipe.algorithm == "dqn":
        layers = {"features_extractor_class": Trunk, "net_arch": [WIDTH, WIDTH]}
        return DQN(
            "MlpPolicy",
            buffer_size=min(REPLAY, recipe.steps),
            optimize_memory_usage=True,
            replay_buffer_kwargs={"handle_timeout_termination": False},
            train_freq=2,
            target_update_interval=500,
            exploration_fraction=0.3,
            policy_kwargs=layers | adam,
            **common,
        )
    on_policy: dict[str, Any] = common | {"gae_lambda": recipe.trace_decay, "policy_kwargs": adam}
    algorithm: Callable[..., BaseAlgorithm]
    if recipe.algorithm == "a2c":
        algorithm = partial(A2C, n_steps=A2C_STEPS, use_rms_prop=False, normalize_advantage=True)
    else:
        # A batch is one whole episode from each actor.
        length = recipe.episode_length
        algorithm = partial(PPO, n_steps=length, batch_size=length, n_epochs=recipe.epochs, clip_range=0.2)
    return algorithm(BetaPolicy if beta else CategoricalPolicy, **on_policy)


def actor_of(agent: BaseAlgorithm) -> nn.Module:
    """States to scores, sharing the agent's weights."""
    if isinstance(agent.policy, CategoricalPolicy):
        return agent.policy.actor()
    assert isinstance(agent, DQN)
    return nn.Sequential(agent.q_net.features_extractor, agent.q_net.q_net)
