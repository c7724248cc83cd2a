"""A network as an ONNX model."""

import runpy
from collections.abc import Mapping
from functools import cache
from importlib.metadata import distribution, version
from typing import Any

import numpy as np

from upright.network import Floats, Network

OPSET, IR_VERSION = 17, 8  # old enough for any maintained runtime
PRODUCER = "upright"
OPERATORS = {"relu": "Relu", "tanh": "Tanh", "hardtanh": "Clip"}


@cache
def model_message() -> Any:
    """`onnx.ModelProto`, from its schema alone: the whole package takes a second to import."""
    schema = distribution("onnx").locate_file("onnx/onnx_ml_pb2.py")
    return runpy.run_path(str(schema))["ModelProto"]


def to_onnx(network: Network, metadata: Mapping[str, str], output: str = "action") -> bytes:
    """A model from a batch of `observation` rows to a batch of `output` rows."""
    model = model_message()(
        ir_version=IR_VERSION,
        opset_import=[{"domain": "", "version": OPSET}],
        producer_name=PRODUCER,
        producer_version=version("upright"),
        metadata_props=[{"key": key, "value": value} for key, value in metadata.items()],
        graph={"name": "policy"},
    )
    graph, float32 = model.graph, 1  # TensorProto.FLOAT

    def apply(operator: str, operands: Mapping[str, Floats]) -> Any:
        name = f"{operator.lower()}{len(graph.node)}"
        inputs = [graph.node[-1].output[0] if graph.node else "observation"]
        for operand, values in operands.items():
            inputs.append(f"{name}.{operand}")
            data = values.astype("<f4").tobytes()
            graph.initializer.add(
                name=inputs[-1], dims=values.shape, data_type=float32, raw_data=data
            )
        return graph.node.add(op_type=operator, name=name, input=inputs, output=[name])

    for layer in network.layers:
        if layer.elementwise and not layer.bias.any():
            apply("Mul", {"scale": np.diag(layer.weight)})
        else:
            gemm = apply("Gemm", {"weight": layer.weight, "bias": layer.bias})
            gemm.attribute.add(name="transB", type="INT", i=1)
        if layer.activation != "linear":
            bounds = {"min": np.array(-1.0), "max": np.array(1.0)}
            apply(OPERATORS[layer.activation], bounds if layer.activation == "hardtanh" else {})
    graph.node[-1].output[0] = output

    def batch(width: int) -> dict[str, object]:
        shape = {"dim": [{"dim_param": "batch"}, {"dim_value": width}]}
        return {"tensor_type": {"elem_type": float32, "shape": shape}}

    graph.input.add(name="observation", type=batch(network.sizes[0]))
    graph.output.add(name=output, type=batch(network.sizes[-1]))
    serialised: bytes = model.SerializeToString()
    return serialised
