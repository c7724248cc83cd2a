"""Someone's ONNX file as a header that defines `actor_forward`."""

from pathlib import Path

from upright.export.bundle import prove_actor
from upright.export.header import actor_header
from upright.export.onnx_reader import read_onnx
from upright.export.onnx_runtime import onnx_function
from upright.export.proof import Proof
from upright.files import write


def convert_onnx(path: Path, header_path: Path) -> Proof:
    network, model, (output, *others) = read_onnx(path)
    header = actor_header(network, {"source": path.name, "output": output})
    original = onnx_function(model.SerializeToString())
    proof = prove_actor({"ONNX Runtime": original, "NumPy": network}, header, network)
    if others:
        proof.left_out.append(f"only the first of its {len(others) + 1} outputs was converted")
    write(header_path, header)
    return proof
