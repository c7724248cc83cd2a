"""The proof that what was trained, the ONNX model and the compiled C compute the same."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import onnxruntime

from upright.envs.bot.plant import Plant
from upright.envs.bot.policy import Policy
from upright.envs.bot.randomisation import DomainRandomConfig
from upright.errors import UprightError
from upright.export.native import CompiledController
from upright.network import Floats

Function = Callable[[Floats], Floats]
TOLERANCE = 2e-4  # of the outputs' size; float32 sums in another order differ by less
LOOP_TOLERANCE = 5e-3  # duty; rounding builds up in the estimator's integrals
PROBES = 512
NO_COMPILER = "the compiled C was not checked: there is no C compiler"


@dataclass
class Proof:
    """The largest difference that each check found, and the checks that could not be made."""

    differences: dict[str, float] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)

    def require(self, name: str, difference: float, tolerance: float) -> None:
        if not difference <= tolerance:
            raise UprightError(
                f"export refused: {name} differ by {difference:.3g}, above {tolerance:g}"
            )
        self.differences[name] = difference

    def __str__(self) -> str:
        agreed = (f"{name} agree within {gap:.1e}" for name, gap in self.differences.items())
        return "\n".join([*agreed, *self.left_out])


def prove_agreement(functions: Mapping[str, Function], input_units: Floats) -> Proof:
    """Hold every function to the first, on inputs from tiny to far past saturation."""
    rng, proof = np.random.default_rng(0), Proof()
    sizes = np.geomspace(1e-3, 100, PROBES)[:, None] * input_units
    probes = (rng.standard_normal(sizes.shape) * sizes).astype(np.float32)
    probes[0] = 0
    (reference, function), *others = functions.items()
    expected = function(probes)
    # Rounding grows with the sums inside, for which both inputs and outputs are a guide.
    inner_size = np.abs(probes / input_units).max(1) / 10
    size = np.maximum(np.abs(expected).max(1), np.maximum(inner_size, 1))[:, None]
    for name, function in others:
        difference = float((np.abs(function(probes) - expected) / size).max())
        proof.require(f"{reference} and {name}", difference, TOLERANCE)
    return proof


def prove_closed_loop(proof: Proof, policy: Policy, header: str) -> None:
    """Let the C drive noisy robots, while the Python controller reads the same sensors."""
    compiled, rng, count = CompiledController(header), np.random.default_rng(0), 8
    if not compiled.passes_self_test():
        raise UprightError("export refused: the compiled C fails its own test vectors")
    ranges = DomainRandomConfig(
        gyro_noise=(0.01, 0.01), accel_noise=(0.3, 0.3), start_lean=(-0.3, 0.3)
    )
    plant = Plant(policy.robot, count, ranges, rng)
    limits = np.array([plant.dynamics.speed_limit, plant.dynamics.yaw_limit])
    command, differences = rng.uniform(-limits, limits, (count, 2)), []
    policy.reset(count)
    compiled.reset(count)
    for _ in range(200):
        readings = plant.sense()
        duty = compiled.step(readings, command)
        differences.append(np.abs(policy.step(readings, command) - duty).max())
        policy.duty = duty  # its estimator must know what the motors were really sent
        plant.step(duty)
    proof.require("Python and C in closed loop", float(np.max(differences)), LOOP_TOLERANCE)


def onnx_function(model: bytes) -> Function:
    """Runs a model in ONNX Runtime row by row, since it may have been saved for a batch of one."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    with _runtime_errors():
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    (port,) = session.get_inputs()
    shape = [size if isinstance(size, int) else 1 for size in port.shape]
    if math.prod(shape) > 1e6:
        raise UprightError(f"the model's input is fixed at {shape}; save it for a smaller batch")
    dtype = {"tensor(double)": np.float64, "tensor(float16)": np.float16}.get(port.type, np.float32)

    def run(row: Floats) -> Floats:
        batch = np.broadcast_to(row.astype(dtype), shape).copy()
        with _runtime_errors():
            outputs: Floats = session.run(None, {port.name: batch})[0].ravel()
        return outputs[: len(outputs) * len(row) // batch.size]

    return lambda rows: np.array([run(row) for row in rows])


@contextmanager
def _runtime_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise UprightError(f"ONNX Runtime refuses the model: {error}") from None
