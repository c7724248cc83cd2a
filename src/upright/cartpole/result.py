"""What every cart-pole command leaves behind: figures, a plot and, usually, a proven export."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure, FigureBase

from upright.envs.cartpole.forces import Controller
from upright.envs.cartpole.trial import Episodes
from upright.evaluation.cartpole_plots import draw_episodes
from upright.evaluation.cartpole_runs import Trained
from upright.evaluation.plots import render
from upright.export.bundle import HEADER, MODEL
from upright.export.proof import Proof
from upright.files import write
from upright.training.run import Run

SCORES, PLOT = "scores.json", "plot.png"
Drawing = Callable[[FigureBase], None]


@dataclass(frozen=True)
class Result:
    path: Path  # the run folder
    scores: dict[str, Any]  # as in scores.json
    summary: str
    proof: Proof | None = None

    @property
    def controller(self) -> Controller:
        """From a batch of observations to forces in N."""
        return Trained.load(Run.open(self.path)).controller

    def to_json(self) -> str:
        proof = {"proof": self.proof.differences} if self.proof else {}
        return json.dumps({"run": str(self.path), **self.scores, **proof})

    def __str__(self) -> str:
        files = ", ".join((MODEL, HEADER, PLOT, SCORES) if self.proof else (PLOT, SCORES))
        lines = self.summary, self.proof, f"wrote {files} in {self.path}"
        return "\n".join(map(str, filter(None, lines)))


def conclude(
    run: Run, scores: dict[str, Any], summary: str, proof: Proof | None, *panels: Drawing
) -> Result:
    """Write the scores, and a plot of these panels side by side."""

    def draw(figure: Figure) -> None:
        places = figure.subfigures(1, len(panels), squeeze=False)
        for place, panel in zip(places.flat, panels, strict=True):
            panel(place)

    write(run.path / PLOT, render(draw, 3.8, "png"))
    run.write_json(SCORES, scores)
    return Result(run.path, scores, summary, proof)


def episodes_panel(played: Mapping[str, Episodes], period: float) -> Drawing:
    return partial(draw_episodes, played=played, period=period)


def fresh_seed(seed: int) -> int:
    """For starts that neither training nor its gates have seen."""
    return int(np.random.SeedSequence(seed, spawn_key=(1,)).generate_state(1)[0])


def numbers(values: Sequence[complex]) -> str:
    """To the four decimals that the published figures have."""
    rounded = (np.round(value, 4) + 0 for value in values)
    return "  ".join(f"{v:.4f}" if v.imag else f"{v.real:.4f}" for v in rounded)
