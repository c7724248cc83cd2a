"""Opens someone's ONNX file within limits, and keeps only what its first output needs."""

import math
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from onnx import helper
from onnx.external_data_helper import load_external_data_for_tensor, uses_external_data

from upright.errors import UprightError
from upright.export.c_source import LAYER_LIMIT, WEIGHT_LIMIT
from upright.files import MEGABYTE, read_bytes

SIZE_LIMIT = 64 * MEGABYTE
OLDEST_OPSET = 7  # older ones broadcast by other rules
LAYERS = (
    *("Gemm", "MatMul", "Add", "Sub", "Mul", "Div"),
    *("Relu", "Tanh", "Sigmoid", "Clip", "Min", "Max"),
)
RESHAPES = ("Identity", "Cast", "Flatten", "Reshape", "Squeeze", "Unsqueeze", "Expand")
# What torch leaves beside the layers to work out a shape, as for the mode of SB3's Gaussian.
SIZING = ("Shape", "Gather", "Slice", "Concat", "ConstantOfShape", "Exp")
ALLOWED = {*LAYERS, *RESHAPES, *SIZING, "Constant", "Dropout"}


def open_onnx(path: Path) -> tuple[onnx.ModelProto, list[str]]:
    """The model, with its weights inside and every shape filled in, and its outputs' names."""
    content = read_bytes(path, SIZE_LIMIT)
    try:
        whole = onnx.load_model_from_string(content)
        model = _prune(whole)
        _take_in_weights(model.graph, path.parent)
        model = onnx.shape_inference.infer_shapes(model, True, strict_mode=True, data_prop=True)
        sizes = {name: math.prod(shape) for name, shape in shapes(model.graph).items()}
        onnx.checker.check_model(model)
        uses = (name for node in model.graph.node for name in {*node.input, *node.output})
        if sum(sizes.get(name, 0) for name in uses) > WEIGHT_LIMIT:
            raise UprightError(f"more than the limit of {WEIGHT_LIMIT:,} weights and activations")
    except UprightError as error:
        raise UprightError(f"{path}: {error}") from None
    except (
        DecodeError,
        TypeError,
        ValueError,
        onnx.checker.ValidationError,
        onnx.shape_inference.InferenceError,
    ) as error:
        raise UprightError(f"{path}: not a valid ONNX model: {error}") from None
    return model, [str(output.name) for output in whole.graph.output]


def shapes(graph: onnx.GraphProto) -> dict[str, tuple[int, ...]]:
    found = {tensor.name: tuple(tensor.dims) for tensor in graph.initializer}
    for value in (*graph.input, *graph.value_info, *graph.output):
        tensor = value.type.tensor_type
        if tensor.HasField("shape") and all(dim.HasField("dim_value") for dim in tensor.shape.dim):
            found.setdefault(value.name, tuple(dim.dim_value for dim in tensor.shape.dim))
    for node in graph.node:
        if not node.output or node.output[0] not in found:
            raise UprightError(
                f"the size of a {node.op_type} is not known; export it at opset 14 or later"
            )
    if any(size < 0 for shape in found.values() for size in shape):
        raise ValueError("a size is negative")
    return found


def leading_to(
    output: str,
    nodes: Collection[onnx.NodeProto],
    sources: Callable[[onnx.NodeProto], Iterable[str]] = lambda node: node.input,
) -> list[onnx.NodeProto]:
    """The nodes that `output` depends on through their `sources`, in order."""
    wanted, kept = {output}, []
    for node in reversed(list(nodes)):
        if wanted.intersection(node.output):
            wanted.update(filter(None, sources(node)))
            kept.append(node)
    return kept[::-1]


def _prune(whole: onnx.ModelProto) -> onnx.ModelProto:
    """Sizes that the file leaves open, such as the batch's, become 1."""
    graph = whole.graph
    opsets = [opset for opset in whole.opset_import if not opset.domain]
    if not (graph.output and opsets):
        raise ValueError("it has no output, or no opset")
    if opsets[0].version < OLDEST_OPSET:
        raise UprightError(f"opset {opsets[0].version} is too old; export it at 14 or later")
    if len(graph.node) > LAYER_LIMIT:
        raise UprightError(f"more than the limit of {LAYER_LIMIT} nodes")
    nodes = leading_to(graph.output[0].name, graph.node)
    if foreign := {node.op_type for node in nodes if node.domain or node.op_type not in ALLOWED}:
        raise UprightError(
            f"unsupported operator {', '.join(sorted(map(str, foreign)))}; "
            f"an MLP is made of {', '.join(LAYERS)}"
        )
    used = {name for node in nodes for name in node.input}
    inputs = [value for value in graph.input if value.name in used]
    for dim in (dim for value in inputs for dim in value.type.tensor_type.shape.dim):
        dim.dim_value = max(dim.dim_value, 1)
    weights = [tensor for tensor in graph.initializer if tensor.name in used]
    output = helper.make_empty_tensor_value_info(graph.output[0].name)
    return onnx.ModelProto(
        graph=helper.make_graph(nodes, "pruned", inputs, [output], weights),
        opset_import=opsets[:1],
        ir_version=whole.ir_version,
        metadata_props=whole.metadata_props,
    )


def _take_in_weights(graph: onnx.GraphProto, folder: Path) -> None:
    """torch keeps them in a second file. The model names it, so it could name any other."""
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    if any(attribute.HasField("sparse_tensor") for attribute in attributes):
        raise UprightError("sparse weights are not supported")
    room = SIZE_LIMIT
    for tensor in filter(uses_external_data, [*graph.initializer, *(a.t for a in attributes)]):
        name = str({entry.key: entry.value for entry in tensor.external_data}.get("location"))
        file = folder / name
        if file.name != name or not name.endswith("data") or file.is_symlink():
            raise UprightError(f"weights are read only from a .data file beside it, not {name!r}")
        if not file.is_file():
            raise UprightError(f"its weights are in {name!r}, which is not beside it")
        if file.stat().st_size > SIZE_LIMIT or room < 0:
            raise UprightError(f"its weights are over the limit of {SIZE_LIMIT // MEGABYTE} MB")
        load_external_data_for_tensor(tensor, str(folder))
        room -= len(tensor.raw_data)
