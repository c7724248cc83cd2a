"""The model and the LQR against published numbers, SciPy and Gymnasium."""

import gymnasium
import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

from upright.envs.cartpole.carts import Carts, Randomisation
from upright.errors import UprightError
from upright.models.cartpole import GYMNASIUM, MICHIGAN, linearise
from upright.training.cartpole.lqr import Design, strongest
from upright.training.riccati import continuous_gain, discrete_gain, discretise

DECIMALS = {"atol": 5e-5, "rtol": 0}
ONE = np.arange(1)


def test_linearisation_is_the_published_one():
    a, b = linearise(MICHIGAN)
    rows = [[0, 1, 0, 0], [0, -0.1818, 2.6727, 0], [0, 0, 0, 1], [0, -0.4545, 31.1818, 0]]
    assert_allclose(a, rows, **DECIMALS)
    assert_allclose(b.ravel(), [0, 1.8182, 0, 4.5455], **DECIMALS)
    assert_allclose(np.sort(np.linalg.eigvals(a)), [-5.6041, -0.1428, 0, 5.5651], **DECIMALS)


FAST = {"discrete": True, "rig": {"period": 0.01}}


@pytest.mark.parametrize(
    ("design", "gain"),
    [
        (Design(), [-1.0000, -1.6567, 18.6854, 3.4594]),
        (Design(q=(5000, 0, 100, 0)), [-70.7107, -37.8345, 105.5298, 20.9238]),
        (Design(**FAST), [-0.9384, -1.5656, 18.0351, 3.3368]),
        (Design(q=(5000, 0, 100, 0), **FAST), [-61.9933, -33.5040, 95.0597, 18.8300]),
        (strongest(), [-3.8757, -7.1813, 41.7835, 9.3179]),
    ],
)
def test_gains_are_the_published_ones(design, gain):
    assert_allclose(design.gain, gain, **DECIMALS)


def test_a_discrete_designs_poles_are_those_of_the_sampled_loop():
    """Sampling moves the fastest: the same gain in continuous time would put it at -23.6."""
    design, (a, b) = strongest(), linearise(MICHIGAN)
    held = scipy.linalg.expm(0.035 * np.block([[a, b], [np.zeros((1, 5))]]))[:4]
    expected = np.linalg.eigvals(held[:, :4] - held[:, 4:] * design.gain)
    assert_allclose(np.sort_complex(np.exp(0.035 * design.poles)), np.sort_complex(expected))


@pytest.mark.parametrize("r", [1e-8, 1e5 - 1])
def test_the_stiffest_and_softest_designs_are_still_accurate(r):
    (a, b), q = linearise(MICHIGAN), np.diag([1, 0, 1, 0]) / r
    assert_allclose(Design(r=r).gain, b[:, 0] @ scipy.linalg.solve_continuous_are(a, b, q, 1), 1e-4)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 2**32), st.integers(1, 6), st.integers(1, 3))
def test_riccati_solutions_are_scipys(seed, states, inputs):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(states, states)), rng.normal(size=(states, inputs))
    q, r = np.diag(rng.uniform(0.1, 10, states)), np.diag(rng.uniform(0.1, 10, inputs))
    cost = scipy.linalg.solve_continuous_are(a, b, q, r)
    assert_allclose(continuous_gain(a, b, q, r), np.linalg.solve(r, b.T @ cost), 1e-5, 1e-8)

    held, pushed = discretise(a, b, 0.7)
    assert_allclose(held, scipy.linalg.expm(0.7 * a), atol=1e-11)
    cost = scipy.linalg.solve_discrete_are(held, pushed, q, r)
    gain = np.linalg.solve(r + pushed.T @ cost @ pushed, pushed.T @ cost @ held)
    assert_allclose(discrete_gain(held, pushed, q, r), gain, 1e-5, 1e-8)


@pytest.mark.parametrize("design", [continuous_gain, discrete_gain])
def test_an_unreachable_instability_is_refused(design):
    with pytest.raises(UprightError, match="stabilise"):
        design(np.diag([2.0, 0.5]), np.array([[0.0], [1]]), np.eye(2), np.eye(1))


@pytest.mark.parametrize(("height", "mass", "length"), [(0, 1, 1), (0.2, 1, 1), (0.2, 2, 1.5)])
def test_a_step_follows_the_equations_of_motion(height, mass, length):
    start, motor, impact, attack = [0.3, -1, 0.5, 1], 25, 4, -1.5
    m, reach = 0.2 * mass, 0.3 * length

    def rates(_, state):
        _, speed, angle, spin = state
        coupling = -m * reach * np.cos(angle)
        inertia = [[0.5 + m, coupling], [coupling, 0.006 * mass * length**2 + m * reach**2]]
        # The motor alone is held to its limit of 10 N.
        push = 10 + impact + attack - 0.1 * speed - m * reach * spin**2 * np.sin(angle)
        torque = m * 9.8 * reach * np.sin(angle) - attack * height * np.cos(angle)
        acceleration, spin_rate = np.linalg.solve(inertia, [push, torque])
        return speed, acceleration, spin, spin_rate

    ranges = Randomisation(pole_mass=(mass, mass), pole_length=(length, length))
    carts = Carts(MICHIGAN, 1, ranges, height)
    carts.reset(ONE, np.random.default_rng(0))
    carts.place(ONE, np.array([start]))
    carts.motor[:], carts.impact[:], carts.attack[:] = motor, impact, attack
    carts.step()
    assert_allclose(
        carts.state[0], solve_ivp(rates, (0, 0.035), start, rtol=1e-10).y[:, -1], atol=3e-4
    )


def test_euler_steps_are_gymnasiums():
    env, carts, flip = gymnasium.make("CartPole-v1"), Carts(GYMNASIUM, 1), (1, 1, -1, -1)
    env.reset(seed=0)
    carts.place(ONE, env.unwrapped.state[None] * flip)
    over = False
    while not over:
        action = int(env.np_random.integers(2))
        carts.motor[:] = 20 * action - 10
        carts.step()
        over = env.step(action)[2]
        assert_allclose(carts.state[0] * flip, env.unwrapped.state, atol=1e-10)
        assert carts.fallen[0] == over
