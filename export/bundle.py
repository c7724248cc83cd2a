"""Writes exports to a folder, but only once they are proven."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from upright.envs.bot.estimator import INPUT_LIMIT
from upright.envs.bot.policy import Policy
from upright.export.header import actor_header, policy_header
from upright.export.native import CompiledController, CompiledNetwork, find_compiler
from upright.export.onnx_runtime import onnx_function
from upright.export.onnx_writer import to_onnx
from upright.export.proof import Function, Proof, prove_agreement, prove_closed_loop
from upright.files import write_pair
from upright.network import Floats, Network, clamp

HEADER, MODEL = "policy.h", "policy.onnx"


def export_policy(policy: Policy, out: str | Path, trained: Function | None = None) -> Proof:
    """Write a bot's `policy.h` and `policy.onnx`. `trained` is the actor as torch runs it."""
    estimator, header, actor = policy.estimator, policy_header(policy), trained or policy.network

    def reference(inputs: Floats) -> Floats:
        return estimator.duty(actor(clamp(inputs * estimator.scales, INPUT_LIMIT)))

    with ThreadPoolExecutor(1) as pool:  # the compiler works while ONNX Runtime loads
        compiling = find_compiler() and pool.submit(CompiledController, header, with_network=True)
        names = {"inputs": ",".join(estimator.INPUTS), "outputs": "left_duty,right_duty"}
        notes = {"robot": policy.robot.name, **policy.origin, **names}
        model = to_onnx(policy.deployed_network(), notes, "duty")
        functions = _functions(reference, trained, model)
    compiled = compiling.result() if compiling else None
    proof = prove_agreement(functions, compiled.network if compiled else None, 1 / estimator.scales)
    if compiled:
        prove_closed_loop(proof, policy, compiled)
    write_pair(Path(out, HEADER), header, Path(out, MODEL), model)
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
    proof = prove_actor(_functions(trained or network, trained, model), header, network)
    write_pair(out / HEADER, header, out / MODEL, model)
    return proof


def prove_actor(functions: Mapping[str, Function], header: str, network: Network) -> Proof:
    compiled = CompiledNetwork.of_actor(header, network.sizes[-1]) if find_compiler() else None
    return prove_agreement(functions, compiled, np.ones(network.sizes[0]))


def _functions(reference: Function, trained: Function | None, model: bytes) -> dict[str, Function]:
    return {"torch" if trained else "NumPy": reference, "ONNX Runtime": onnx_function(model)}
