import warnings

import gymnasium
import mujoco
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as check_env_for_sb3

from upright import CommandConfig, RewardConfig, UprightError, load_robot
from upright.envs.bot.controller import Readings
from upright.envs.bot.fusion import FusionEstimator
from upright.envs.bot.rewards import TERMS, Transition
from upright.envs.bot.task import BalanceTask, EpisodeConfig
from upright.envs.sb3 import TaskVecEnv
from upright.envs.task import batch_of
from upright.models.dynamics import Dynamics
from upright.training.bot_lqr import design_lqr

ID = "upright/BalanceBot-v0"


@pytest.mark.parametrize("settings", [{}, {"estimator": "complementary", "robot": "kit"}])
def test_both_checkers_pass_without_a_warning(settings):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make(ID, **settings).unwrapped, skip_render_check=True)
        check_env_for_sb3(gymnasium.make(ID, **settings).unwrapped)


def test_it_renders_what_happens():
    with gymnasium.make(ID, render_mode="rgb_array") as env:
        env.reset(seed=0)
        try:
            before = env.render()
        except UprightError as error:
            pytest.skip(str(error))
        for _ in range(20):
            env.step(np.ones(2, np.float32))
        assert before.shape == (360, 480, 3) and before.dtype == np.uint8
        assert (env.render() != before).any(axis=2).mean() > 0.01


def test_the_three_faces_are_one_task():
    single, vector = gymnasium.make(ID), gymnasium.make_vec(ID, 1)
    sb3 = TaskVecEnv(BalanceTask(1))
    sb3.seed(5)
    first = single.reset(seed=5)[0], vector.reset(seed=5)[0][0], sb3.reset()[0]
    assert np.array_equal(first[0], first[1]) and np.array_equal(first[0], first[2])
    action, terminated = np.float32([0.5, 0.1]), False
    while not terminated:
        seen, reward, terminated, _, terms = single.step(action)
        restarted, rewards, ended, _, info = vector.step(action[None])
        _, _, done, (sb3_info,) = sb3.step(action[None])
        assert reward == rewards[0] == pytest.approx(sum(terms.values()))
        assert terminated == ended[0] == done[0]
    assert np.array_equal(seen, info["final_obs"][0])
    assert np.array_equal(seen, sb3_info["terminal_observation"])
    assert not np.array_equal(seen, restarted[0]) and not sb3_info["TimeLimit.truncated"]


@pytest.mark.parametrize("action", [[0, np.nan], [0.5], [[0, 0]], [0, 0, 0]], ids=str)
def test_a_bad_action_is_refused_and_does_no_harm(action):
    env, unharmed = gymnasium.make(ID), gymnasium.make(ID)
    env.reset(seed=0), unharmed.reset(seed=0)
    with pytest.raises(UprightError, match="two numbers"):
        env.unwrapped.step(action)
    assert np.array_equal(env.step(np.ones(2))[0], unharmed.step(np.ones(2))[0])


def test_running_out_of_time_is_not_a_fall():
    env = TaskVecEnv(BalanceTask(2, 0, episode=EpisodeConfig(steps=10)))
    env.reset()
    for _ in range(10):
        _, _, done, infos = env.step(np.zeros((2, 2)))
    assert done.all() and infos[0]["TimeLimit.truncated"] and infos[0]["episode"]["l"] == 10


def test_commands_keep_to_their_ranges_and_their_zero_probability():
    config = CommandConfig(speed=(0.2, 0.6), yaw=(-1, -0.5), zero_probability=0.4)
    commands = config.sample(Dynamics(load_robot()), 5000, np.random.default_rng(0))
    moving = commands[commands.any(axis=1)]
    assert len(moving) / 5000 == pytest.approx(0.6, abs=0.03)
    np.testing.assert_allclose([moving.min(0), moving.max(0)], [[0.1, -2], [0.3, -1]], atol=0.01)


