"""The figures of a balance bot's report."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from upright.evaluation.comparison import Assessment, Evaluation
from upright.evaluation.learning import Learning
from upright.evaluation.margins import MARGINS, ladders
from upright.evaluation.plots import BASELINE, COLOURS, COMMAND, INK, SHADE
from upright.evaluation.recordings import ROUTINE, SHOVE, SUPPLIES
from upright.evaluation.trials import LEG, RUNGS
from upright.models.dynamics import SHOVE_TIME


def colours(evaluation: Evaluation) -> list[str]:
    palette = iter(COLOURS)
    return [BASELINE if c.entrant.baseline else next(palette) for c in evaluation.controllers]


def draw_routine(evaluation: Evaluation, figure: Figure) -> None:
    trials, (speed, yaw) = evaluation.trials, figure.subplots(2, sharex=True)
    edges = np.arange(len(ROUTINE) + 1) * trials.seconds(LEG)
    commands = np.array(list(ROUTINE.values())) * trials.full_stick
    for one, style in _series(evaluation):
        speed.plot(one.routine.time, one.routine.speed, **style)
        yaw.plot(one.routine.time, np.degrees(one.routine.yaw_rate), **style)
    speed.stairs(commands[:, 0], edges, baseline=None, zorder=4, **COMMAND)
    yaw.stairs(np.degrees(commands[:, 1]), edges, baseline=None, zorder=4, **COMMAND)
    speed.set(ylabel="speed, m/s")
    yaw.set(ylabel="yaw rate, °/s", xlabel="time, s", xlim=edges[[0, -1]])
    _name_spans([speed, yaw], edges.tolist(), list(ROUTINE))
    _legend(evaluation, figure, commanded=True)


def draw_recovery(evaluation: Evaluation, figure: Figure) -> None:
    panels = figure.subplots(1, 3, sharex=True)
    for one, style in _series(evaluation):
        trace = one.recovery
        signals = np.degrees(trace.lean), trace.distance * 1000, trace.duty * 100
        for axes, signal in zip(panels, signals, strict=True):
            axes.plot(trace.time, signal, **style)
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
        for row, (one, style) in enumerate(_series(evaluation)):
            for level, alpha in zip(one.margins[name][:2], (1, 0.3), strict=True):
                if level is not None:
                    length = level * measure.scale - foot
                    axes.barh(row, length, 0.7, foot, color=style["color"], alpha=alpha)
        axes.set(title=measure.label, xlim=(foot, top), ylim=(row + 0.6, -0.6), yticks=[])
        axes.grid(axis="x")
    _legend(evaluation, figure)


def draw_battery(evaluation: Evaluation, figure: Figure) -> None:
    axes, supplies = figure.subplots(), SUPPLIES * 100
    axes.axhline(evaluation.trials.dynamics.speed_limit, **COMMAND)
    for number, (one, style) in enumerate(_series(evaluation)):
        axes.plot(supplies, one.battery, "o-", markersize=4, **style)
        fell = supplies[np.isnan(one.battery)] - 0.8 * number
        axes.plot(fell, 0 * fell, "X", markersize=8, clip_on=False, **style)
    axes.set(xlabel="supply, % of the described voltage", ylabel="speed at full stick, m/s")
    axes.invert_xaxis()
    _legend(evaluation, figure, commanded=True)


def draw_learning(learning: Learning, figure: Figure) -> None:
    reward, gates = figure.subplots(2, sharex=True)
    reward.plot(learning.place(learning.steps), learning.reward, ".-", color=INK, ms=3)
    rounds = [trial for phase in learning.phases for trial in phase.rounds]
    places = learning.place(np.array([trial.steps for trial in rounds]))
    for name, colour in zip(rounds[0].checks, COLOURS, strict=False):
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
    figure.legend(loc="outside lower center", ncols=len(gates.lines))


def _series(evaluation: Evaluation) -> Iterator[tuple[Assessment, dict[str, Any]]]:
    """Each controller with its style. The first is on top, and the LQR is wide enough to show."""
    pairs = zip(evaluation.controllers, colours(evaluation), strict=True)
    for place, (one, colour) in enumerate(pairs):
        width, layer = (3, 2) if one.entrant.baseline else (1.2, 3 - place / 10)
        yield one, {"color": colour, "linewidth": width, "zorder": layer}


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
