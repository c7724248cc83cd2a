"""An SB3 policy whose critic may see more than its actor."""

from collections.abc import Sequence
from typing import Any

import torch
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from upright.network import Activation, Floats, Network
from upright.training.modules import hidden_layers, to_network

HEADROOM = 0.5  # how far into hardtanh's straight part a full action reaches


class _Towers(nn.Module):
    """Stands in for SB3's `MlpExtractor`. The actor reads only the observation's first columns."""

    def __init__(self, actor: nn.Sequential, critic: nn.Sequential) -> None:
        super().__init__()
        self.policy_net, self.value_net = actor, critic
        self.actor_inputs: int = actor[0].in_features
        self.latent_dim_pi, self.latent_dim_vf = actor[-2].out_features, critic[-2].out_features

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.forward_actor(features), self.forward_critic(features)

    def forward_actor(self, features: Tensor) -> Tensor:
        latent: Tensor = self.policy_net(features[:, : self.actor_inputs])
        return latent

    def forward_critic(self, features: Tensor) -> Tensor:
        latent: Tensor = self.value_net(features)
        return latent


class AsymmetricPolicy(ActorCriticPolicy):
    """`actor` gives its sizes from the inputs on; `critic` gives hidden sizes only."""

    def __init__(
        self,
        *args: Any,
        actor: Sequence[int],
        critic: Sequence[int],
        activations: tuple[Activation, Activation],
        symmetric: bool,
        **kwargs: Any,
    ) -> None:
        self._actor, self._critic = actor, critic
        self._activations, self._symmetric = activations, symmetric
        super().__init__(*args, **kwargs)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = {"actor": self._actor, "critic": self._critic, "activations": self._activations}
        return super()._get_constructor_parameters() | own | {"symmetric": self._symmetric}

    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor = _Towers(  # type: ignore[assignment]
            hidden_layers(self._actor, self._activations[0]),
            hidden_layers([self.features_dim, *self._critic], self._activations[1]),
        )

    def _build(self, lr_schedule: Schedule) -> None:
        super()._build(lr_schedule)
        if self._symmetric:
            for layer in self._actor_layers():
                layer.bias.requires_grad_(False)  # SB3 starts them at zero

    def mean_action(self, observations: Tensor) -> Tensor:
        mean: Tensor = self.action_net(self.mlp_extractor.forward_actor(observations))
        return mean

    def value(self, observations: Tensor) -> Tensor:
        value: Tensor = self.value_net(self.mlp_extractor.forward_critic(observations))
        return value.squeeze(1)

    def actor_network(self) -> Network:
        return to_network([*self.mlp_extractor.policy_net, self.action_net])

    @torch.no_grad()
    def start_as(self, gain: Floats) -> None:
        """Make a hardtanh actor equal a linear controller, by passing it through its first units.

        The other units keep their random features, and are not yet listened to.
        """
        first, *middle, last = self._actor_layers()
        actions = len(gain)
        first.weight.mul_(0.5)
        first.weight[:actions] = torch.as_tensor(gain) * HEADROOM
        for layer in middle:
            layer.weight.mul_(0.7)
            layer.weight[:actions] = torch.eye(actions, layer.in_features)
        last.weight[:] = torch.eye(actions, last.in_features) / HEADROOM

    def _actor_layers(self) -> list[nn.Linear]:
        modules = [*self.mlp_extractor.policy_net, self.action_net]
        return [module for module in modules if isinstance(module, nn.Linear)]
