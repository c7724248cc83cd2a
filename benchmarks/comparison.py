"""Measures the bundled controller against the tutorial's and the LQR.

python benchmarks/comparison.py ACTOR.onnx    # rewrites docs/evaluation.md's table, and its plot
"""

import sys
from functools import partial
from pathlib import Path

from upright import evaluate
from upright.evaluation.bot_plots import draw_routine
from upright.evaluation.plots import render
from upright.evaluation.tables import margin_rows, score_rows
from upright.files import write

DOCS = Path(__file__).parents[1] / "docs"
PAGE, PLOT = DOCS / "evaluation.md", DOCS / "images" / "routine.png"
MARK = "<!-- comparison -->"  # stands before and after the table


def main(actor: str) -> None:
    evaluation = evaluate("bundled", actor)
    names = [one.name for one in evaluation.controllers]
    rows = [["", *names], ["---"] * (len(names) + 1)]
    rows += [
        [measure.label, *(f"{value} ({spread})" if spread else value for value, spread, _ in cells)]
        for measure, cells, _ in score_rows(evaluation) + margin_rows(evaluation)
    ]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    table = "\n".join([*lines, "", *(f"- {note}" for note in evaluation.notes())])
    print(table)
    before, _, after = PAGE.read_text("utf-8").split(MARK)
    write(PAGE, MARK.join([before, f"\n\n{table}\n\n", after]))
    write(PLOT, render(partial(draw_routine, evaluation), 4.2, "png"))


if __name__ == "__main__":
    main(*sys.argv[1:])
