"""A network as an ONNX model."""

from collections.abc import Mapping
from importlib.metadata import version

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from upright.network import Floats, Network

OPSET, IR_VERSION = 17, 8  # old enough for any maintained runtime
OPERATORS = {"relu": "Relu", "tanh": "Tanh", "hardtanh": "Clip"}


def to_onnx(network: Network, metadata: Mapping[str, str], output: str = "action") -> bytes:
    """A model from a batch of `observation` rows to a batch of `output` rows."""
    nodes: list[onnx.NodeProto] = []
    constants: list[TensorProto] = []

    def apply(operator: str, operands: Mapping[str, Floats], **attributes: int) -> None:
        name = f"{operator.lower()}{len(nodes)}"
        names = [f"{name}.{operand}" for operand in operands]
        constants.extend(map(numpy_helper.from_array, operands.values(), names))
        source = nodes[-1].output[0] if nodes else "observation"
        node = helper.make_node(operator, [source, *names], [name], name)
        node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        nodes.append(node)

    for layer in network.layers:
        if layer.elementwise and not layer.bias.any():
            apply("Mul", {"scale": np.diag(layer.weight)})
        else:
            apply("Gemm", {"weight": layer.weight, "bias": layer.bias}, transB=1)
        if layer.activation != "linear":
            bounds = {"min": np.array(-1, np.float32), "max": np.array(1, np.float32)}
            apply(OPERATORS[layer.activation], bounds if layer.activation == "hardtanh" else {})
    nodes[-1].output[0] = output

    def batch(name: str, width: int) -> list[onnx.ValueInfoProto]:
        return [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", width])]

    ends = batch("observation", network.sizes[0]), batch(output, network.sizes[-1])
    model = helper.make_model(
        helper.make_graph(nodes, "policy", *ends, constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="upright",
        producer_version=version("upright"),
    )
    helper.set_model_props(model, dict(metadata))
    onnx.checker.check_model(model, full_check=True)
    serialised: bytes = model.SerializeToString()
    return serialised
