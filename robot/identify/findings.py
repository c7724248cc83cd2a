"""What a fit found, what it could not, and the curves that show how well it predicts."""

from dataclasses import dataclass, field
from typing import NamedTuple

from upright.network import Floats

MOST_ERROR = 0.2  # of the speed; a model that misses by more has not understood the log
WHEELS = {1: "Left wheel", -1: "Right wheel", 0: "Wheel"}


class Estimate(NamedTuple):
    value: float
    error: float  # one standard deviation


@dataclass(frozen=True)
class Comparison:
    """Measurements beside the predictions of a fit that had not seen them."""

    title: str
    x_label: str
    y_label: str
    x: Floats
    measured: Floats
    simulated: Floats
    as_points: bool = False


@dataclass
class Findings:
    """By quantity: a robot file's key, or `balance_point` (rad), or `threshold`.

    The threshold is the duty at which a turning wheel stops: dead band and friction together.
    """

    found: dict[str, Estimate] = field(default_factory=dict)
    unknown: dict[str, str] = field(default_factory=dict)  # what a log would need to show it
    comparisons: list[Comparison] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def judge(self, key: str, estimate: Estimate, tolerance: float, remedy: str) -> None:
        """Accept an estimate only if it is sharp enough to be better than a guess."""
        if estimate.error <= tolerance:
            self.found[key] = Estimate(*map(float, estimate))
        else:
            self.unknown[key] = remedy

    def add(self, other: "Findings") -> None:
        """Take from `other` what is not known yet."""
        self.found = other.found | self.found
        unknown = other.unknown | self.unknown
        self.unknown = {key: remedy for key, remedy in unknown.items() if key not in self.found}
        self.comparisons += other.comparisons
        self.notes += other.notes
