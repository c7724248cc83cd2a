"""A Q-network with a tower for each head, which can be made its own mirror image."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.type_aliases import PyTorchObs
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork
from torch import Tensor, nn

from upright.envs.cartpole.forces import Head
from upright.network import Floats, Layer, Network
from upright.training.cartpole.curriculum import Mirror
from upright.training.modules import hidden_layers, to_network

ADVANTAGE_SCALE = 0.3  # one step's choice matters much less than the state does


def mirror_signs(inputs: Sequence[str], mirror: Mirror) -> Floats:
    """What a mirror multiplies each input by. Only the full one is a symmetry of the physics."""
    negated = [mirror == "full" or name.endswith(("angle", "spin")) for name in inputs]
    return np.where(negated, -1, 1).astype(np.float32)


class HeadedQNetwork(QNetwork):
    """Gives the heads' values side by side. With `signs`, Q(s, a) = Q(signs * s, -a)."""

    def __init__(
        self, heads: Sequence[Head], start: Floats, signs: Floats | None, **arguments: Any
    ) -> None:
        super().__init__(**arguments)
        self.levels = len(heads[0].forces)
        self.views = [torch.tensor(head.view, dtype=torch.float32) for head in heads]
        self.signs = None if signs is None else torch.tensor(signs)
        # A tower gives the terms of a parabola in the force, so each sample informs every action.
        powers = np.vander(np.linspace(-1, 1, self.levels), min(self.levels, 3), increasing=True)
        powers[:, 1:] *= ADVANTAGE_SCALE
        self.powers = torch.tensor(powers.T, dtype=torch.float32)
        towers = []
        for view, value in zip(self.views, start, strict=True):
            last = nn.Linear(self.net_arch[-1], len(self.powers))
            last.weight.data *= 0.1
            last.bias.data[:] = 0
            last.bias.data[0] = value
            towers.append(hidden_layers([view.shape[1], *self.net_arch], "relu").append(last))
        self.q_net = nn.Sequential(*towers)

    def by_head(self, seen: Tensor) -> Tensor:
        """(batch, heads, levels) values."""
        if self.signs is not None:
            seen = torch.cat([seen, seen * self.signs])
        towers = zip(self.q_net, self.views, strict=True)
        values = torch.stack([tower(seen @ view) for tower, view in towers], 1) @ self.powers
        if self.signs is None:
            return values
        direct, mirrored = values.chunk(2)
        return (direct + mirrored.flip(2)) / 2

    def forward(self, obs: PyTorchObs) -> Tensor:
        assert isinstance(obs, Tensor)
        return self.by_head(obs.float()).flatten(1)

    def _predict(self, observation: PyTorchObs, deterministic: bool = True) -> Tensor:
        choices: Tensor = self(observation).unflatten(1, (-1, self.levels)).argmax(2)
        return choices @ self.levels ** torch.arange(len(self.views)).flip(0)

    def as_network(self, scales: Floats) -> Network:
        """The same function times each head's scale, as one plain network of towers abreast."""
        signs = [1] if self.signs is None else [1, self.signs.numpy()[:, None]]
        views = np.hstack([sign * view.numpy() for view in self.views for sign in signs])
        powers = self.powers.numpy().T
        average = np.hstack([powers, powers[::-1]][: len(signs)]) / len(signs)
        merge = np.kron(np.diag(scales), average)
        towers = [to_network(tower.children()).layers for tower in self.q_net for _ in signs]
        rows = list(zip(*towers, strict=True))
        blocks = ([torch.from_numpy(layer.weight) for layer in row] for row in rows)
        weights = [torch.block_diag(*row).numpy() for row in blocks]  # type: ignore[no-untyped-call]
        biases = [np.hstack([layer.bias for layer in row]) for row in rows]
        weights[0] = weights[0] @ views.T
        weights[-1], biases[-1] = merge @ weights[-1], merge @ biases[-1]
        return Network(tuple(map(Layer, weights, biases, (one.activation for one in towers[0]))))


class HeadedPolicy(DQNPolicy):
    """`start` is each head's first guess at every value."""

    q_net: HeadedQNetwork
    q_net_target: HeadedQNetwork

    def __init__(
        self, *args: Any, heads: Sequence[Head], start: Floats, signs: Floats | None, **kwargs: Any
    ) -> None:
        self._design = (heads, start, signs)
        super().__init__(*args, **kwargs)

    def make_q_net(self) -> HeadedQNetwork:
        return HeadedQNetwork(*self._design, **self._update_features_extractor(self.net_args))
