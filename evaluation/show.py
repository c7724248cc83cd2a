"""What the viewer and the film need from whatever they show."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import mujoco

from upright.network import Floats


class Slider(NamedTuple):
    """A value that the user sets, from -limit to +limit. It starts at zero."""

    limit: float
    unit: str


class Show(Protocol):
    """One simulation with its controller, which restarts by itself when an episode ends."""

    model: mujoco.MjModel  # for looking at, through its first camera
    period: float  # s a step
    sliders: Mapping[str, Slider]

    def reset(self) -> None:
        """Start a new episode."""

    def step(self, settings: Mapping[str, float]) -> None:
        """Advance one period, with a value for each slider."""

    def shove(self, direction: int) -> None:
        """Begin a brief, firm push: forwards for 1, backwards for -1."""

    def script(self, time: float) -> Mapping[str, float]:
        """The sliders' values so many seconds into a film."""

    def pose(self) -> Floats:
        """The `qpos` of `model`."""

    def status(self) -> str:
        """One short line of plain text."""

    def refresh(self) -> None:
        """Take up the run's newest controller, if it is still training. Called once a second."""
