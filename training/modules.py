"""Between torch modules and plain `Network`s."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

from upright.errors import UprightError
from upright.network import Activation, Floats, Layer, Network

MODULES: dict[Activation, type[nn.Module]] = {
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
    "hardtanh": nn.Hardtanh,
}


def hidden_layers(sizes: Sequence[int], activation: Activation) -> nn.Sequential:
    """Linear layers between these sizes, each followed by the activation."""
    pairs = ((nn.Linear(a, b), MODULES[activation]()) for a, b in pairwise(sizes))
    return nn.Sequential(*(module for pair in pairs for module in pair))


def to_network(modules: Iterable[nn.Module]) -> Network:
    """A copy of a chain of `Linear` modules and activations."""
    activations = {module: name for name, module in MODULES.items()}
    layers: list[Layer] = []
    for module in modules:
        if isinstance(module, nn.Linear):
            weight = module.weight.detach().numpy()
            bias = np.zeros(len(weight)) if module.bias is None else module.bias.detach().numpy()
            layers.append(Layer(weight, bias))
        elif type(module) in activations:
            layers[-1] = Layer(layers[-1].weight, layers[-1].bias, activations[type(module)])
        else:
            raise UprightError(f"cannot export a {type(module).__name__} module")
    return Network(tuple(layers))


def as_function(module: Callable[[Tensor], Tensor]) -> Callable[[Floats], Floats]:
    """A torch forward pass on NumPy batches, which exports are checked against."""

    @torch.no_grad()
    def forward(inputs: Floats) -> Floats:
        return module(torch.as_tensor(inputs, dtype=torch.float32)).numpy()

    return forward


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep torch and BLAS on one thread.

    Our matrices are too small to gain from more, their idle threads would spin against MuJoCo's,
    and results then do not depend on the number of cores.
    """
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        torch.set_num_threads(before)
