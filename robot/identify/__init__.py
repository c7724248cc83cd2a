"""Fitting a robot file to logs, so that training's randomisation centres on the real robot."""

from collections.abc import Iterable
from pathlib import Path

from upright.errors import UprightError
from upright.models.robot import Robot, load_robot
from upright.robot.identify.balance import fit_balance
from upright.robot.identify.columns import Hints
from upright.robot.identify.findings import Findings
from upright.robot.identify.logs import Logs
from upright.robot.identify.motors import fit_motors
from upright.robot.identify.result import Identified
from upright.robot.identify.sweep import fit_sweeps

__all__ = ["Hints", "Identified", "identify"]


def identify(
    paths: Iterable[str | Path], robot: str | Path | Robot = "bala2", hints: Hints | None = None
) -> Identified:
    """What the logs say about a robot. Nothing is written; see `Identified.save`."""
    described, logs = load_robot(robot), Logs()
    for path in paths:
        logs.add(Path(path), hints or Hints(), described)
    findings = Findings(notes=logs.notes)
    if logs.traces:
        findings.add(fit_motors(logs.traces, described))
    if logs.sweeps:
        findings.add(fit_sweeps(logs.sweeps, logs.full_duty))
    if logs.balancing:
        findings.add(fit_balance(logs.balancing, described))
    if not findings.found:
        reasons = [f"{key} {remedy}" for key, remedy in findings.unknown.items()] or logs.notes
        raise UprightError(
            "\n  ".join(
                ["the logs are not excited or not clean enough to determine anything:", *reasons]
            )
        )
    _refuse_shaft_speed(findings, described)
    return Identified(described, findings)


def _refuse_shaft_speed(findings: Findings, robot: Robot) -> None:
    motor, found = robot.motor, findings.found.get("motor.free_speed")
    if found and motor.gear_ratio >= 10 and found.value > motor.free_speed * motor.gear_ratio / 2:
        raise UprightError(
            f"the free speed would be {found.value:.0f} rpm, not about {motor.free_speed:g}; is it "
            f"logged at the motor's shaft? Speeds and counts a turn must be the wheel's"
        )
