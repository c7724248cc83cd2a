"""The record of the phases that a run has passed, with every trial of their gates."""

from typing import Self

from pydantic import model_validator

from upright.envs.task import Check
from upright.settings import Settings
from upright.training.run import Run

HISTORY = "history.json"


class RoundRecord(Settings):
    steps: int  # since the run began
    checks: dict[str, Check]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks.values())

    @property
    def rank(self) -> tuple[bool, float]:
        """Lower is better: passing first, then the sum of each measure over its limit."""
        limited = (c.value / (c.limit or 1) for c in self.checks.values() if c.limit is not None)
        return not self.passed, sum(limited)

    @property
    def failures(self) -> str:
        return ", ".join(
            f"{name} is {check.value:.3g} and must be at most {check.limit:.3g}"
            for name, check in self.checks.items()
            if not check.passed
        )


class PhaseRecord(Settings):
    name: str
    rounds: list[RoundRecord]
    best: int  # the round whose model went on

    @model_validator(mode="after")
    def _refuse_missing_round(self) -> Self:
        if not 0 <= self.best < len(self.rounds):
            raise ValueError("best: there is no such round")
        return self


class _History(Settings):
    phases: list[PhaseRecord]


def read_history(run: Run) -> list[PhaseRecord]:
    if not run.has(HISTORY):
        return []
    return _History.parse(run.read_json(HISTORY), run.path / HISTORY).phases


def write_history(run: Run, phases: list[PhaseRecord]) -> None:
    run.write_json(HISTORY, _History(phases=phases).model_dump())
