"""The learners' parts: equivariance, replay and the TD update."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from numpy.testing import assert_allclose, assert_array_equal
from stable_baselines3.common.logger import Logger

from upright.training.cartpole.curriculum import load_curriculum
from upright.training.cartpole.learner import DqnLearner
from upright.training.cartpole.q_network import mirror_signs
from upright.training.cartpole.replay import HeadedReplay, Step
from upright.training.cartpole.td import TdConfig, sweep


def briefly_trained(name, **dqn):
    changes = {"n_envs": 16, "learning_starts": 0, "batch_size": 32, "gradient_steps": 2, **dqn}
    curriculum = load_curriculum(name).updated({"dqn": changes})
    learner, phase = DqnLearner(curriculum, 0), curriculum.phases[-1].updated({"steps": 256})
    learner.model.set_logger(Logger(None, []))
    learner.begin(phase, 0)
    learner.train(phase, 0, lambda steps: None)
    return learner


@pytest.mark.parametrize("mirror", ["full", "pole"])
@pytest.mark.parametrize("name", ["cartpole-v1", "balance", "contested"])
def test_the_network_its_target_and_its_export_are_equivariant(name, mirror):
    learner = briefly_trained(name, mirror=mirror)
    # In whole vector blocks, so that every row is summed in the same order.
    seen = torch.randn(96, len(learner.inputs), generator=torch.Generator().manual_seed(0))
    image = seen * torch.tensor(mirror_signs(learner.inputs, mirror))
    for q_net in (learner.model.q_net, learner.model.q_net_target):
        assert torch.equal(q_net.by_head(image), q_net.by_head(seen).flip(2))
        assert not torch.equal(q_net.by_head(image), q_net.by_head(seen))
    assert_allclose(learner.network()(seen.numpy()), learner.q_values(seen.numpy()), 1e-5)


@pytest.mark.parametrize("symmetry", ["none", "augment"])
def test_other_networks_are_not_equivariant_and_export_as_they_are(symmetry):
    learner, seen = briefly_trained("fight", symmetry=symmetry), torch.linspace(-1, 1, 9)[None]
    q_net = learner.model.q_net
    assert not torch.allclose(q_net.by_head(-seen), q_net.by_head(seen).flip(2))
    assert_allclose(learner.network()(seen.numpy()), learner.q_values(seen.numpy()), 1e-5)


def test_mirrored_data_is_what_the_env_would_have_given():
    learner = briefly_trained("cartpole-v1", symmetry="augment", train_freq=1)
    seen, following, choices, *_ = (column.numpy() for column in learner.model.draw(20))
    assert_array_equal(seen[20:], -seen[:20])
    task = learner.curriculum.make_task(None, 40, 0)
    task.state[:] = seen
    assert_allclose(task.step(choices[:, 0]).observation, following, atol=1e-5)


def test_transitions_stop_at_falls_timeouts_and_exploration():
    # Three steps of four envs: undisturbed; a fall at the second; a timeout there; exploring last.
    def step(time, over=(), ended=(), exploring=()):
        now, ones = np.full((4, 1), time), np.ones((4, 1), int)
        over, ended, exploring = (np.isin(range(4), ids) for ids in (over, ended, exploring))
        return Step(now, now + 1, ones, ones, over[:, None], ended, ~exploring)

    replay = HeadedReplay(
        40, spaces.Box(0, 9, (1,)), spaces.Discrete(2), n_envs=4, heads=1, gamma=0.5
    )
    replay.record([step(0), step(1, over=[1], ended=[1, 2]), step(2, exploring=[3])])
    assert replay.next_observations[0].ravel().tolist() == [3, 2, 2, 2]
    assert replay.rewards[0].ravel().tolist() == [1.75, 1.5, 1.5, 1.5]
    assert replay.discounts[0].ravel().tolist() == [0.125, 0, 0.25, 0.25]
    assert replay.observations[: replay.size(), 0].ravel().tolist() == [0, 1, 2]


def test_the_td_sweep_is_the_online_lambda_return_algorithm():
    """Which is what "true online" means: each horizon redoes every update with its own returns."""
    rng, config = np.random.default_rng(0), TdConfig(alpha=0.1, gamma=0.9, trace_decay=0.6)
    visited, first = rng.normal(size=(6, 3)), rng.normal(size=3)
    weights, futures = first, []
    for horizon in range(1, 7):
        futures.append(0.9 * weights @ visited[horizon] if horizon < 6 else -1)
        returns = [futures[-1]]
        for future in futures[-2::-1]:
            returns.insert(0, 0.4 * future + 0.6 * 0.9 * returns[0])
        weights = first
        for now, target in zip(visited, returns, strict=False):
            weights = weights + 0.1 * (target - weights @ now) * now
    assert_allclose(sweep(first, visited, config), weights)
