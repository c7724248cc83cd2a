"""An evaluation as rows of text, for both the terminal and the report."""

from typing import NamedTuple

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from upright.evaluation.comparison import Assessment, Evaluation
from upright.evaluation.entrants import NO_COMPILER
from upright.evaluation.margins import MARGINS, Margin
from upright.evaluation.recordings import SUPPLIES
from upright.evaluation.scores import SCORES, Measure, burdens, limits

WEAK_SUPPLY = int(np.abs(SUPPLIES - 0.5).argmin())
WEAK_BATTERY = Measure(
    "weak battery",
    "m/s",
    f"Speed at full stick on {SUPPLIES[WEAK_SUPPLY]:.0%} of the voltage; it should slow, not fall",
)


class Cell(NamedTuple):
    value: str
    spread: str = ""
    failed: bool = False


class Row(NamedTuple):
    measure: Measure
    cells: list[Cell]
    limit: str = ""


def score_rows(evaluation: Evaluation) -> list[Row]:
    trials = evaluation.trials

    def cell(one: Assessment, name: str) -> Cell:
        value, low, high = map(SCORES[name].number, one.scores[name])
        spread = f"{low}\N{EN DASH}{high}" if low != high else ""
        return Cell(value, spread, burdens(trials, one.scores)[name] > 1)

    return [
        Row(
            measure,
            [cell(one, name) for one in evaluation.controllers],
            f"{'at least' if measure.more_is_better else 'at most'} "
            + measure.number(limits(trials)[name]),
        )
        for name, measure in SCORES.items()
    ]


def margin_rows(evaluation: Evaluation) -> list[Row]:
    rows = [
        Row(measure, [_margin_cell(measure, one.margins[name]) for one in evaluation.controllers])
        for name, measure in MARGINS.items()
    ]
    speeds = [Cell(WEAK_BATTERY.number(one.battery[WEAK_SUPPLY])) for one in evaluation.controllers]
    return [*rows, Row(WEAK_BATTERY, speeds)]


def print_evaluation(evaluation: Evaluation, console: Console) -> None:
    """Names go in as `Text`, so that they are never read as markup."""
    names = (Text(one.name, overflow="fold") for one in evaluation.controllers)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for header in (Text(), *names):
        table.add_column(header, overflow="fold")
    sections = {"scores (95%)": score_rows(evaluation), "\nmargins": margin_rows(evaluation)}
    for title, rows in sections.items():
        table.add_row(title, style="bold")
        for measure, cells, _ in rows:
            texts = (
                Text.assemble((value, "bold red" * failed), (f" ({spread})" * bool(spread), "dim"))
                for value, spread, failed in cells
            )
            table.add_row(measure.label, *texts)
    console.print(table)
    for one in evaluation.controllers:
        line = Text(f"{one.name}: {one.verdict}")
        start = len(one.name) + 2
        line.stylize("bold green" if one.verdict.passed else "bold red", start, start + 4)
        console.print(line, soft_wrap=True)
    notes = list(evaluation.notes())
    if any(one.entrant.route == NO_COMPILER for one in evaluation.controllers):
        notes.append(f"Run in {NO_COMPILER}.")
    console.print(Text("\n".join(["", *notes])), soft_wrap=True)


def _margin_cell(measure: Measure, margin: Margin) -> Cell:
    value, best = ("none" if level is None else measure.number(level) for level in margin[:2])
    if margin.at_top:
        return Cell(value, "all tried")
    return Cell(value, f"best {best}" if best != value else "")
