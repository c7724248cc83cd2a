"""`report.html`, one file with no scripts and no links, and `evaluation.json` beside it."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib.figure import Figure

from upright.errors import UprightError
from upright.evaluation import bot_plots
from upright.evaluation.comparison import Evaluation
from upright.evaluation.learning import read_learning
from upright.evaluation.margins import TRIES
from upright.evaluation.plots import render
from upright.evaluation.tables import margin_rows, score_rows
from upright.evaluation.verdict import EVALUATION
from upright.files import write_pair
from upright.training.run import MANIFEST

REPORT = "report.html"
# What an earlier evaluation's files begin with, so that the user's own are never replaced.
SIGNATURES = {REPORT: b"<!doctype html>\n<!-- Upright -->", EVALUATION: b'{\n "upright_evaluation"'}


def report_folder(sources: Sequence[str | Path], out: str | Path | None = None) -> Path:
    """`out`, or else the first run folder among the sources, or else the current folder."""
    homes = (path if path.is_dir() else path.parent for path in map(Path, sources))
    folder = Path(out or next((home for home in homes if (home / MANIFEST).exists()), "."))
    if folder.is_symlink():  # runs/latest moves on if another run starts meanwhile
        folder = folder.resolve()
    if folder.is_file():
        raise UprightError(f"{folder}: is a file; --out takes a folder")
    for name, signature in SIGNATURES.items():
        if (folder / name).exists():
            with (folder / name).open("rb") as file:
                if file.read(len(signature)) != signature:
                    raise UprightError(
                        f"{folder / name}: exists, and is not Upright's; choose a folder with --out"
                    )
    return folder


def write_report(evaluation: Evaluation, out: str | Path) -> Path:
    """Write both files into a folder, and return the report's path."""
    folder = report_folder([], out)
    figures = f"{evaluation.to_json()}\n".encode()
    write_pair(folder / REPORT, report_page(evaluation), folder / EVALUATION, figures)
    return folder / REPORT


def report_page(evaluation: Evaluation) -> str:
    runs = {one.name: one.entrant.run for one in evaluation.controllers}
    curves = {name: read_learning(run) for name, run in runs.items() if run}
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("report.html.jinja").render(
        evaluation=evaluation,
        trials=evaluation.trials,
        colours=bot_plots.colours(evaluation),
        scores=score_rows(evaluation),
        margins=margin_rows(evaluation),
        tries=TRIES,
        routine=_embed(partial(bot_plots.draw_routine, evaluation), 4.6),
        recovery=_embed(partial(bot_plots.draw_recovery, evaluation), 2.9),
        margin_bars=_embed(partial(bot_plots.draw_margins, evaluation), 2.2 + 0.5 * len(runs)),
        battery=_embed(partial(bot_plots.draw_battery, evaluation), 2.9),
        learning={
            name: _embed(partial(bot_plots.draw_learning, curve), 4.4)
            for name, curve in curves.items()
            if curve
        },
        versions={name: version(name) for name in ("upright", "mujoco")},
    )


def _embed(draw: Callable[[Figure], None], height: float) -> str:
    return f"data:image/svg+xml;base64,{b64encode(render(draw, height)).decode()}"