@pytest.mark.parametrize("probability", [0, 0.02, 0.5])
def test_commands_change_within_an_episode_at_their_rate(probability):
    commands = CommandConfig(zero_probability=0, resample_probability=probability)
    task, changed = BalanceTask(10, 0, commands=commands), []
    task.reset(task.everyone)
    for _ in range(2000):
        before = task.command.copy()
        task.step(np.zeros((10, 2)))
        changed.append((task.command != before).any(axis=1))
    assert np.mean(changed) == pytest.approx(probability, rel=0.2)


def test_a_lone_robot_is_estimated_as_one_of_a_batch_is():
    constants, rng = FusionEstimator.tune(Dynamics(load_robot())), np.random.default_rng(0)
    lone, batch = FusionEstimator(constants, 1), FusionEstimator(constants, 2)
    for step in range(300):
        given = rng.normal(size=(2, 12)) * np.repeat([5, 2, 20, 1, 0.7], [3, 3, 2, 2, 2])
        for estimator, rows in ((lone, given[:1]), (batch, given)):
            *sensed, command, duty = np.split(rows, [3, 6, 8, 10], axis=1)
            if step:
                estimator.update(Readings(*sensed), command, duty)
            else:
                estimator.start(np.arange(len(rows)), Readings(*sensed), command)
        np.testing.assert_allclose(lone.inputs[:, 0], batch.inputs[:, 0], atol=1e-12)
    assert lone.inputs.all()


def test_a_programs_own_mujoco_callback_is_left_alone():
    def sensor(*_):
        pass

    mujoco.set_mjcb_sensor(sensor)
    try:
        batch_of(mujoco.MjModel.from_xml_string("<mujoco/>"), 1)
        assert mujoco.get_mjcb_sensor() is sensor
    finally:
        mujoco.set_mjcb_sensor(None)


def test_the_terms_are_the_articles():
    speed_error, yaw_error = 0.2, 0.3  # m/s and rad/s, on a BALA2
    transition = Transition(
        RewardConfig(),
        pitch=np.array([0.1]),
        pitch_rate=np.array([2.0]),
        duty=np.array([[0.3, 0.4]]),
        last_duty=np.array([[0.3, 0.1]]),
        error=np.array([[speed_error / 0.5, yaw_error / 2]]),
        stray=np.array([[0.06, 0.08]]),
        standing=np.array([True]),
        lag=np.zeros((1, 2)),
    )
    expected = [1, -0.01, -4, -0.25, -0.09, -0.01]
    expected += [np.exp(-(speed_error**2) / 0.1), np.exp(-(yaw_error**2) / 0.1)]
    np.testing.assert_allclose([term(transition)[0] for term in TERMS[:8]], expected, rtol=2e-3)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"mine": lambda t: t.duty}, r"mine must give one number .* \(3,\), not \(3, 2\)"),
        ({"mine": lambda t: 1.0}, r"mine must give one number .* not \(\)"),
        ({"alive": lambda t: t.pitch}, "already has a term alive"),
    ],
)
def test_a_bad_extra_term_is_named(terms, message):
    with pytest.raises(UprightError, match=message):
        BalanceTask(3, extra_terms=terms).step(np.zeros((3, 2)))


@pytest.mark.parametrize(("terms", "total"), [({}, 0), ({"mine": lambda t: t.standing * 7}, 7)])
def test_with_every_weight_zero_only_extra_terms_count(terms, total):
    task = BalanceTask(3, reward={term.__name__: 0 for term in TERMS}, extra_terms=terms)
    task.reset(task.everyone)
    assert task.step(np.zeros((3, 2))).reward.tolist() == [total] * 3


def test_position_counts_only_under_a_zero_command():
    task = BalanceTask(64, 0, commands=CommandConfig(zero_probability=0.5, resample_probability=0))
    network, observations = design_lqr(task.robot).network, task.reset(task.everyone)
    for _ in range(50):
        observations, *_, terms = task.step(network(observations))
    assert np.array_equal(terms["position"] < 0, ~task.command.any(axis=1))
