"""The decision network of Xie et al.'s Table 1, in the parts that Stable-Baselines3 asks for."""

from typing import Any, Self

import gymnasium
import torch
from stable_baselines3.common.distributions import CategoricalDistribution, Distribution
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn
from torch.nn import functional

from keepsight.training.devices import mixed_precision

WIDTH = 512
# Response maps are near 0 almost everywhere. One gain for all keeps their relative heights, the signal.
INPUT_GAIN = 8.0
EDGE = 1e-4  # a Beta's log-density may be infinite at 0 and 1


class Trunk(BaseFeaturesExtractor):
    """Three strided convolutions: (N, k, 64, 64) to (N, 1152)."""

    def __init__(self, observation_space: gymnasium.spaces.Box) -> None:
        super().__init__(observation_space, 32 * 6 * 6)
        shapes = [(observation_space.shape[0], 5), (32, 3), (32, 3)]
        self.layers = nn.ModuleList(nn.Conv2d(inputs, 32, side, 2) for inputs, side in shapes)

    def forward(self, maps: Tensor) -> Tensor:
        if not self.training:
            hidden = maps * INPUT_GAIN
            for layer in self.layers:
                hidden = functional.relu(layer(hidden))
            return hidden.flatten(1)
        with mixed_precision(maps.device):
            narrow = torch.bfloat16 if torch.is_autocast_enabled("cpu") else maps.dtype
            hidden = maps.to(narrow, memory_format=torch.channels_last) * INPUT_GAIN
            for layer in self.layers:
                # ReLU still, in the form whose bfloat16 gradient is quick.
                hidden = functional.leaky_relu(layer(hidden), 0.0)
        return hidden.flatten(1).float()


class _Branch(nn.Sequential):
    """Dense layers, each followed by a ReLU. They learn in mixed precision, as the trunk does."""

    def forward(self, hidden: Tensor) -> Tensor:
        if not self.training:
            return super().forward(hidden)
        with mixed_precision(hidden.device):
            for layer in list(self)[::2]:
                hidden = functional.leaky_relu(layer(hidden), 0.0)
        return hidden.float()


class _Dense(nn.Module):
    """One FC512 whose weights both branches share, and then one of its own for each."""

    latent_dim_pi = latent_dim_vf = WIDTH

    def __init__(self, inputs: int) -> None:
        super().__init__()
        shared = nn.Linear(inputs, WIDTH)
        self.forward_actor = _Branch(shared, nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU())
        self.forward_critic = _Branch(shared, nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU())


class CategoricalPolicy(ActorCriticPolicy):
    """The actor and the critic, with a softmax over the filters."""

    def __init__(self, *args: Any, **options: Any) -> None:
        options.update(features_extractor_class=Trunk, share_features_extractor=False)
        super().__init__(*args, **options)

    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor = _Dense(self.features_dim)  # type: ignore[assignment]

    def actor(self) -> nn.Module:
        """States to scores, of which tracking takes the highest. It shares this policy's weights."""
        return nn.Sequential(self.pi_features_extractor, self.mlp_extractor.forward_actor, self.action_net)  # type: ignore[call-overload]


class BetaScores(Distribution):
    """An independent Beta for each filter's score. Its parameters are (N, 2k), before the softplus."""

    distribution: torch.distributions.Beta

    def proba_distribution_net(self, latent_dim: int, count: int) -> nn.Linear:
        return nn.Linear(latent_dim, 2 * count)

    def proba_distribution(self, parameters: Tensor) -> Self:
        self.distribution = torch.distributions.Beta(*_alpha_beta(parameters), validate_args=False)
        return self

    def log_prob(self, actions: Tensor) -> Tensor:
        return self.distribution.log_prob(actions).sum(1)

    def entropy(self) -> Tensor:
        return self.distribution.entropy().sum(1)

    def sample(self) -> Tensor:
        return self.distribution.sample().clamp(EDGE, 1 - EDGE)

    def mode(self) -> Tensor:
        """The mean, which is what tracking goes by."""
        return self.distribution.mean

    def actions_from_params(self, parameters: Tensor, deterministic: bool = False) -> Tensor:
        return self.proba_distribution(parameters).get_actions(deterministic)

    def log_prob_from_params(self, parameters: Tensor) -> tuple[Tensor, Tensor]:
        actions = self.actions_from_params(parameters)
        return actions, self.log_prob(actions)


def _alpha_beta(parameters: Tensor) -> tuple[Tensor, Tensor]:
    # From 1 up, so that each density has one peak.
    alpha, beta = (1 + functional.softplus(parameters)).chunk(2, 1)
    return alpha, beta


class _BetaLogits(nn.Module):
    """The logit of each Beta's mean."""

    def forward(self, parameters: Tensor) -> Tensor:
        alpha, beta = _alpha_beta(parameters)
        return (alpha / beta).log()


class BetaPolicy(CategoricalPolicy):
    """The same with the paper's Beta head, for an environment wrapped in `HighestScore`."""

    def _build(self, lr_schedule: Schedule) -> None:
        # The base class refuses heads that it does not know, so it builds a linear one of the right width.
        assert self.action_space.shape
        self.action_dist = CategoricalDistribution(2 * self.action_space.shape[0])
        super()._build(lr_schedule)
        self.action_dist = BetaScores()

    def _get_action_dist_from_latent(self, latent_pi: Tensor) -> Distribution:
        return self.action_dist.proba_distribution(self.action_net(latent_pi))

    def actor(self) -> nn.Module:
        return nn.Sequential(super().actor(), _BetaLogits())


class HighestScore(gymnasium.ActionWrapper):
    """Takes a score from 0 to 1 for each discrete action, and plays the highest."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)
        self.action_space = gymnasium.spaces.Box(0, 1, (int(env.action_space.n),))  # type: ignore[attr-defined]

    def action(self, action: Any) -> int:
        return int(action.argmax())
