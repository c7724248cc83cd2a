"""Reads a plain multi-layer perceptron out of an ONNX graph, node by node."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from upright.errors import UprightError
from upright.export.c_source import WEIGHT_LIMIT, WIDTH_LIMIT
from upright.export.onnx_file import RESHAPES, leading_to, open_onnx, shapes
from upright.network import Activation, Floats, Layer, Network

UNBOUNDED = 1e30  # exporters write a missing bound as the largest float


class Reading(NamedTuple):
    network: Network  # computes the first of `outputs`
    model: onnx.ModelProto  # the part of the file's graph that does so too
    outputs: list[str]


def read_onnx(path: Path) -> Reading:
    model, outputs = open_onnx(path)
    try:
        with np.errstate(all="ignore"):  # `Layer` refuses what is not finite
            return Reading(_walk(model.graph), model, outputs)
    except UprightError as error:
        raise UprightError(f"{path}: {error}") from None
    except (ValueError, TypeError) as error:
        raise UprightError(f"{path}: the graph's shapes do not fit an MLP: {error}") from None


class _Chain:
    """Finished layers, and the affine map gathered since the last activation."""

    weight: Floats
    bias: Floats

    def __init__(self, width: int) -> None:
        self.layers: list[Layer] = []
        self._restart(width)

    def scale(self, factor: Any, shift: Any = 0) -> None:
        self.weight = self.weight * np.reshape(factor, (-1, 1))
        self.bias = self.bias * factor + shift

    def multiply(self, matrix: Floats) -> None:
        _check_width(len(matrix))
        self.weight, self.bias = matrix @ self.weight, matrix @ self.bias

    def activate(self, activation: Activation) -> None:
        self.layers.append(Layer(self.weight, self.bias, activation))
        if sum(layer.weight.size for layer in self.layers) > 4 * WEIGHT_LIMIT:  # some are diagonal
            raise UprightError("too many wide layers")
        self._restart(len(self.bias))

    def bound(self, side: int, level: Any) -> None:
        """Hold values above `level` for a `side` of 1, and below it for -1."""
        self.scale(side, -side * level)
        self.activate("relu")
        self.scale(side, level)

    def clip(self, low: float, high: float) -> None:
        """As one hardtanh, unless shifting to the middle would cost small values their digits."""
        middle, reach = (low + high) / 2, (high - low) / 2
        if 0 < reach < UNBOUNDED and abs(middle) < 100:
            self.scale(1 / reach, -middle / reach)
            self.activate("hardtanh")
            self.scale(reach, middle)
            return
        if low > -UNBOUNDED:
            self.bound(1, low)
        if high < UNBOUNDED:
            self.bound(-1, high)

    def finish(self) -> Network:
        pending = self.bias.any() or not np.array_equal(self.weight, np.eye(len(self.bias)))
        if pending or not self.layers:
            self.activate("linear")
        return Network(tuple(self.layers))

    def _restart(self, width: int) -> None:
        _check_width(width)
        self.weight, self.bias = np.eye(width), np.zeros(width)


def _check_width(width: int) -> None:
    if not 1 <= width <= WIDTH_LIMIT:
        raise UprightError(f"a layer's width must be from 1 to {WIDTH_LIMIT}")


def _walk(graph: onnx.GraphProto) -> Network:
    """A first axis is the batch's. Reshapes keep each sample's values together and in order."""
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    inputs = [value.name for value in graph.input if value.name not in constants]
    if len(inputs) != 1:
        raise UprightError(f"needs one input, not {len(inputs)}")
    values = (*graph.input, *graph.value_info, *graph.output)
    types = {value.name: value.type.tensor_type.elem_type for value in values}
    (current,), shape = inputs, shapes(graph)
    batch = shape[current][0] if len(shape.get(current, ())) > 1 else 1
    chain = _Chain(math.prod(shape.get(current, [0])) // batch)
    for node in leading_to(graph.output[0].name, graph.node, _sources):
        attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        variables = [name for name in _sources(node) if name and name not in constants]
        result = node.output[0]
        if node.op_type == "Constant":
            (value,) = attributes.values()
            constants[result] = (
                numpy_helper.to_array(value) if "value" in attributes else np.array(value)
            )
        elif node.op_type == "Identity" and not variables:
            constants[result] = constants[node.input[0]]
        elif variables == [current]:
            for kind in {types[current], types[result]} - {TensorProto.FLOAT, TensorProto.DOUBLE}:
                name = TensorProto.DataType.Name(kind).lower()
                raise UprightError(f"computes in {name}; export it in float32")
            operands = [constants.get(name) for name in _sources(node)]
            _apply(chain, node.op_type, operands, attributes, shape[result], batch)
            if math.prod(shape[result]) != batch * len(chain.bias):
                raise UprightError(f"a {node.op_type} mixes or repeats samples, as no MLP does")
            current = result
        else:
            raise UprightError(f"{node.op_type} {node.name} is not on a single chain of layers")
    if current != graph.output[0].name:
        raise UprightError("the output is not at the end of the chain of layers")
    return chain.finish()


def _sources(node: onnx.NodeProto) -> list[str]:
    """The inputs whose values count; a reshape's others only give a shape, which is known."""
    return list(node.input[:1] if node.op_type in RESHAPES else node.input)


def _apply(
    chain: _Chain,
    operator: str,
    operands: list[Any],
    attributes: dict[str, Any],
    shape: tuple[int, ...],
    batch: int,
) -> None:
    """`operands` holds None for the chain's own value, and for an input that is left out."""

    def by_unit(values: Floats) -> Floats:
        samples = np.broadcast_to(values, shape).reshape(batch, -1).astype(float)
        if (samples != samples[0]).any():
            raise UprightError(f"a {operator} treats the samples of a batch differently")
        return np.array(samples[0])

    padded: list[Any] = [*operands, None, None]
    first, second, third = padded[:3]
    constant = second if first is None else first
    if any(operand is not None and np.isnan(operand).any() for operand in operands):
        raise UprightError(f"a weight of {operator} is not finite (NaN or infinity)")
    match operator:
        case "Gemm" if first is None and not attributes.get("transA"):
            chain.multiply(second if attributes.get("transB") else second.T)
            offset = 0 if third is None else by_unit(third) * attributes.get("beta", 1)
            chain.scale(attributes.get("alpha", 1), offset)
        case "MatMul" if first is None and second.ndim == 2:
            chain.multiply(second.T)
        case "Add":
            chain.scale(1, by_unit(constant))
        case "Sub":
            sign = 1 if first is None else -1
            chain.scale(sign, -sign * by_unit(constant))
        case "Mul":
            chain.scale(by_unit(constant))
        case "Div" if first is None:
            chain.scale(1 / by_unit(constant))
        case "Relu":
            chain.activate("relu")
        case "Tanh":
            chain.activate("tanh")
        case "Sigmoid":
            chain.scale(0.5)
            chain.activate("tanh")
            chain.scale(0.5, 0.5)
        case "Clip" if first is None:  # the bounds were attributes before opset 11
            low = attributes.get("min", -np.inf) if second is None else second.item()
            chain.clip(low, attributes.get("max", np.inf) if third is None else third.item())
        case "Max" | "Min" if len(operands) == 2:
            chain.bound(1 if operator == "Max" else -1, by_unit(constant))
        case "Dropout" if first is None and not third:  # `third` is its training mode
            pass
        case _ if operator not in RESHAPES:
            raise UprightError(f"unsupported use of the operator {operator}")
