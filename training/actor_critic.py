"""An SB3 policy whose critic may see more than its actor, and whose actor may be symmetric."""

from collections.abc import Sequence
from typing import Any

import numpy as np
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
        actor_layers, critic_layers = _linear_layers(actor), _linear_layers(critic)
        self.actor_inputs = actor_layers[0].in_features
        self.latent_dim_pi = actor_layers[-1].out_features
        self.latent_dim_vf = critic_layers[-1].out_features

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.forward_actor(features), self.forward_critic(features)

    def forward_actor(self, features: Tensor) -> Tensor:
        latent: Tensor = self.policy_net(features[:, : self.actor_inputs])
        return latent

    def forward_critic(self, features: Tensor) -> Tensor:
        latent: Tensor = self.value_net(features)
        return latent


class AsymmetricPolicy(ActorCriticPolicy):
    """`actor` gives its sizes from the inputs on; `critic` gives hidden sizes only.

    `turning` flags the inputs that change sign in a left-right mirror, as the second action does.
    With it, the actor is two networks side by side, with no biases: one from those inputs to that
    action, and one for the rest. An odd activation then makes it exactly symmetric, both between
    left and right and between forwards and backwards.
    """

    def __init__(
        self,
        *args: Any,
        actor: Sequence[int],
        critic: Sequence[int],
        activations: tuple[Activation, Activation],
        turning: Sequence[bool] | None = None,
        **kwargs: Any,
    ) -> None:
        self._actor, self._critic = actor, critic
        self._activations, self._turning = activations, turning
        super().__init__(*args, **kwargs)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = {"actor": self._actor, "critic": self._critic, "activations": self._activations}
        return super()._get_constructor_parameters() | own | {"turning": self._turning}

    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor = _Towers(  # type: ignore[assignment]
            hidden_layers(self._actor, self._activations[0]),
            hidden_layers([self.features_dim, *self._critic], self._activations[1]),
        )

    def _build(self, lr_schedule: Schedule) -> None:
        super()._build(lr_schedule)
        if self._turning is None:
            return
        sources = torch.tensor(self._turning)
        for layer in _linear_layers(self.actor()):
            units = torch.arange(layer.out_features) % 4 == 1  # turning is the easier job
            connected = (units[:, None] == sources).float()
            layer.weight.data *= connected
            layer.weight.register_hook(connected.mul)  # type: ignore[no-untyped-call]
            layer.bias.requires_grad_(False)  # SB3 starts them at zero
            sources = units

    def actor(self) -> nn.Sequential:
        return nn.Sequential(*self.mlp_extractor.policy_net, self.action_net)

    def critic(self) -> nn.Sequential:
        return nn.Sequential(*self.mlp_extractor.value_net, self.value_net)

    def actor_network(self) -> Network:
        return to_network(self.actor())

    def mean_action(self, observations: Tensor) -> Tensor:
        mean: Tensor = self.action_net(self.mlp_extractor.forward_actor(observations))
        return mean

    def value(self, observations: Tensor) -> Tensor:
        value: Tensor = self.value_net(self.mlp_extractor.forward_critic(observations))
        return value.squeeze(1)

    @torch.no_grad()
    def start_as(self, controller: Network, protected: Floats) -> None:
        """Make a hardtanh actor equal a small unbiased controller that has one hidden layer.

        It passes through the first units. The others keep their random features, unheeded so far.
        Training then never changes how the first layer answers the rows of `protected`.
        """
        first, *middle, last = _linear_layers(self.actor())
        units, actions = (torch.as_tensor(layer.weight) for layer in controller.layers)
        free = torch.as_tensor(np.eye(first.in_features) - np.linalg.pinv(protected) @ protected)
        free = free.float() * (free.abs() > 1e-9)  # exact zeros keep the two halves apart
        first.weight[:] = 0.5 * first.weight @ free
        first.weight[: len(units)] = units
        kept = first.weight - first.weight @ free

        def protect(*_: object) -> None:
            first.weight.data.copy_(kept + first.weight.data @ free)

        self.optimizer.register_step_post_hook(protect)
        readout = nn.functional.pad(actions, (0, first.out_features - len(units)))
        for layer in middle:
            layer.weight.mul_(0.7)
            layer.weight[: len(actions)] = readout * HEADROOM
            readout = torch.eye(len(actions), layer.out_features) / HEADROOM
        last.weight[:] = readout


def _linear_layers(chain: nn.Sequential) -> list[nn.Linear]:
    return [module for module in chain if isinstance(module, nn.Linear)]
