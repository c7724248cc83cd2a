"""The cart-pole's LQR, and the reference data that it leaves for imitation."""

import io
from functools import cached_property
from pathlib import Path
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from upright.envs.cartpole.task import ERROR, INPUTS, CartPoleTask
from upright.envs.cartpole.trial import Episodes, play
from upright.errors import UprightError
from upright.files import MEGABYTE, read_text, write
from upright.models.cartpole import MICHIGAN, CartPole, linearise
from upright.network import Floats, Layer, Network
from upright.settings import Settings
from upright.training.riccati import continuous_gain, discrete_gain, discretise

REFERENCE = "reference.csv"
COLUMNS = ",".join([*INPUTS, "force"])
REFERENCE_LIMIT = 16 * MEGABYTE
# Wider than any test, so that the data shows how to recover as well as how to stand.
REFERENCE_EPISODES, REFERENCE_SECONDS, REFERENCE_START = 64, 4, (1, 1, 0.4, 1.5)
SOFTEST, STIFFEST = 1e-5, 1e8  # q over r; beyond these, rounding spoils the Riccati solution
Weight = Annotated[float, Field(ge=0, le=1e8)]


class Design(Settings):
    """The defaults are the article's."""

    q: tuple[Weight, Weight, Weight, Weight] = (1, 0, 1, 0)  # the diagonal
    r: Annotated[float, Field(ge=1e-8, le=1e8)] = 1
    discrete: bool = False  # for forces held over the rig's period
    rig: CartPole = MICHIGAN

    @cached_property
    def gain(self) -> Floats:
        """K for a force of -K (state - target)."""
        if not self.q[0]:
            raise UprightError("q: the position needs a weight, or nothing holds the cart")
        if self.q[0] < SOFTEST * self.r or max(self.q) > STIFFEST * self.r:
            raise UprightError(
                f"q: the position's weight must be at least {SOFTEST:g} times r, "
                f"and each at most {STIFFEST:g} times"
            )
        (a, b), q, r = linearise(self.rig), np.diag(self.q), np.array([[self.r]])
        if self.discrete:
            return discrete_gain(*discretise(a, b, self.rig.period), q, r).ravel()
        return continuous_gain(a, b, q, r).ravel()

    @property
    def poles(self) -> NDArray[np.complex128]:
        """Of the closed loop, in 1/s; for a discrete design, those that decay as its own do."""
        (a, b), period = linearise(self.rig), self.rig.period
        if self.discrete:
            a, b = discretise(a, b, period)
        roots = np.linalg.eigvals(a - b * self.gain).astype(complex)
        return np.sort_complex(np.log(roots) / period if self.discrete else roots)

    def network(self) -> Network:
        """From an observation to the force, within the motor's limit."""
        share = Layer(-(ERROR @ self.gain)[None] / self.rig.force, np.zeros(1), "hardtanh")
        return Network((share, Layer(np.array([[self.rig.force]]), np.zeros(1))))

    def cost(self, played: Episodes) -> float:
        """What the design minimises, over a mean recorded episode."""
        rates = (played.observations @ ERROR) ** 2 @ self.q + self.r * played.forces[..., 0] ** 2
        return float((rates * played.running).sum(0).mean() * self.rig.period)


def strongest(rig: CartPole = MICHIGAN) -> Design:
    """The weights that resist attacks best of those tried, on the article's plant."""
    return Design(q=(0.2, 0.3, 0.8, 0.3), r=0.001, discrete=True, rig=rig)


def write_reference(design: Design, path: Path, seed: int) -> int:
    """Archive observations and the clipped force, from nonlinear rollouts. Returns how many."""
    task = CartPoleTask(
        REFERENCE_EPISODES,
        seed,
        rig=design.rig.updated({"start": REFERENCE_START}),
        steps=round(REFERENCE_SECONDS / design.rig.period),
        command={"reach": 1.5},
        impacts={"rate": 0.5},
    )
    played = play(task, design.network(), record=True)
    every = max(1, round(MICHIGAN.period / design.rig.period))  # closer rows add nothing
    rows = np.concatenate([played.observations, played.forces], 2)[::every][played.running[::every]]
    text = io.StringIO()
    np.savetxt(text, rows, "%.7g", ",", header=COLUMNS, comments="")
    write(path, text.getvalue())
    return len(rows)


def read_reference(path: Path) -> tuple[Floats, Floats]:
    """The archived observations, and their forces as a column."""
    header, *lines = read_text(path, REFERENCE_LIMIT).strip().splitlines() or [""]
    if header != COLUMNS or not lines:
        raise UprightError(f"{path}: expected the header {COLUMNS}, and then rows")
    try:
        rows = np.loadtxt(lines, np.float32, delimiter=",", ndmin=2, comments=None)
    except ValueError as error:
        raise UprightError(f"{path}: damaged: {error}") from None
    if rows.shape[1] != len(INPUTS) + 1 or not np.isfinite(rows).all():
        raise UprightError(f"{path}: damaged: each row needs {len(INPUTS) + 1} finite numbers")
    return rows[:, :-1], rows[:, -1:]
