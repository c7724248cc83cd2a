"""A sweep's finished runs, from best to worst."""

import math
from collections.abc import Iterable
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from upright.evaluation.scores import SCORES
from upright.sweep.plan import Result

SHOWN = 20


class Ranking:
    """Runs that pass come first, and the lower cost decides between them."""

    def __init__(self, path: Path, results: Iterable[Result]) -> None:
        self.path = path
        self.results = sorted(
            results, key=lambda r: (not r.outcome.passed, r.outcome.cost or math.inf, r.name)
        )

    @property
    def best(self) -> Path | None:
        """The best run's folder, if any run passed."""
        passed = (self.path / result.name for result in self.results if result.outcome.passed)
        return next(passed, None)

    def print(self, console: Console) -> None:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        table.add_column("run", overflow="fold")
        for header in ("", "cost", *(f"{m.title.split()[0]}\n{m.unit}" for m in SCORES.values())):
            table.add_column(header, justify="right", no_wrap=True)
        for result in self.results[:SHOWN]:
            outcome = result.outcome
            scores = (
                "" if (value := outcome.scores.get(name)) is None else measure.number(value)
                for name, measure in SCORES.items()
            )
            cost = "" if outcome.cost is None else f"{outcome.cost:.3f}"
            verdict = "[green]pass" if outcome.passed else "[red]fail"
            table.add_row(Text(result.name), verdict, cost, *scores)
        console.print(table)
        console.print(Text("\n".join(self._conclusions())), soft_wrap=True)

    def _conclusions(self) -> Iterable[str]:
        passed = [result for result in self.results if result.outcome.passed]
        yield f"{len(passed)} of {len(self.results)} runs passed; see {self.path / 'ranking.json'}"
        winners = {result.robot: result for result in reversed(passed)}
        for robot, result in sorted(winners.items()):
            yield f"best{f' {robot}' * (len(winners) > 1)}: {self.path / result.name}"
            for setting, value in result.values.items():
                yield f"  {setting} = {format(value, '.4g' if isinstance(value, float) else '')}"
