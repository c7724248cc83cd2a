"""Linear-quadratic regulators in plain NumPy."""

from contextlib import suppress

import numpy as np

from upright.errors import UprightError
from upright.network import Floats


def discretise(a: Floats, b: Floats, period: float) -> tuple[Floats, Floats]:
    """A and B of x' = A x + B u, sampled with the input held for each period."""
    states, inputs = b.shape
    step = _exponential(period * np.block([[a, b], [np.zeros((inputs, states + inputs))]]))
    return step[:states, :states], step[:states, states:]


def discrete_gain(a: Floats, b: Floats, q: Floats, r: Floats) -> Floats:
    """K for u = -K x that minimises the sum of x'Qx + u'Ru, where x moves to A x + B u."""
    cost = _double(a, b @ np.linalg.solve(r, b.T), q)
    return np.linalg.solve(r + b.T @ cost @ b, b.T @ cost @ a)


def continuous_gain(a: Floats, b: Floats, q: Floats, r: Floats) -> Floats:
    """K for u = -K x that minimises the integral of x'Qx + u'Ru, where x' = A x + B u."""
    # A Cayley transform gives a discrete Riccati equation with the same solution.
    eye, reach = np.eye(len(a)), b @ np.linalg.solve(r, b.T)
    shift = 1 + 2 * np.abs(np.linalg.eigvals(a)).max()
    shifted = a - shift * eye
    inverse = np.linalg.inv(shifted)
    coupled = 2 * shift * np.linalg.inv(shifted + reach @ inverse.T @ q)
    cost = _double(eye + coupled, coupled @ reach @ inverse.T, coupled.T @ q @ inverse)
    return np.linalg.solve(r, b.T @ cost)


def _double(transition: Floats, reach: Floats, cost: Floats) -> Floats:
    """Solve the discrete Riccati equation. Each pass doubles the horizon of its recursion."""
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
        for _ in range(64):
            closed = np.linalg.inv(np.eye(len(cost)) + reach @ cost)
            added = transition.T @ cost @ closed @ transition
            reach = reach + transition @ closed @ reach @ transition.T
            transition, cost = transition @ closed @ transition, cost + added
            if np.abs(added).max() <= 1e-14 * np.abs(cost).max() < np.inf:
                return cost
    raise UprightError("no linear controller can stabilise this system")


def _exponential(matrix: Floats) -> Floats:
    """Taylor's series on a small fraction of the matrix, squared back up."""
    halvings = max(0, int(np.frexp(np.abs(matrix).sum(1).max())[1]) + 1)
    eye, small = np.eye(len(matrix)), matrix / 2**halvings
    result: Floats = eye
    for order in range(16, 0, -1):
        result = eye + small @ result / order
    return np.linalg.matrix_power(result, 2**halvings)
