"""What `drive` and `flash` accept: a run folder, a policy.h, or nothing for the bundled one."""

from pathlib import Path
from typing import TYPE_CHECKING

from upright.errors import UprightError
from upright.firmware.build import Firmware
from upright.models.robot import Robot, load_robot

if TYPE_CHECKING:  # evaluation takes a second to import, and `drive` seldom needs it
    from upright.evaluation.verdict import Verdict


def _is_header(controller: str | Path | None) -> bool:
    path = Path(controller or "")
    return path.suffix.lower() == ".h" and not path.is_dir()


def firmware_for(controller: str | Path | None, robot: str | Path | None = None) -> Firmware:
    """`robot` says what a header was made for, if neither it nor a run around it does.

    A run's header is rebuilt from its weights. Only a header file that is named is taken as it is.
    """
    if controller is None or not _is_header(controller):
        return Firmware.of(controller)
    from upright.evaluation.entrants import open_entrant

    entrant = open_entrant(controller)
    if not (made_for := entrant.robot or robot):
        raise UprightError(f"{controller}: name the robot that it is for with --robot")
    return Firmware(entrant.header or "", load_robot(made_for))


def verdict_on(controller: str | Path | None, robot: Robot) -> "Verdict":
    from upright.evaluation.entrants import open_entrant
    from upright.evaluation.scores import score
    from upright.evaluation.trials import Trials
    from upright.evaluation.verdict import judge, verdict_for

    if controller is None or not _is_header(controller):
        return verdict_for(controller, robot)
    trials, entrant = Trials(robot), open_entrant(controller)
    return judge(trials, entrant, score(trials, entrant.build(robot)))
