"""Linear-quadratic regulators in plain NumPy."""

import numpy as np

from upright.errors import UprightError
from upright.network import Floats


def discretise(a: Floats, b: Floats, period: float) -> tuple[Floats, Floats]:
    """A and B of x' = A x + B u, sampled with the input held for each period."""
    from scipy.linalg import expm

    states, inputs = b.shape
    step = expm(period * np.block([[a, b], [np.zeros((inputs, states + inputs))]]))
    return step[:states, :states], step[:states, states:]


def discrete_gain(a: Floats, b: Floats, q: Floats, r: Floats) -> Floats:
    """K for u = -K x that minimises the sum of x'Qx + u'Ru, where x moves to A x + B u."""
    # The doubling algorithm: each pass doubles the horizon of the Riccati recursion.
    transition, reach, cost = a, b @ np.linalg.solve(r, b.T), q
    for _ in range(64):
        closed = np.linalg.inv(np.eye(len(a)) + reach @ cost)
        added = transition.T @ cost @ closed @ transition
        reach = reach + transition @ closed @ reach @ transition.T
        transition, cost = transition @ closed @ transition, cost + added
        if np.abs(added).max() <= 1e-14 * np.abs(cost).max():
            return np.linalg.solve(r + b.T @ cost @ b, b.T @ cost @ a)
    raise UprightError("no linear controller can stabilise this system")
