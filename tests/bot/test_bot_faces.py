"""The envs under Gymnasium's and SB3's own wrappers and tools."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import DictInfoToList, NormalizeObservation, RecordEpisodeStatistics
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

from upright import UprightError
from upright.envs.bot.task import BalanceTask
from upright.envs.sb3 import TaskVecEnv

ID = "upright/BalanceBot-v0"
SHORT = {"steps": 10}


@pytest.mark.parametrize("name", [ID, "upright/CartPole-v0"])
@pytest.mark.parametrize("mode", ["SameStep", "NextStep"])
def test_a_vector_of_one_restarts_as_gymnasiums_own_does(name, mode):
    ours = DictInfoToList(gymnasium.make_vec(name, autoreset_mode=mode))
    stock = DictInfoToList(gymnasium.make_vec(name, 1, "sync", {"autoreset_mode": mode}))
    np.testing.assert_equal(ours.reset(seed=0), stock.reset(seed=0))
    action, ended = np.ones_like(ours.action_space.sample()), False
    while not ended:
        *outcome, (info,) = ours.step(action)
        *expected, (stock_info,) = stock.step(action)
        np.testing.assert_equal(outcome, expected)
        np.testing.assert_equal({key: info[key] for key in stock_info}, stock_info)
        ended = outcome[2] | outcome[3]
    if mode == "NextStep":  # the step that only restarts; its observation is a fresh draw
        np.testing.assert_equal(ours.step(action)[1:], stock.step(action)[1:])
    assert ours.unwrapped.task.age == 0


def test_gymnasiums_observation_wrappers_take_the_next_step_mode():
    env = gymnasium.make_vec(ID, 3, episode=SHORT, autoreset_mode=AutoresetMode.NEXT_STEP)
    env = RecordEpisodeStatistics(NormalizeObservation(env))
    env.reset(seed=0)
    for _ in range(21):
        env.step(np.zeros((3, 2)))
    assert list(env.length_queue) == [10] * 6


def test_a_reset_mask_restarts_only_its_envs():
    env = gymnasium.make_vec(ID, 3, episode=SHORT, autoreset_mode="Disabled")
    env.reset(seed=0)
    for _ in range(10):
        seen, *_ = env.step(np.zeros((3, 2)))
    after, _ = env.reset(options={"reset_mask": np.array([False, True, False])})
    assert (after == seen).all(axis=1).tolist() == [True, False, True]
    assert env.task.age.tolist() == [10, 0, 10]
    with pytest.raises(UprightError, match="3 booleans"):
        env.reset(options={"reset_mask": np.array([0, 1, 2])})


@pytest.mark.parametrize(
    ("option", "message"),
    [({"seed": 1}, r"reset\(seed"), ({"autoreset_mode": "NextStop"}, "did you mean NextStep")],
)
def test_an_option_that_cannot_work_is_refused(option, message):
    with pytest.raises(UprightError, match=message):
        gymnasium.make_vec(ID, **option)


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_a_copy_of_an_env_has_its_settings(make):
    env = make(ID, robot="kit", privileged=True)
    for twin in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        assert np.array_equal(twin.reset(seed=1)[0], env.reset(seed=1)[0])
        assert twin.unwrapped.task is not env.unwrapped.task


def test_evaluate_policy_reports_true_returns_under_reward_normalisation():
    plain, scaled = (TaskVecEnv(BalanceTask(2, 0, episode=SHORT)) for _ in range(2))
    model, scaled = PPO("MlpPolicy", plain, device="cpu"), VecNormalize(scaled, norm_obs=False)
    assert evaluate_policy(model, scaled, 2) == pytest.approx(evaluate_policy(model, plain, 2))


def test_what_a_wrapper_writes_to_an_info_stays_with_that_step():
    env = TaskVecEnv(BalanceTask(2, 0))
    env.reset()
    first = env.step(np.zeros((2, 2)))[3]
    first[0]["bumped"] = True
    assert env.step(np.zeros((2, 2)))[3] == [{}, {}] and first == [{"bumped": True}, {}]
