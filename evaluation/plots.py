"""The report's figures. None needs a display."""

import io
import textwrap
import warnings
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from upright.evaluation.comparison import Assessment, Evaluation
from upright.evaluation.learning import Learning
from upright.evaluation.margins import MARGINS, ladders
from upright.evaluation.recordings import ROUTINE, SHOVE, SUPPLIES
from upright.evaluation.trials import LEG, RUNGS
from upright.models.dynamics import SHOVE_TIME

# Okabe and Ito's colours, which stay distinct under colour blindness. The LQR is grey.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#882255", "#999933")
BASELINE, INK, SHADE = "#8a94a0", "#1c2430", "#f1f4f7"
COMMAND: dict[str, Any] = {"color": INK, "linestyle": "--", "linewidth": 1}
STYLE: dict[Any, Any] = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": BASELINE,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "grid.color": "#e3e7ec",
    "font.size": 9,
    "lines.linewidth": 1.4,
    "legend.frameon": False,
    "svg.hashsalt": "upright",
    "text.parse_math": False,  # names stay text
}


def render(draw: Callable[[Figure], None], height: float, file_format: str = "svg") -> bytes:
    """The picture that `draw` makes on a figure so many inches high."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script the font lacks
        figure, picture = Figure((9, height), dpi=110, layout="constrained"), io.BytesIO()
        draw(figure)
        figure.savefig(picture, format=file_format)
    return picture.getvalue()


def colours(evaluation: Evaluation) -> list[str]:
    palette = iter(COLOURS)
    return [BASELINE if c.entrant.baseline else next(palette) for c in evaluation.controllers]


def draw_routine(evaluation: Evaluation, figure: Figure) -> None:
    trials, (speed, yaw) = evaluation.trials, figure.subplots(2, sharex=True)
    edges = np.arange(len(ROUTINE) + 1) * trials.seconds(LEG)
    commands = np.array(list(ROUTINE.values())) * trials.full_stick
    for one, colour, layer in _series(evaluation):
        speed.plot(one.routine.time, one.routine.speed, color=colour, zorder=layer)
        yaw.plot(one.routine.time, np.degrees(one.routine.yaw_rate), color=colour, zorder=layer)
    speed.stairs(commands[:, 0], edges, baseline=None, zorder=4, **COMMAND)
    yaw.stairs(np.degrees(commands[:, 1]), edges, baseline=None, zorder=4, **COMMAND)
    speed.set(ylabel="speed, m/s")
    yaw.set(ylabel="yaw rate, °/s", xlabel="time, s", xlim=edges[[0, -1]])
    _name_spans([speed, yaw], edges.tolist(), list(ROUTINE))
    _legend(evaluation, figure, commanded=True)


def draw_recovery(evaluation: Evaluation, figure: Figure) -> None:
    panels = figure.subplots(1, 3, sharex=True)
    for one, colour, layer in _series(evaluation):
        trace = one.recovery
        signals = np.degrees(trace.lean), trace.distance * 1000, trace.duty * 100
        for axes, signal in zip(panels, signals, strict=True):
            axes.plot(trace.time, signal, color=colour, zorder=layer, linewidth=1.1)
    for axes, title in zip(panels, ("lean, °", "distance, mm", "duty, %"), strict=True):
        axes.axvspan(0, SHOVE_TIME, color="#fbe3c8", zorder=0)
        axes.set(
            title=title, xlabel=f"s from a shove of {SHOVE * evaluation.trials.shove_unit:.2g} N"
        )
        axes.set_xlim(left=0)
    _legend(evaluation, figure)


def draw_margins(evaluation: Evaluation, figure: Figure) -> None:
    """Longer is better in every panel, so the friction axis runs backwards."""
    table = ladders(evaluation.trials)
    for axes, (name, measure) in zip(figure.subplots(2, 3).flat, MARGINS.items(), strict=True):
        foot, top = (table[name].level(rung) * measure.scale for rung in (0, RUNGS))
        for row, (one, colour, _) in enumerate(_series(evaluation)):
            for level, alpha in zip(one.margins[name][:2], (1, 0.3), strict=True):
                if level is not None:
                    length = level * measure.scale - foot
                    axes.barh(row, length, 0.7, foot, color=colour, alpha=alpha)
        axes.set(title=measure.label, xlim=(foot, top), ylim=(row + 0.6, -0.6), yticks=[])
        axes.grid(axis="x")
    _legend(evaluation, figure)


def draw_battery(evaluation: Evaluation, figure: Figure) -> None:
    axes, supplies = figure.subplots(), SUPPLIES * 100
    axes.axhline(evaluation.trials.dynamics.speed_limit, **COMMAND)
    for number, (one, colour, layer) in enumerate(_series(evaluation)):
        axes.plot(supplies, one.battery, "o-", color=colour, zorder=layer)
        fell = supplies[np.isnan(one.battery)] - 0.8 * number
        axes.plot(fell, 0 * fell, "X", color=colour, markersize=8, clip_on=False, zorder=4)
    axes.set(xlabel="supply, % of the described voltage", ylabel="speed at full stick, m/s")
    axes.invert_xaxis()
    _legend(evaluation, figure, commanded=True)


def draw_learning(learning: Learning, figure: Figure) -> None:
    reward, gates = figure.subplots(2, sharex=True)
    reward.plot(learning.place(learning.steps), learning.reward, ".-", color=COLOURS[0], ms=3)
    rounds = [trial for phase in learning.phases for trial in phase.rounds]
    places = learning.place(np.array([trial.steps for trial in rounds]))
    for name, colour in zip(rounds[0].checks, COLOURS[1:], strict=False):
        values = [100 * r.checks[name].value if name in r.checks else np.nan for r in rounds]
        label = name.replace("_", " ")
        gates.plot(places, values, "o-", color=colour, ms=4, label=label, clip_on=False)
    reward.set(ylabel="reward a step")
    gates.set(ylabel="at the gate, %", xlabel="thousands of steps", xlim=(0, len(learning.phases)))
    gates.set_ylim(bottom=0)
    edges = list(range(len(learning.phases) + 1))
    gates.set_xticks(edges[1:], [f"{p.rounds[-1].steps / 1000:,.0f}" for p in learning.phases])
    _name_spans(
        [reward, gates], edges, [textwrap.fill(phase.name, 10) for phase in learning.phases]
    )
    figure.legend(loc="outside lower center", ncols=3)


def _series(evaluation: Evaluation) -> list[tuple[Assessment, str, float]]:
    """Each controller with its colour and its z-order, which puts the first on top."""
    pairs = zip(evaluation.controllers, colours(evaluation), strict=True)
    return [(one, colour, 3 - place / 10) for place, (one, colour) in enumerate(pairs)]


def _name_spans(panels: list[Axes], edges: Sequence[float], names: list[str]) -> None:
    spans = list(pairwise(edges))
    for axes in panels:
        for start, end in spans[1::2]:
            axes.axvspan(start, end, color=SHADE, zorder=0)
    top = panels[0].secondary_xaxis("top")
    top.set_xticks([(start + end) / 2 for start, end in spans], names)
    top.tick_params(length=0)
    top.spines["top"].set_visible(False)


def _legend(evaluation: Evaluation, figure: Figure, *, commanded: bool = False) -> None:
    keys = [Line2D([], [], color=colour, linewidth=4) for colour in colours(evaluation)]
    names = [one.name for one in evaluation.controllers]
    if commanded:
        keys, names = [*keys, Line2D([], [], **COMMAND)], [*names, "commanded"]
    figure.legend(keys, names, loc="outside lower center", ncols=min(len(names), 4))
