"""A trained network as plain arrays: what training hands to evaluation and export."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from upright.errors import UprightError

Floats = NDArray[np.floating[Any]]
Activation = Literal["linear", "relu", "tanh", "hardtanh"]

ACTIVATIONS: dict[Activation, Callable[[Floats], Floats]] = {
    "linear": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "hardtanh": lambda x: clamp(x, 1),
}


def clamp(values: Floats, limit: float | Floats) -> Floats:
    """`values` held within ±limit."""
    return values.clip(-limit, limit)  # the method is quicker than the function


@dataclass(frozen=True, eq=False)
class Layer:
    """activation(weight @ x + bias), with `weight` shaped (outputs, inputs). Held as float32."""

    weight: Floats
    bias: Floats
    activation: Activation = "linear"

    def __post_init__(self) -> None:
        for name in ("weight", "bias"):
            with np.errstate(over="ignore"):
                values = np.array(getattr(self, name), np.float32)
            if not np.isfinite(values).all():
                raise UprightError(f"a layer's {name} is not finite (NaN or infinity)")
            object.__setattr__(self, name, values)
        if self.weight.ndim != 2 or not self.weight.size or self.bias.shape != (len(self.weight),):
            raise UprightError(f"weights {self.weight.shape} do not fit biases {self.bias.shape}")
        if self.activation not in ACTIVATIONS:
            raise UprightError(f"unknown activation {self.activation!r}")

    @property
    def elementwise(self) -> bool:
        """Whether each output depends only on the input in the same place."""
        rows, columns = self.weight.shape
        diagonal = np.count_nonzero(np.diagonal(self.weight))
        return bool(rows == columns and np.count_nonzero(self.weight) == diagonal)


@dataclass(frozen=True, eq=False)
class Network:
    """A multi-layer perceptron. A linear controller is a network of one layer."""

    layers: tuple[Layer, ...]

    def __post_init__(self) -> None:
        if not self.layers:
            raise UprightError("the network has no layers")
        if any(len(a.weight) != b.weight.shape[1] for a, b in pairwise(self.layers)):
            raise UprightError("the sizes of the network's layers do not follow on")

    @property
    def sizes(self) -> tuple[int, ...]:
        """Units from input to output, such as (6, 48, 48, 2)."""
        return (self.layers[0].weight.shape[1], *(len(layer.bias) for layer in self.layers))

    def __call__(self, inputs: Floats) -> Floats:
        """Outputs for a batch of inputs, one to a row."""
        values: Floats = np.asarray(inputs, np.float32)
        for layer in self.layers:
            values = ACTIVATIONS[layer.activation](values @ layer.weight.T + layer.bias)
        return values

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {"activation": one.activation, "weight": one.weight.tolist(), "bias": one.bias.tolist()}
            for one in self.layers
        ]

    @classmethod
    def from_json(cls, layers: Any) -> Self:
        try:
            return cls(tuple(Layer(**layer) for layer in layers))
        except (TypeError, ValueError, OverflowError) as error:
            raise UprightError(f"not a network: {error}") from None
