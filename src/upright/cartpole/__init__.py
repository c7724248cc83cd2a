"""The cart-pole systems. Each function fills a run folder and returns a `Result`."""

from upright.cartpole.classical import imitate, lqr, td
from upright.cartpole.comparison import compare
from upright.cartpole.deep import dqn, fight
from upright.cartpole.result import Result

__all__ = ["Result", "compare", "dqn", "fight", "imitate", "lqr", "td"]
