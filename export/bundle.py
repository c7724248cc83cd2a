"""Writes exports to a folder, but only once they are proven."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from upright.envs.bot.estimator import INPUT_LIMIT
from upright.envs.bot.policy import Policy
from upright.export.header import actor_header, policy_header
from upright.export.native import CompiledNetwork, find_compiler
from upright.export.onnx_reader import load_onnx, network_of
from upright.export.onnx_writer import to_onnx
from upright.export.proof import (
    NO_COMPILER,
    Function,
    Proof,
    onnx_function,
    prove_agreement,
    prove_closed_loop,
)
from upright.files import write
from upright.network import Floats, Network, clamp

HEADER, MODEL = "policy.h", "policy.onnx"


def export_policy(policy: Policy, out: Path, trained: Function | None = None) -> Proof:
    """Write a bot's `policy.h` and `policy.onnx`. `trained` is the actor as torch runs it."""
    estimator, network, header = policy.estimator, policy.deployed_network(), policy_header(policy)
    names = {"inputs": ",".join(estimator.INPUTS), "outputs": "left_duty,right_duty"}
    model = to_onnx(network, {"robot": policy.robot.name, **policy.origin, **names}, "duty")
    actor = trained or policy.network

    def reference(inputs: Floats) -> Floats:
        return estimator.duty(actor(clamp(inputs * estimator.scales, INPUT_LIMIT)))

    functions = {"torch" if trained else "NumPy": reference, "ONNX Runtime": onnx_function(model)}
    proof = _prove(functions, header, "upright", network, 1 / estimator.scales)
    if not proof.left_out:
        prove_closed_loop(proof, policy, header)
    write(out / MODEL, model)
    write(out / HEADER, header)
    return proof


def export_network(
    network: Network,
    out: Path,
    *,
    inputs: Sequence[str],
    output: str,
    notes: Mapping[str, str],
    trained: Function | None = None,
) -> Proof:
    """Write any network as `policy.onnx`, and as a `policy.h` that defines `actor_forward`."""
    notes = {**notes, "inputs": ",".join(inputs)}
    model, header = to_onnx(network, notes, output), actor_header(network, notes)
    reference: Function = trained or network
    functions = {"torch" if trained else "NumPy": reference, "ONNX Runtime": onnx_function(model)}
    proof = _prove(functions, header, "actor", network, np.ones(len(inputs)))
    write(out / MODEL, model)
    write(out / HEADER, header)
    return proof


def convert_onnx(path: Path, header_path: Path) -> Proof:
    """Write someone's multi-layer perceptron as a header that defines `actor_forward`."""
    model = load_onnx(path)
    network = network_of(model, path)
    header = actor_header(network, {"source": path.name})
    original = onnx_function(model.SerializeToString())
    functions: dict[str, Function] = {"ONNX Runtime": original, "NumPy": network}
    proof = _prove(functions, header, "actor", network, np.ones(network.sizes[0]))
    write(header_path, header)
    return proof


def _prove(
    functions: Mapping[str, Function], header: str, prefix: str, network: Network, units: Floats
) -> Proof:
    if find_compiler() is None:
        return Proof(prove_agreement(functions, units).differences, [NO_COMPILER])
    compiled = CompiledNetwork(header, prefix, network.sizes[-1])
    return prove_agreement({**functions, "C": compiled}, units)
