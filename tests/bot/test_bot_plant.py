import mujoco
import numpy as np
import pytest

from upright import DomainRandomConfig, UprightError, load_robot
from upright.envs.bot.plant import Plant
from upright.envs.bot.task import BalanceTask
from upright.models.dynamics import GRAVITY, RPM, Dynamics
from upright.models.mjcf import bot_spec
from upright.models.robot import PERIOD
from upright.training.bot_lqr import design_lqr

BALA2 = load_robot("bala2")
# Both ends of every setting, neither of them its default.
ENDS = {
    **dict.fromkeys(
        ["mass", "inertia", "com_height", "motor_gain", "motor_torque", "motor_lag"], (0.8, 1.2)
    ),
    "imu_height": (0.8, 1.2),
    **dict.fromkeys(["gear_friction", "stiction", "delay"], (0.5, 1.5)),
    **dict.fromkeys(
        ["balance_point", "slope", "motor_mismatch", "imu_tilt", "gyro_bias", "start_lean"],
        (-0.05, 0.05),
    ),
    **dict.fromkeys(
        ["motor_noise", "gyro_noise", "accel_noise", "pitch_noise", "ridge_torque", "payload"],
        (0.02, 0.1),
    ),
    "friction": (0.1, 0.3),
    "dead_band": (-0.01, 0.05),
    "extra_delay": (0.002, 0.01),
    "encoder_noise": (0.1, 1),
    "push": (0.1, 0.3),
    "side_push": (0.1, 0.3),
    "push_duration": (0.02, 0.2),
    "push_probability": (0.02, 0.2),
    "ridge_probability": (0.01, 0.5),
    "whole_ticks": (False,),
    "outliers": ({"share": 1, "payload": (0.3, 0.3)}, {"share": 1, "payload": (0.6, 0.6)}),
}
# These have nothing to act on unless another is set.
NEEDS = {
    "push_duration": {"push": (0.2, 0.2)},
    "push_probability": {"push": (0.2, 0.2)},
    "ridge_probability": {"ridge_torque": (0.1, 0.1)},
}


def rollout(**settings):
    task = BalanceTask(8, 0, randomisation=DomainRandomConfig(**settings))
    network, observations = design_lqr(BALA2).network, task.reset(task.everyone)
    for _ in range(120):
        observations = task.step(network(observations)).observation
    return task.poses()


def test_every_setting_is_tried():
    assert set(ENDS) == set(DomainRandomConfig.model_fields)


@pytest.mark.parametrize("name", ENDS)
def test_each_setting_alone_changes_the_rollout_at_both_ends(name):
    base = NEEDS.get(name, {})
    ranged = isinstance(DomainRandomConfig.model_fields[name].default, tuple)
    poses = [rollout(**base, **{name: (end, end) if ranged else end}) for end in ENDS[name]]
    # The ends use the same random numbers as each other, so only the setting can part them.
    for one, other in zip(poses, [rollout(**base), *poses], strict=False):
        assert np.abs(one - other).max() > 1e-4


def plant(count=1, robot=BALA2, **settings):
    return Plant(robot, count, DomainRandomConfig(**settings), np.random.default_rng(0))


def test_a_robot_held_still_reads_gravity_through_its_tilted_imu():
    tilted = plant(imu_tilt=(0.1, 0.1))
    tilted.place(np.arange(1), np.array([0.2]), np.array([1.0]))
    accel, gyro, ticks = tilted.sense()
    np.testing.assert_allclose(
        accel[0], GRAVITY * np.array([-np.sin(0.3), 0, np.cos(0.3)]), atol=1e-9
    )
    assert not gyro.any() and (ticks == ticks.round()).all()


def test_the_imu_stays_tilted_once_the_robot_is_let_go():
    tilted = plant(imu_tilt=(0.1, 0.1))
    for _ in range(40):
        tilted.step(np.zeros((1, 2)))
    accel = tilted.sense().accel[0]
    assert -np.arctan2(accel[0], accel[2]) == pytest.approx(0.1, abs=1e-3)


@pytest.mark.parametrize("delay", [0, 0.005, 0.0125, 0.03])
def test_a_duty_arrives_after_the_delay(delay):
    late = plant(delay=(0, 0), extra_delay=(delay, delay), dead_band=(-0.5, -0.5))
    arrived = []
    for step in range(9):
        late.step(np.full((1, 2), 0.5 * (step == 0)))
        arrived.append(late.sim.ctrl[0, 0])
    assert sum(arrived) == pytest.approx(0.5)
    assert np.average(np.arange(9) * PERIOD, weights=arrived) == pytest.approx(delay)


def test_a_lifted_bala2_wheel_turns_as_its_owner_measured():
    lifted = plant(3)
    lifted.sim.expand("opt.gravity")[:] = 0
    lifted.sim.qpos[:, 2] = 1
    pwm = np.array([200, 600, 1023])
    for _ in range(100):
        lifted.step(np.outer(pwm / 1023, [1, -1]))
    np.testing.assert_allclose(lifted.wheel_speed[:, 0] / RPM, 0.5 * pwm - 15, atol=6)


@pytest.mark.parametrize("name", ["bala2", "kit", "porter"])
def test_the_linear_model_predicts_mujoco(name):
    robot = load_robot(name).updated({"body": {"com_forward": 0}, "motor": {"friction": 0}})
    model, (a, b) = bot_spec(robot, fine=True).compile(), Dynamics(robot).pitch_model
    data, state = mujoco.MjData(model), np.zeros(3)
    mujoco.mj_step(model, data, 300)  # the tyres settle
    data.ctrl = 0.02
    for _ in range(200):
        mujoco.mj_step(model, data)
        state += model.opt.timestep * (a @ state + b * 0.02)
    np.testing.assert_allclose([2 * data.qpos[5], data.qvel[0], data.qvel[4]], state, rtol=0.08)


def test_guesses_widen_only_their_own_ranges():
    ranges = DomainRandomConfig(mass=(0.8, 1.2), delay=(0.5, 1.5))
    wider = ranges.widened_for(BALA2.updated({"guesses": ["body.mass"]}))
    assert wider.mass[0] < 0.8 and wider.mass[1] > 1.2 and wider.delay == ranges.delay


def test_an_outlier_has_one_hardship_and_the_others_none():
    outliers = {"share": 0.3, "extra_delay": (0.04, 0.04), "friction": (0.1, 0.2)}
    robots = plant(2000, outliers=outliers, friction=(0.5, 1))
    late, slipping = robots.drawn["extra_delay"] > 0, robots.drawn["friction"] <= 0.2
    assert [late.mean(), slipping.mean()] == pytest.approx([0.15, 0.15], abs=0.03)
    assert not (late & slipping).any()
    for _ in range(13):  # 20 ms, and 40 more
        assert not robots.sim.ctrl[late].any()
        robots.step(np.ones((2000, 2)))
    assert robots.sim.ctrl[late] == pytest.approx(1)


def test_a_diverged_simulation_is_an_error(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo logs its warning to a file
    robot = plant(delay=(0, 0))
    with pytest.raises(UprightError, match="diverged"):
        robot.step(np.full((1, 2), np.nan))
    robot.reset(np.arange(1))
    robot.step(np.zeros((1, 2)))
    assert abs(robot.pitch[0]) < 0.01
