import copy

import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger

from upright import load_robot
from upright.envs.bot.fusion import TURNING, FusionEstimator
from upright.envs.bot.task import BalanceTask, EpisodeConfig
from upright.envs.sb3 import TaskVecEnv
from upright.training.actor_critic import AsymmetricPolicy
from upright.training.bot_lqr import design_lqr, protected_inputs
from upright.training.ppo import BatchPPO

TURNS = np.array([name in TURNING for name in FusionEstimator.INPUTS])


def make(algorithm, **settings):
    task = BalanceTask(16, 0, privileged=True, episode=EpisodeConfig(steps=12))
    policy = {"actor": [18, 16, 16], "critic": [16], "activations": ("hardtanh", "relu")}
    # One batch, and no clipping: SB3 clips the actor's and the critic's gradients together.
    common = {"n_steps": 16, "batch_size": 256, "n_epochs": 5, "max_grad_norm": 1e9, "vf_coef": 1}
    policy["turning"] = TURNS.tolist()
    return algorithm(
        AsymmetricPolicy, TaskVecEnv(task), policy_kwargs=policy, seed=0, **common, **settings
    )


def test_the_update_is_sb3s_own():
    settings = {"ent_coef": 0.01, "learning_rate": 3e-3, "clip_range": 0.05}
    ours, stock = make(BatchPPO, **settings), make(PPO, **settings)
    before = copy.deepcopy(stock.policy.state_dict())
    ours.learn(1)
    stock.rollout_buffer = ours.rollout_buffer
    stock.set_logger(Logger(None, []))
    stock.train()
    assert stock.logger.name_to_value["train/clip_fraction"] > 0
    for name, expected in stock.policy.state_dict().items():
        torch.testing.assert_close(ours.policy.state_dict()[name], expected, atol=2e-5, rtol=0)
        assert "bias" in name or not torch.equal(expected, before[name])


def test_a_rollout_holds_sb3s_values_and_densities_and_bootstraps_timeouts():
    model = make(BatchPPO, learning_rate=0)
    with torch.no_grad():
        model.policy.value_net.bias += 100
    buffer = model.learn(1).rollout_buffer
    seen, actions = (torch.tensor(a).flatten(0, 1) for a in (buffer.observations, buffer.actions))
    values, densities, _ = model.policy.evaluate_actions(seen, actions)
    np.testing.assert_allclose(buffer.values.ravel(), values.detach().ravel(), atol=1e-4)
    np.testing.assert_allclose(buffer.log_probs.ravel(), densities.detach(), atol=1e-4)
    assert (buffer.rewards[11] > 90).all() and (np.delete(buffer.rewards, 11, axis=0) < 1).all()


def test_surprises_are_clipped_for_the_actor_alone():
    plain, clipped = (make(BatchPPO, surprise_share=s).learn(1).rollout_buffer for s in (0, 0.2))
    assert np.array_equal(plain.returns, clipped.returns)
    limit = np.abs(clipped.advantages[-1]).max()  # the last step's advantage is its TD error
    np.testing.assert_allclose(clipped.advantages[-1], plain.advantages[-1].clip(-limit, limit))
    assert clipped.advantages.std() < plain.advantages.std()


@pytest.mark.parametrize(("critic_rate", "learns"), [(None, True), (0, False)])
def test_the_critic_has_the_actors_rate_unless_it_has_its_own(critic_rate, learns):
    model = make(BatchPPO, critic_rate=critic_rate)
    before = model.policy.value_net.weight.clone()
    assert torch.equal(model.learn(1).policy.value_net.weight, before) != learns


def test_the_actor_starts_as_the_lqr_and_stays_exactly_symmetric():
    model, lqr = make(BatchPPO, learning_rate=0.01), design_lqr(load_robot()).network
    protected = protected_inputs(load_robot(), ["drive"])
    model.policy.start_as(lqr, protected)
    first = model.policy.actor_network().layers[0].weight
    inputs = np.random.default_rng(0).normal(0, 0.3, (100, 18))
    start = model.policy.actor_network()(inputs)
    np.testing.assert_allclose(start.clip(-1, 1), lqr(inputs).clip(-1, 1), atol=1e-5)
    actor = model.learn(512).policy.actor_network()
    assert np.abs(actor(inputs) - start).max() > 0.05
    np.testing.assert_allclose(protected @ actor.layers[0].weight.T, protected @ first.T, atol=1e-4)
    assert actor(-inputs) == pytest.approx(-actor(inputs), abs=1e-6)
    assert actor(np.where(TURNS, -inputs, inputs)) == pytest.approx(
        actor(inputs) * [1, -1], abs=1e-6
    )
