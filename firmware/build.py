"""One robot's firmware: the fixed sources, and the files generated to go with them."""

import gzip
import json
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from upright.envs.bot.policy import Policy
from upright.errors import UprightError
from upright.export.c_source import c_float, c_string
from upright.export.header import policy_header
from upright.models.board import SIDES, Board
from upright.models.dynamics import RPM, Dynamics
from upright.models.robot import PERIOD, Robot
from upright.training.stored import load_policy

ROOT = Path(__file__).parent
CORE = ROOT / "core"
CORE_SOURCES = tuple(sorted(CORE.glob("*.c")))
PAGE = ROOT / "web" / "index.html"
# Without fused multiply-add, every platform computes the same bits.
C_FLAGS = ("-std=c11", "-O2", "-ffp-contract=off", f"-I{CORE}")

NO_PIN = -1
AXIS_NUMBERS = str.maketrans("xyz", "123")
# The M5Stack Fire's three buttons; and its LED bars and speaker, which flicker and hiss if afloat.
BALA2_BUTTONS = [39, 38, 37]
BALA2_PINS = {"sda": 21, "scl": 22, "buttons": BALA2_BUTTONS, "held_low": [15, 25]}


@dataclass(frozen=True)
class Firmware:
    """The text of a `policy.h`, and the robot that it is for, whose `board` gives the wiring."""

    header: str
    robot: Robot
    twin: bool = False  # tells clients that the robot is simulated

    def __post_init__(self) -> None:
        made_for = re.search(r'^#define UPRIGHT_ROBOT_ID "(\w+)"', self.header, re.MULTILINE)
        if made_for is None:
            raise UprightError(
                "the header names no robot: it is not a policy.h from upright export"
            )
        if made_for[1] != self.robot.fingerprint:
            raise UprightError(
                f"the controller was made for another robot than {self.robot.name}, or before its "
                f"file changed (ID {made_for[1]}, not {self.robot.fingerprint}); "
                "name the right robot file with --robot, or train again"
            )

    @classmethod
    def of(cls, controller: Policy | str | Path | None = None) -> Self:
        """From a policy, a run folder, or None for the bundled controller."""
        policy = controller if isinstance(controller, Policy) else load_policy(controller)
        return cls(policy_header(policy), policy.robot)

    @property
    def board(self) -> Board:
        if self.robot.board is None:
            raise UprightError(
                f"{self.robot.name} has no [board] table; add one to its file, and name that "
                "file with --robot"
            )
        return self.robot.board

    def generated(self) -> dict[str, str]:
        """The names and texts of the files that the core needs beside its own."""
        return {"policy.h": self.header, "robot_values.h": self._robot_values()}

    def _robot_values(self) -> str:
        robot, board, dynamics = self.robot, self.board, Dynamics(self.robot)
        about = {
            "name": robot.name,
            "twin": self.twin,
            "board": board.model_dump(exclude_none=True),
            "wheel": [round(x, 4) for x in (robot.wheels.radius, robot.wheels.width)],
            "track": round(robot.wheels.track, 4),
            "size": [round(side, 4) for side in robot.body.size],
        }
        fields = {
            "id": robot.fingerprint,
            "about": json.dumps(about, ensure_ascii=False, separators=(",", ":")),
            "has_base": board.pins is None,
            **_pins(board),
            "imu_axes": [int(axis.translate(AXIS_NUMBERS)) for axis in board.imu_axes],
            **board.model_dump(mode="json", exclude={"kind", "pins", "imu_axes"}),
            "wheel_radius": robot.wheels.radius,
            "tick": dynamics.tick,
            "free_speed": robot.motor.free_speed * RPM,
            "balance_pitch": dynamics.balance_pitch,
            # Wide enough for a balance point that the robot file has a little wrong.
            "arming_lean": min(max(dynamics.steepest_lean / 2, 0.1), 0.2),
            "runaway_steps": math.ceil(max(4 * dynamics.fall_time, 0.4) / PERIOD),
        }
        lines = "".join(f".{name} = {_c_value(value)},\n" for name, value in fields.items())
        return f"/* Written by Upright from a robot file. Edit that, not this. */\n{lines}"


def page_source() -> str:
    """The phone page, compressed, as a C array."""
    packed = gzip.compress(PAGE.read_bytes(), mtime=0)
    rows = (",".join(map(str, packed[at : at + 24])) for at in range(0, len(packed), 24))
    return (
        "/* Written by Upright from the phone page. */\n"
        "const unsigned char PAGE_GZIP[] = {\n  " + ",\n  ".join(rows) + "\n};\n"
        "const unsigned PAGE_GZIP_SIZE = sizeof PAGE_GZIP;\n"
    )


def _pins(board: Board) -> dict[str, object]:
    if board.pins is None:
        return {**BALA2_PINS, "standby": NO_PIN, "channels": [[NO_PIN] * 5] * 2}
    pins = {name: NO_PIN if pin is None else pin for name, pin in board.pins}
    roles = ("in1", "in2", "pwm", "encoder_a", "encoder_b")
    return {name: pins[name] for name in ("sda", "scl", "standby")} | {
        "buttons": [pins["button"], NO_PIN, NO_PIN],
        "held_low": [NO_PIN, NO_PIN],
        "channels": [[pins[f"{side}_{role}"] for role in roles] for side in SIDES],
    }


def _c_value(value: object) -> str:
    if isinstance(value, list):
        return "{" + ", ".join(map(_c_value, value)) + "}"
    if isinstance(value, float):
        return c_float(value)
    return c_string(value) if isinstance(value, str) else str(value).lower()
