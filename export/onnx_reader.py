"""Reads a plain multi-layer perceptron out of an ONNX graph, node by node."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import helper, numpy_helper
from onnx.external_data_helper import (
    ExternalDataInfo,
    load_external_data_for_model,
    uses_external_data,
)

from upright.errors import UprightError
from upright.files import MEGABYTE, read_bytes
from upright.network import Activation, Floats, Layer, Network

SIZE_LIMIT = 64 * MEGABYTE
WEIGHT_LIMIT = 4_000_000
WIDTH_LIMIT = 2048
NODE_LIMIT = 256
PASS_THROUGH = ("Identity", "Flatten", "Reshape", "Squeeze", "Unsqueeze", "Cast", "Dropout")
SUPPORTED = (
    *("Gemm", "MatMul", "Add", "Sub", "Mul", "Div", "Relu", "Tanh", "Sigmoid", "Clip"),
    *("Constant", *PASS_THROUGH),
)


def load_onnx(path: Path) -> onnx.ModelProto:
    """The model with its weights, which newer torch versions keep in a second file."""
    try:
        model = onnx.load_model_from_string(read_bytes(path, SIZE_LIMIT))
        if sum(np.prod(t.dims, dtype=float) for t in model.graph.initializer) > WEIGHT_LIMIT:
            raise UprightError(f"{path}: more than the limit of {WEIGHT_LIMIT:,} weights")
        for tensor in filter(uses_external_data, model.graph.initializer):
            weights = path.parent / ExternalDataInfo(tensor).location
            if weights.is_file() and weights.stat().st_size > SIZE_LIMIT:
                raise UprightError(
                    f"{weights}: larger than the limit of {SIZE_LIMIT // MEGABYTE} MB"
                )
        load_external_data_for_model(model, str(path.parent))
        onnx.checker.check_model(model)
    except (DecodeError, onnx.checker.ValidationError, ValueError) as error:
        raise UprightError(f"{path}: not a valid ONNX model: {error}") from None
    return model


def network_of(model: onnx.ModelProto, source: Path) -> Network:
    """The network in a model. Errors name `source`."""
    try:
        with np.errstate(all="ignore"):  # `Layer` refuses what is not finite
            return _walk(model.graph)
    except UprightError as error:
        raise UprightError(f"{source}: {error}") from None
    except (ValueError, TypeError, IndexError) as error:
        raise UprightError(f"{source}: the graph's shapes do not fit an MLP: {error}") from None


class _Chain:
    """Finished layers, and the affine map gathered since the last activation."""

    weight: Floats
    bias: Floats

    def __init__(self, width: int) -> None:
        self.layers: list[Layer] = []
        self._restart(width)

    def scale(self, factor: Any, shift: Any = 0) -> None:
        factor, shift = (np.broadcast_to(np.ravel(v), self.bias.shape) for v in (factor, shift))
        self.weight, self.bias = self.weight * factor[:, None], self.bias * factor + shift

    def multiply(self, matrix: Floats) -> None:
        _check_width(len(matrix))
        self.weight, self.bias = matrix @ self.weight, matrix @ self.bias

    def activate(self, activation: Activation) -> None:
        self.layers.append(Layer(self.weight, self.bias, activation))
        if sum(layer.weight.size for layer in self.layers) > 4 * WEIGHT_LIMIT:
            raise UprightError("too many wide layers")
        self._restart(len(self.bias))

    def clip(self, low: float, high: float) -> None:
        bounded_below, bounded_above = low > -1e30, high < 1e30
        if low >= high:
            raise UprightError("a Clip's lower bound is not below its upper one")
        if bounded_below and bounded_above:
            middle, reach = (low + high) / 2, (high - low) / 2
            self.scale(1 / reach, -middle / reach)
            self.activate("hardtanh")
            self.scale(reach, middle)
        elif bounded_below or bounded_above:
            sign, bound = (1, low) if bounded_below else (-1, high)
            self.scale(sign, -sign * bound)
            self.activate("relu")
            self.scale(sign, bound)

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
        raise UprightError(f"a layer's width must be fixed, and from 1 to {WIDTH_LIMIT}")


def _walk(graph: onnx.GraphProto) -> Network:
    foreign = {n.op_type for n in graph.node if n.op_type not in SUPPORTED or n.domain}
    if foreign:
        raise UprightError(
            f"unsupported operator {', '.join(sorted(foreign))}; supported: {', '.join(SUPPORTED)}"
        )
    if len(graph.node) > NODE_LIMIT:
        raise UprightError(f"more than the limit of {NODE_LIMIT} nodes")
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in constants]
    if len(inputs) != 1 or len(graph.output) != 1:
        raise UprightError(
            f"needs one input and one output, not {len(inputs)} and {len(graph.output)}"
        )
    current, chain = inputs[0].name, _Chain(inputs[0].type.tensor_type.shape.dim[-1].dim_value)
    for node in graph.node:
        attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        variables = [name for name in node.input if name and name not in constants]
        if node.op_type == "Constant":
            (value,) = attributes.values()
            constants[node.output[0]] = (
                numpy_helper.to_array(value) if "value" in attributes else np.array(value)
            )
        elif node.op_type == "Identity" and not variables:
            constants[node.output[0]] = constants[node.input[0]]
        elif variables == [current]:
            _apply(chain, node.op_type, [constants.get(name) for name in node.input], attributes)
            current = node.output[0]
        else:
            raise UprightError(f"{node.op_type} {node.name} is not on a single chain of layers")
    if current != graph.output[0].name:
        raise UprightError("the output is not at the end of the chain of layers")
    return chain.finish()


def _apply(chain: _Chain, operator: str, operands: list[Any], attributes: dict[str, Any]) -> None:
    """`operands` holds None for the chain's own value, and for an input that is left out."""
    padded: list[Any] = [*operands, None, None]
    first, second, third = padded[:3]
    constant = second if first is None else first
    if any(operand is not None and np.isnan(operand).any() for operand in operands):
        raise UprightError(f"a weight of {operator} is not finite (NaN or infinity)")
    match operator:
        case "Gemm" if first is None and not attributes.get("transA"):
            chain.multiply(second if attributes.get("transB") else second.T)
            offset = 0 if third is None else third * attributes.get("beta", 1)
            chain.scale(attributes.get("alpha", 1), offset)
        case "MatMul" if first is None and second.ndim == 2:
            chain.multiply(second.T)
        case "Add":
            chain.scale(1, constant)
        case "Sub":
            chain.scale(*((1, -constant) if first is None else (-1, constant)))
        case "Mul":
            chain.scale(constant)
        case "Div" if first is None:
            chain.scale(1 / constant)
        case "Relu":
            chain.activate("relu")
        case "Tanh":
            chain.activate("tanh")
        case "Sigmoid":
            chain.scale(0.5)
            chain.activate("tanh")
            chain.scale(0.5, 0.5)
        case "Clip":  # the bounds were attributes before opset 11
            low = attributes.get("min", -np.inf) if second is None else second.item()
            chain.clip(low, attributes.get("max", np.inf) if third is None else third.item())
        case _ if operator in PASS_THROUGH and attributes.get("to", 1) in (1, 11):  # float, double
            pass
        case _:
            raise UprightError(f"unsupported use of the operator {operator}")
