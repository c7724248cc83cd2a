"""The tasks, and their Gymnasium and PettingZoo faces."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pettingzoo.test import parallel_api_test, parallel_seed_test

from upright import UprightError
from upright.envs.cartpole.attackers import PANEL, Tally, alone, duel
from upright.envs.cartpole.classic import ClassicTask
from upright.envs.cartpole.fight import FightTask, Rules
from upright.envs.cartpole.parallel import FightEnv
from upright.envs.cartpole.task import CartPoleTask
from upright.envs.cartpole.trial import play
from upright.models.cartpole import MICHIGAN
from upright.training.cartpole.lqr import Design, strongest
from upright.training.cartpole.q_network import mirror_signs

CALM = {"impacts": {"rate": 0}}
TASKS = {
    "balance": lambda: CartPoleTask(2, 0),
    "fight": lambda: FightTask(2, 0, attack={"height": 0.2}, **CALM),
    "classic": lambda: ClassicTask(2, 0),
}


@pytest.mark.parametrize("name", ["upright/CartPole-v0", "upright/CartPoleContinuous-v0"])
def test_gymnasium_accepts_the_envs(name):
    settings = {"randomisation": {"pole_mass": (0.5, 2)}, "command": {"reach": 1}}
    check_env(gymnasium.make(name, **settings).unwrapped, skip_render_check=True)
    vector = gymnasium.make_vec(name, 5, **settings)
    vector.reset(seed=0)
    assert vector.step(vector.action_space.sample())[0] in vector.observation_space


def test_pettingzoo_accepts_the_fight():
    parallel_api_test(FightEnv(), 200)
    parallel_seed_test(FightEnv, 50)


def test_bad_actions_and_settings_are_named():
    env, fight = gymnasium.make("upright/CartPole-v0").unwrapped, FightEnv()
    env.reset()
    fight.reset()
    for action in (-1, 9, 0.5):
        with pytest.raises(UprightError, match="0 to 8"):
            env.step(action)
        with pytest.raises(UprightError, match="below 9"):
            fight.step({"blue": [4, 4], "orange": [4, action]})
    with pytest.raises(UprightError, match="did you mean impacts"):
        CartPoleTask(impact={})
    with pytest.raises(UprightError, match=r"only 0\.6 m long"):
        FightTask(attack={"height": 20})


@pytest.mark.parametrize("rig", [{"cart_mass": 1e-20}, {"pole_mass": 1e300}, {"track": 1e12}])
def test_a_rig_that_cannot_be_simulated_is_refused(rig):
    with pytest.raises(UprightError, match=next(iter(rig))):
        CartPoleTask(rig=rig)


def test_a_refused_action_leaves_the_env_usable():
    env = gymnasium.make("upright/CartPoleContinuous-v0").unwrapped
    env.reset(seed=0)
    for action, cause in (([np.nan], "not NaN"), ([0.5, 1], "one action; got 2")):
        with pytest.raises(UprightError, match=cause):
            env.step(action)
    assert env.step(1.0)[0][1] > 0.4
    with pytest.raises(UprightError, match="each of 4 carts"):
        CartPoleTask(4).step(np.array([1]))


def step_from(task, state, actions):
    task.reset(task.everyone)
    if isinstance(task, ClassicTask):
        task.state[:] = state
    else:
        task.carts.place(task.everyone, state)
    return task.step(actions)


@pytest.mark.parametrize("name", TASKS)
@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 2**32))
def test_a_step_commutes_with_the_full_mirror(name, seed):
    task, rng = TASKS[name](), np.random.default_rng(seed)
    state = rng.uniform(-1, 1, (2, 4)) * (5, 3, 0.8, 3)
    actions = rng.integers(task.action_space.n, size=2)
    direct = step_from(task, state, actions)
    image = step_from(task, -state, task.action_space.n - 1 - actions)
    assert_array_equal(image.observation, direct.observation * mirror_signs(task.inputs, "full"))
    assert_array_equal(image.reward, direct.reward)
    assert_array_equal(image.terminated, direct.terminated)


def test_a_step_does_not_commute_with_the_articles_mirror():
    task, state = ClassicTask(1, 0), np.array([[0.5, 0.5, 0.05, 0.1]])
    signs = mirror_signs(task.inputs, "pole")
    direct = step_from(task, state, np.array([1])).observation
    image = step_from(task, state * signs, np.array([0])).observation
    assert (direct * signs - image)[0, 1] == pytest.approx(0.39, abs=0.01)


def test_the_classic_task_is_gymnasiums_after_a_restart_too():
    task, env = ClassicTask(1, 0), gymnasium.make("CartPole-v1")
    for _ in range(3):
        task.reset(task.everyone)
        env.reset()
        env.unwrapped.state, over = task.state[0].copy(), False
        while not over:
            seen, reward, over, *_ = env.step(1)
            outcome = task.step(np.array([1]))
            assert_allclose(outcome.observation[0], seen, atol=1e-6)
            assert (outcome.reward[0], outcome.terminated[0]) == (reward, over)


def test_impacts_come_at_their_rate_and_to_each_cart_alone():
    task, blows = CartPoleTask(200, 0, impacts={"rate": 1.4}), []
    seen, controller = task.reset(task.everyone), strongest().network()
    for _ in range(150):
        seen = task.push(controller(seen)).observation
        blows.append(task.carts.impact.copy())
    hits = np.array(blows) != 0
    assert hits.mean() / task.period == pytest.approx(1.4, rel=0.08)
    assert hits.sum(1).max() < 30
    assert_allclose(np.percentile(np.array(blows)[hits], (0, 25, 100)), (-10, -5, 10), atol=0.7)


def test_standing_always_pays_more_than_falling():
    state = np.array([[4.7, 3, 0.5, 3], [0, 0, 0.78, 5]])
    outcome = step_from(CartPoleTask(2, 0), state, np.array([8, 8]))
    assert outcome.terminated.tolist() == [False, True]
    assert outcome.reward[0] > outcome.reward[1] == 0
    assert_allclose(sum(outcome.terms.values()), outcome.reward)


def test_the_lqr_goes_to_the_commanded_position():
    task = CartPoleTask(8, 0, steps=300, command={"reach": 2, "hold": 1e9})
    last = play(task, Design().network(), record=True).observations[-1]
    assert np.ptp(last[:, 4]) > 1
    assert_allclose(last[:, 0], last[:, 4], atol=0.01)


@pytest.mark.parametrize("combined", [False, True])
def test_an_attack_lands_on_the_rival_only_in_combined_mode(combined):
    task = FightTask(2, 0, attack={"combined": combined}, **CALM)
    seen = step_from(task, np.zeros((2, 4)), np.array([4 * 9 + 8, 4 * 9 + 4])).observation
    assert seen[:, 8].tolist() == [0, 1.5 * combined]
    assert (seen[0, 1], seen[1, 1] > 0) == (0, combined)
    assert_array_equal(seen[0, 4:8], seen[1, :4])


def test_a_fall_ends_the_game_but_only_the_losers_balancing():
    task = FightTask(2, 0, **CALM)
    outcome = step_from(task, np.array([[0, 0, 0.78, 5], [0, 0, 0, 0]]), np.array([40, 40]))
    assert outcome.terminated.all()
    assert task.by_head(outcome)[1].tolist() == [[True, False], [False, True]]
    assert_allclose(outcome.reward, [-0.3 * 3, 3])


def test_lqrs_draw_under_the_articles_rules_but_not_under_the_contested():
    lqr = strongest().network()
    draws = duel(alone(lqr), lqr, MICHIGAN, Rules(steps=400), 10, 0)
    assert draws == dict.fromkeys(PANEL, Tally(0, 0, 2))
    contested = duel(alone(lqr), lqr, MICHIGAN, Rules(steps=600, attack={"height": 0.2}), 10, 0)
    assert contested["swing"] == Tally(0, 2, 0)  # once on each side
    assert contested["random"] == contested["constant"] == Tally(0, 0, 2)
