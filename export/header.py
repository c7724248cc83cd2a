"""C headers: a balance bot's whole controller, or any network on its own."""

from collections.abc import Mapping

import numpy as np

from upright.envs.bot.controller import Readings
from upright.envs.bot.policy import Policy
from upright.export.c_source import render
from upright.models.dynamics import GRAVITY, Dynamics
from upright.models.robot import PERIOD
from upright.network import Network

TEST_STEPS = 16
SELF_TEST_TOLERANCE = 1e-3  # duty; about one step of a 10-bit PWM


def policy_header(policy: Policy) -> str:
    """The text of `policy.h`."""
    return render(
        "policy.h.jinja",
        policy.deployed_network(),
        "upright",
        notes={"robot": policy.robot.name, **policy.origin},
        robot=policy.robot,
        dynamics=Dynamics(policy.robot),
        period=PERIOD,
        gravity=GRAVITY,
        estimator=policy.estimator_name,
        inputs=policy.estimator.INPUTS,
        constants=policy.constants,
        vectors=_test_vectors(policy),
        tolerance=SELF_TEST_TOLERANCE,
    )


def actor_header(network: Network, notes: Mapping[str, str]) -> str:
    """The text of a header that defines `actor_forward(obs, action)`."""
    return render("actor.h.jinja", network, "actor", notes=notes)


def _test_vectors(policy: Policy) -> list[list[object]]:
    """Readings that grow from a tremor to a jolt, so that duties both stay linear and saturate."""
    rng, ticks, vectors = np.random.default_rng(0), np.array([[1000.0, -1000.0]]), []
    dynamics = Dynamics(policy.robot)
    policy.reset(1)
    for size in np.geomspace(0.002, 3, TEST_STEPS):
        accel = (rng.normal(0, 3 * size, (1, 3)) + np.array([0, 0, GRAVITY])).round(3)
        gyro = rng.normal(0, 3 * size, (1, 3)).round(3)
        ticks = ticks + rng.normal(0, 0.05 * size / dynamics.tick, (1, 2)).round()
        command = (rng.uniform(-size, size, (1, 2)) * dynamics.speed_limit).round(3)
        duty = policy.step(Readings(accel, gyro, ticks), command).round(5)
        sensors = [*accel.tolist(), *gyro.tolist(), *ticks.astype(int).tolist()]
        vectors.append([[*sensors, *command[0].tolist()], *duty.tolist()])
    return vectors
