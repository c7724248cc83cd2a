"""`upright identify`"""

from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from upright.errors import UprightError


def main(
    logs: Positional[Annotated[tuple[Path, ...], arg(metavar="LOG ...")]],
    robot: str = "bala2",
    out: Path | None = None,
    plot: Path | None = None,
    dry_run: bool = False,
    json: bool = False,
    columns: Annotated[tuple[str, ...], arg(metavar="ROLE=NAME ...")] = (),
    units: Annotated[tuple[str, ...], arg(metavar="QUANTITY=UNIT ...")] = (),
    full_duty: float | None = None,
    rate: float | None = None,
) -> None:
    """Fit a robot's motors, gyro bias and balance point to logs, and update its file.

    Args:
        logs: From `upright record`, or any table of a lifted motor's duty and speed.
        robot: The robot file to update. A built-in robot is left as it is.
        out: Write the updated robot file here instead.
        plot: The plot of measured against simulated; by default, LOG-fit.png in this folder.
        dry_run: Leave the robot file as it is.
        json: Print the result as JSON.
        columns: Columns by name or number, as in `time=t duty_left=u1 speed_left=3`. The roles are
            time, wheel, duty, speed and position; the last three can end in _left or _right.
        units: Where the header does not say, as in `time=ms speed=rad/s position=ticks`.
        full_duty: What the duty column holds at full power, such as 255, or 12 for volts.
        rate: Rows a second, in place of a time column.
    """
    if not logs:
        raise UprightError("name a log, as in `upright identify lifted.csv --robot robot.toml`")
    from json import dumps

    from upright.cli.import_model import pairs
    from upright.models.robot import BUILT_IN
    from upright.robot.identify import Hints, identify
    from upright.settings import locate

    file = locate(robot, BUILT_IN, "robot")
    result = identify(logs, file, Hints(pairs(columns), pairs(units), full_duty, rate))
    plot = plot or Path(f"{logs[0].stem}-fit.png")
    result.plot(plot)
    saved = None if dry_run or (file.parent == BUILT_IN and not out) else out or file
    copy = result.save(file, saved) if saved else None
    if json:
        print(dumps({**result.summary(), "plot": str(plot), "file": saved and str(saved)}))
        return
    print(result, f"\nPlotted {plot}.", sep="\n", end=" ")
    if saved:
        print(f"Updated {saved}" + (f"; the old one is now {copy}." if copy else "."))
    else:
        print(
            "No robot file was changed" + ("." if dry_run else "; give --robot FILE or --out FILE.")
        )
