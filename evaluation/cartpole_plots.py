"""The figure that each cart-pole command leaves in its run folder."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.ticker import NullFormatter

from upright.envs.cartpole.attackers import Tally
from upright.envs.cartpole.trial import Episodes
from upright.evaluation.cartpole_comparison import Standing
from upright.evaluation.plots import BASELINE, COLOURS, COMMAND, INK, SHADE
from upright.training.history import PhaseRecord

STEPS = 400  # of an episode that are drawn


def draw_episodes(figure: FigureBase, played: Mapping[str, Episodes], period: float) -> None:
    """Position, angle and force over time, in the first recorded episode of each name."""
    panels = figure.subplots(3, sharex=True)
    for (name, episodes), colour in zip(played.items(), COLOURS, strict=False):
        steps = min(episodes.steps[0], STEPS)
        seen, time = episodes.observations[:steps, 0], np.arange(steps) * period
        panels[0].plot(time, seen[:, 0], color=colour, label=name)
        panels[1].plot(time, np.degrees(seen[:, 2]), color=colour)
        panels[2].step(time, episodes.forces[:steps, 0, 0], where="post", color=colour, lw=0.7)
    if seen.shape[1] == 5 and seen[:, 4].any():
        panels[0].step(time, seen[:, 4], where="post", label="target", **COMMAND)
    for axes, label in zip(panels, ("position, m", "angle, °", "force, N"), strict=True):
        axes.set(ylabel=label)
    panels[2].set(xlabel="time, s", xlim=(0, None))
    panels[0].legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0)


def draw_poles(figure: FigureBase, poles: Mapping[str, np.ndarray]) -> None:
    axes = figure.subplots()
    for (name, values), colour in zip(poles.items(), (BASELINE, COLOURS[0]), strict=True):
        axes.plot(values.real, values.imag, "x", color=colour, label=name, ms=8, mew=2)
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set(title="Poles", xlabel="real, 1/s", ylabel="imaginary, rad/s")
    axes.legend()


def draw_fit(figure: FigureBase, errors: Sequence[float]) -> None:
    axes = figure.subplots()
    axes.semilogy(errors, color=COLOURS[0], linewidth=0.7)
    axes.set(title="Fitting the reference", xlabel="gradient steps", ylabel="RMS error, N")
    axes.yaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())


def draw_failures(figure: FigureBase, failures: Sequence[int], success: int) -> None:
    axes, runs = figure.subplots(), np.arange(len(failures) + 1) + 1
    axes.bar(runs[:-1], failures, color=BASELINE, label="failed")
    axes.bar(runs[-1], success, color=COLOURS[0], label="balanced")
    axes.set(title="Runs", xlabel="attempt", ylabel="steps", yscale="log", ylim=(1, None))
    axes.yaxis.set(major_formatter="{x:,g}", minor_formatter=NullFormatter())
    axes.locator_params("x", integer=True)
    axes.legend(loc="upper left")


def draw_gates(figure: FigureBase, phases: Sequence[PhaseRecord]) -> None:
    axes, start = figure.subplots(), 0.0
    rounds = [one for phase in phases for one in phase.rounds]
    steps = [one.steps / 1000 for one in rounds]
    for name, colour in zip(("steps", "reward"), COLOURS, strict=False):
        kept = [100 * (1 - one.checks[f"lost_{name}"].value) for one in rounds]
        axes.plot(steps, kept, "o-", color=colour, ms=3, label=name)
    for phase, shade in zip(phases, [SHADE, "white"] * len(phases), strict=False):
        end = phase.rounds[-1].steps / 1000
        axes.axvspan(start, end, color=shade, zorder=0)
        axes.text((start + end) / 2, 3, phase.name, rotation=90, ha="center", color=BASELINE)
        start = end
    axes.set(xlabel="thousands of training steps", ylabel="% of a perfect episode")
    axes.set(title="Greedy play at each gate", xlim=(0, None), ylim=(0, 103))
    axes.legend(loc="lower right")


def draw_tallies(figure: FigureBase, tallies: Mapping[str, Tally]) -> None:
    axes, left = figure.subplots(), np.zeros(len(tallies))
    for name, colour in (("wins", COLOURS[0]), ("draws", "#d5dae0"), ("losses", COLOURS[1])):
        games = [getattr(tally, name) for tally in tallies.values()]
        axes.barh(list(tallies), games, left=left, color=colour, label=name)
        left += games
    axes.set(title="Against the strongest LQR, by its attack", xlabel="games")
    _lay_down(axes)
    figure.legend(loc="outside lower center", ncols=3)


def draw_comparison(figure: FigureBase, standings: Mapping[str, Standing]) -> None:
    grid, bars = figure.subplots(1, 2, width_ratios=(3, 1), sharey=True)
    first, rows = next(iter(standings.values())), np.arange(len(standings))
    survival = 100 * np.array([list(one.survival.values()) for one in standings.values()])
    grid.imshow(survival, cmap="Blues", vmin=0, vmax=130, aspect="auto")
    for (row, column), share in np.ndenumerate(survival):
        colour = "white" if share > 70 else INK
        grid.text(column, row, f"{share:.0f}", ha="center", va="center", color=colour)
    grid.set_xticks(range(len(first.survival)), first.survival, rotation=35, ha="right")
    grid.set_yticks(rows, standings)
    grid.set(title="Episodes survived, %")
    grid.grid(False)
    for place, colour, offset in zip(first.toppling_force, COLOURS, (-0.19, 0.19), strict=False):
        forces = [one.toppling_force[place] for one in standings.values()]
        drawn = bars.barh(rows + offset, [force or 0 for force in forces], 0.36, color=colour)
        bars.bar_label(drawn, [f"{force or 'none'}" for force in forces], padding=2)
        drawn.set_label(f"on the {place}")
    bars.set(title="Smallest toppling attack, N")
    bars.margins(x=0.2)
    _lay_down(bars)
    bars.legend(loc="upper center", bbox_to_anchor=(0.5, -0.08))


def _lay_down(axes: Axes) -> None:
    """For horizontal bars, read from the top."""
    axes.yaxis.set_inverted(True)
    axes.grid(False, axis="y")
    axes.grid(axis="x")
