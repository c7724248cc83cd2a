"""The proof that what was trained, the ONNX model and the compiled C compute the same."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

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


def prove_agreement(
    functions: Mapping[str, Function], compiled: Function | None, input_units: Floats
) -> Proof:
    """Hold every function, and the C, to the first, on inputs from tiny to far past saturation."""
    rng, proof = np.random.default_rng(0), Proof(left_out=[] if compiled else [NO_COMPILER])
    sizes = np.geomspace(1e-3, 100, PROBES)[:, None] * input_units
    probes = (rng.standard_normal(sizes.shape) * sizes).astype(np.float32)
    probes[0] = 0
    (reference, function), *others = functions.items()
    expected = function(probes)
    # Rounding grows with the sums inside, for which both inputs and outputs are a guide.
    inner_size = np.abs(probes / input_units).max(1) / 10
    size = np.maximum(np.abs(expected).max(1), np.maximum(inner_size, 1))[:, None]
    for name, function in [*others, ("C", compiled)] if compiled else others:
        difference = float((np.abs(function(probes) - expected) / size).max())
        proof.require(f"{reference} and {name}", difference, TOLERANCE)
    return proof


def prove_closed_loop(proof: Proof, policy: Policy, compiled: CompiledController) -> None:
    """Let the C drive noisy robots, while the Python controller reads the same sensors."""
    rng, count = np.random.default_rng(0), 8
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
