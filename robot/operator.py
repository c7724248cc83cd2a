"""What the tools ask of the person with the robot, and of its motors."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

from upright.errors import UprightError
from upright.robot.link import Link
from upright.robot.messages import Samples

STILL_PATIENCE = 30.0  # s for someone to put the robot down
GESTURE_SECONDS = 1.5  # that the twin's hand takes
LIFT = "The motors are about to run. Hold or prop the robot still, with both wheels in the air"


def press_enter(instruction: str) -> None:
    try:
        input(f"{instruction}, then press Enter. ")
    except EOFError:
        raise UprightError("\nnobody pressed Enter, so nothing was started") from None


@dataclass(frozen=True)
class Operator:
    """A person at the terminal or, if the robot is a twin, its simulated hand."""

    link: Link
    twin: bool
    confirm: Callable[[str], None] = press_enter

    def tell(self, instruction: str, gesture: str) -> None:
        print(f"{instruction}.")
        if self.twin:
            self.link.send({"hand": gesture})

    def ask(self, instruction: str, gesture: str) -> None:
        """Return once it has been done."""
        if self.twin:
            self.tell(instruction, gesture)
            self.link.wait(GESTURE_SECONDS)
        else:
            self.confirm(instruction)

    def take_hold(self, instruction: str) -> None:
        """Have the robot lifted, and leave it stopped and calibrated."""
        link = self.link
        # Stopping a balancing robot would drop it. Any other could arm in the hand.
        if link.status().state != "balancing":
            link.send({"do": "stop"})
        self.ask(instruction, "lift")
        with link.repeating({"do": "stop"}):
            if link.status().state == "starting":
                print("Keep the robot still for a second.")
            link.wait(STILL_PATIENCE, lambda: link.status().state in ("stopped", "failed"))
        link.wait(0.1)  # for the last of those stops to be behind it
        if (status := link.status()).reason != "client":
            raise UprightError(f"the robot is not ready ({status.summary})")


def run_routine(link: Link, routine: Literal["excite", "test"]) -> Generator[Samples, None, None]:
    """Run the motors of a lifted, stopped robot, and yield its samples until they have stopped."""
    status = link.status()
    if status.seat == "taken":
        raise UprightError("someone else is driving the robot; close their page first")
    if status.battery == 0:
        raise UprightError("the robot's battery is empty")
    deadline, started = link.clock() + link.patience, False
    # The motors run only while commands keep coming, so killing this process stops them.
    with link.repeating({"vel": 0, "yaw": 0}), closing(link.log()) as batches:
        try:
            yield next(batches)
            link.send({"do": routine})
            for batch in batches:
                yield batch
                powered = [sample.state in ("exciting", "testing") for sample in batch.samples]
                started |= any(powered)
                if not powered[-1] and (started or link.clock() > deadline):
                    break
            status = link.status()
        finally:
            link.send({"do": "stop"})
    if not started or status.reason != "finished":
        raise UprightError(
            f"the motors {'stopped early' if started else 'did not start'} ({status.summary})"
        )
