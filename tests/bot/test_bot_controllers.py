"""How the LQR and the bundled controller behave, under physics that neither was made on."""

import copy
import pickle

import numpy as np
import pytest

from upright import CommandConfig, DomainRandomConfig, UprightError, load_policy, load_robot
from upright.envs.bot.gate import Gate
from upright.envs.bot.plant import Plant
from upright.envs.bot.policy import Policy
from upright.envs.bot.rig import Rig
from upright.network import Layer, Network
from upright.training.bot_lqr import design_lqr

FLAWS = {"gyro_noise": (0.013, 0.013), "accel_noise": (0.3, 0.3), "imu_tilt": (-0.06, 0.06)}


@pytest.fixture(params=["lqr", "bundled"])
def policy(request):
    return design_lqr(load_robot()) if request.param == "lqr" else load_policy()


def rig_for(policy, **settings):
    ranges = DomainRandomConfig(**FLAWS, **settings)
    rig = Rig(Plant(policy.robot, 8, ranges, np.random.default_rng(0), fine=True), policy)
    rig.run(2 * rig.plant.dynamics.response_time)
    return rig


@pytest.mark.parametrize("name", ["bala2", "kit", "porter"])
def test_the_lqr_follows_the_stick_on_any_robot(name):
    rig = rig_for(design_lqr(load_robot(name)))
    dynamics = rig.plant.dynamics
    command = np.array([0.7 * dynamics.speed_limit, -0.7 * dynamics.yaw_limit])
    trace = rig.run(5 * dynamics.response_time, command)
    assert not rig.fallen.any()
    np.testing.assert_allclose(trace.motion[-60:].mean(0), np.tile(command, (8, 1)), rtol=0.08)


def test_a_crooked_imu_needs_no_trim(policy):
    rig = rig_for(policy, gyro_bias=(-0.02, 0.02))
    rig.run(2)
    start = rig.plant.position.copy()
    rig.run(3)
    assert np.linalg.norm(rig.plant.position - start, axis=1).max() < 0.02


@pytest.mark.parametrize(
    "hardship",
    [{"motor_gain": (0.55, 0.55)}, {"slope": (0.12, 0.12)}, {"payload": (0.5, 0.5)}],
    ids=str,
)
def test_balance_outranks_the_stick(policy, hardship):
    rig = rig_for(policy, **hardship)
    forwards, backwards = rig.run(2, (0.5, 2)), rig.run(2, (-0.5, 0))
    assert not rig.fallen.any()
    assert forwards.motion[-100:, :, 0].mean() > 0.25 > -0.25 > backwards.motion[-100:, :, 0].mean()


def test_a_hard_shove_is_not_answered_by_leaning_until_it_falls(policy):
    rig = rig_for(policy)
    trace = rig.run(1.5, shove=1.0)
    assert not rig.fallen.any() and np.abs(trace.pitch).max() < 0.72


def test_ground_lost_to_a_hard_shove_is_let_go_but_a_nudge_is_undone():
    moved = []
    for shove in (0.1, 1.0):
        rig = rig_for(design_lqr(load_robot()))
        rig.run(2)
        start, forwards = rig.plant.position.copy(), rig.plant.forwards
        trace = rig.run(3, shove=shove)
        moved.append(((rig.plant.position - start) * forwards).sum(axis=1).mean())
    assert abs(moved[0]) < 0.01 and moved[1] > 0.1
    assert trace.motion[:, :, 0].mean(axis=1).min() > -0.12  # it does not hurry back


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copy_of_a_policy_carries_on_as_the_original_does(count, clone):
    policy, command = load_policy(), np.full((count, 2), 0.3)
    plant = Plant(policy.robot, count, DomainRandomConfig(**FLAWS), np.random.default_rng(0))
    Rig(plant, policy).run(0.1, command)
    twin = clone(policy)
    for _ in range(5):
        readings = plant.sense()
        plant.step(duty := policy.step(readings, command))
        assert np.array_equal(twin.step(readings, command), duty)


def test_a_weight_too_large_for_a_float_is_refused():
    with pytest.raises(UprightError, match="not a network"):
        Network.from_json([{"weight": [[10**400]], "bias": [0]}])


def test_the_gate_leaves_outliers_out():
    ranges = DomainRandomConfig(outliers={"share": 1, "extra_delay": (0.2, 0.2)}, **FLAWS)
    assert Gate(robots=4).examine(load_policy(), ranges, CommandConfig(), 0)["falls"].value == 0


def test_the_gate_fails_a_controller_that_balances_but_ignores_the_stick_or_buzzes():
    lqr = design_lqr(load_robot())
    deaf = Policy(lqr.robot, lqr.network, constants=lqr.constants | {"speed_limit": 0})
    limp = Policy(lqr.robot, Network((Layer(np.zeros((2, 18)), np.zeros(2)),)))
    nervous = Policy(lqr.robot, lqr.network, constants=lqr.constants | {"turn_scale": 0.7})
    gate = Gate(speed_error=0.18, jitter=0.08, robots=24)
    ranges = DomainRandomConfig(start_lean=(0.1, 0.1), **FLAWS)
    failed = [
        [name for name, check in checks.items() if not check.passed]
        for checks in (
            gate.examine(one, ranges, CommandConfig(), 0) for one in (lqr, deaf, nervous, limp)
        )
    ]
    assert failed == [[], ["speed_error"], ["jitter"], ["falls", "speed_error", "jitter"]]
