"""Optuna's proposals. The sweep's folder is the only record; the study is rebuilt from it."""

from collections.abc import Sequence
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from upright.errors import UprightError
from upright.sweep.plan import Outcome, Plan
from upright.sweep.space import Values, takes_whole_numbers
from upright.training.run import Run

NO_CONTROLLER = 100.0  # the cost of a missed gate: worse than any controller that stays up


class Search:
    def __init__(self, plan: Plan, run: Run) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._plan, self._run = plan, run
        self._study = optuna.create_study(direction="minimize")
        self._distributions = {setting: self._distribution(setting) for setting in plan.search}

    def propose(self, number: int) -> Values:
        """The values of trial `number`, which are the same again after an interruption."""
        study, file = self._study, f"trials/{number + 1}.json"
        # A seed for each trial, or a resumed search would draw its first points again.
        seed = (self._plan.first_seed * 1_000_003 + number) % 2**32
        study.sampler = optuna.samplers.TPESampler(seed=seed, constant_liar=True)
        try:
            if self._run.has(file):
                study.enqueue_trial(self._run.read_json(file))
            drawn: dict[str, Any] = study.ask(self._distributions).params
        except (TypeError, ValueError) as error:
            raise UprightError(f"{self._run.path / file}: damaged: {error}") from None
        if not self._run.has(file):
            self._run.write_json(file, drawn)
        return {
            setting: dimension.choices[drawn[setting]] if dimension.choices else drawn[setting]
            for setting, dimension in self._plan.search.items()
        }

    def tell(self, number: int, outcomes: Sequence[Outcome]) -> None:
        # A run that passes costs at most 1, so 1 more puts the rest behind it, as in the ranking.
        costs = [NO_CONTROLLER if o.cost is None else o.cost + (not o.passed) for o in outcomes]
        self._study.tell(number, sum(costs) / len(costs))

    def _distribution(self, setting: str) -> BaseDistribution:
        plan, dimension = self._plan, self._plan.search[setting]
        if dimension.choices:  # by place, since Optuna takes no lists or tables as choices
            return CategoricalDistribution(range(len(dimension.choices)))
        low, high = dimension.ends
        if takes_whole_numbers(setting, low, plan.robots[0], plan.curriculum):
            return IntDistribution(int(low), int(high), dimension.log)
        return FloatDistribution(low, high, dimension.log)
