"""Fills in the C templates. Text from users reaches C only as an escaped string literal."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from upright.errors import UprightError
from upright.network import Floats, Layer, Network

LAYER_LIMIT, WIDTH_LIMIT, WEIGHT_LIMIT = 256, 2048, 4_000_000
BLOCK = 4  # outputs summed at once, so that each input is loaded a quarter as often
SAFE_IN_C = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 _-+.,:=()")


def c_string(text: str) -> str:
    """A string literal that is also safe inside a comment."""
    return (
        '"'
        + "".join(chr(b) if b in SAFE_IN_C else f"\\{b:03o}" for b in text.encode(errors="replace"))
        + '"'
    )


def c_float(value: float) -> str:
    """The shortest literal that gives the same float."""
    if not abs(value) <= float(np.finfo(np.float32).max):
        raise UprightError(f"{value} does not fit a C float")
    return f"{np.float32(value)!s}f"


def c_floats(values: Floats) -> str:
    """An array's initialiser, a block to a line. A `Layer` has checked that they are finite."""
    items = [f"{item}f" for item in values.astype(np.float32).ravel().astype(str).tolist()]
    lines = (", ".join(items[start : start + BLOCK]) for start in range(0, len(items), BLOCK))
    return "  " + ",\n  ".join(lines)


def c_initialiser(value: object) -> str:
    """Nested lists of numbers, in braces."""
    if isinstance(value, list):
        return "{" + ", ".join(map(c_initialiser, value)) + "}"
    return c_float(value) if isinstance(value, float) else str(value)


@dataclass(frozen=True)
class CLayer:
    """A layer as the C loops want it."""

    inputs: int
    outputs: int
    padded: int
    activation: str
    elementwise: bool  # a diagonal matrix, stored as its diagonal
    table: Floats

    @classmethod
    def of(cls, layer: Layer) -> "CLayer":
        outputs, inputs = layer.weight.shape
        if layer.elementwise:
            table = np.column_stack([layer.bias, np.diag(layer.weight)])
            return cls(inputs, outputs, outputs, layer.activation, True, table)
        rows = np.pad(np.column_stack([layer.bias, layer.weight]), ((0, -outputs % BLOCK), (0, 0)))
        table = rows.reshape(-1, BLOCK, inputs + 1).transpose(0, 2, 1)
        return cls(inputs, outputs, len(rows), layer.activation, False, table)


def render(template: str, network: Network, prefix: str, **context: object) -> str:
    """A header around `network`, whose C names all start with `prefix`."""
    layers = [CLayer.of(layer) for layer in network.layers]
    weights = sum(layer.table.size for layer in layers)
    if len(layers) > LAYER_LIMIT or max(network.sizes) > WIDTH_LIMIT or weights > WEIGHT_LIMIT:
        raise UprightError(
            f"the network is over the limit of {LAYER_LIMIT} layers, "
            f"{WIDTH_LIMIT:,} units a layer or {WEIGHT_LIMIT:,} weights"
        )
    return _environment().get_template(template).render(layers=layers, p=prefix, **context)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"string": c_string, "float": c_float, "floats": c_floats}
    environment.filters["initialiser"] = c_initialiser
    return environment
