"""`upright robot new` and `upright robot show`"""

from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from upright.models.measurements import Measurements

NOTHING = Measurements()


def new(
    file: Positional[Path] = Path("robot.toml"),
    measured: Annotated[Measurements, arg(name="")] = NOTHING,
    name: str | None = None,
    board: str | None = None,
    pins: Annotated[dict[str, int] | None, arg(metavar="NAME GPIO ...")] = None,
    like: str | None = None,
) -> None:
    """Write a robot file. What you leave out is guessed from the rest, and marked as a guess.

    Args:
        file: The robot file to write.
        name: What to call the robot; by default, as its file.
        board: The H-bridge on your ESP32: tb6612 (the default), l298n or drv8833. Or bala2.
        pins: Where your wiring differs from the suggested one, as in `--pins sda 16 scl 17`.
        like: Copy this robot instead, such as bala2, kit or porter.
    """
    from upright.models.feasibility import obstacles
    from upright.models.guessing import new_robot_file
    from upright.models.summary import summarise

    robot = new_robot_file(file, measured, name=name, board=board, pins=pins, like=like)
    print(summarise(robot), *(f"It cannot balance: {why}." for why in obstacles(robot)), sep="\n")
    print(f"Wrote {file}.")


def show(robot: Positional[str] = "bala2", out: Path | None = None) -> None:
    """Draw a robot, print what follows from its description, and say why if it cannot balance.

    Args:
        robot: A robot file, or a built-in robot: bala2, kit or porter.
        out: The drawing, as PNG, SVG or PDF; by default, ROBOT-drawing.png in this folder.
    """
    from upright.models.drawing import draw
    from upright.models.feasibility import refuse_if_unbalanceable
    from upright.models.robot import load_robot
    from upright.models.summary import summarise

    loaded, out = load_robot(robot), out or Path(f"{Path(robot).stem}-drawing.png")
    print(summarise(loaded), flush=True)
    draw(loaded, out)
    print(f"Drew {out}.", flush=True)
    refuse_if_unbalanceable(loaded)


COMMANDS = {"new": new, "show": show}
