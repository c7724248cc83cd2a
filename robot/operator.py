"""What the tools ask of the person with the robot, and of its motors."""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from upright.errors import UprightError
from upright.robot.link import Link
from upright.robot.messages import Samples

STILL_PATIENCE = 30.0  # s for someone to put the robot down
GESTURE_SECONDS = 1.5  # that the twin's hand takes
LIFT = "The motors are about to run. Hold the robot still, with both wheels in the air"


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


def stop(link: Link) -> None:
    """Stop the robot, with its sensors calibrated, so that it cannot arm while it is handled."""
    with link.repeating({"do": "stop"}):
        if link.status().state == "starting":
            print("Keep the robot still for a second.")
        link.wait(STILL_PATIENCE, lambda: link.status().state in ("stopped", "failed"))
    link.wait(0.1)  # for the last of those stops to be behind it
    if (status := link.status()).state != "stopped" or status.reason != "client":
        raise UprightError(f"the robot is not ready ({status.summary})")


@contextmanager
def _running(link: Link, routine: str) -> Iterator[None]:
    """The motors run only while commands keep coming, so killing this process stops them."""
    try:
        with link.repeating({"vel": 0, "yaw": 0}), link.repeating({"do": "log"}):
            link.send({"do": routine})
            yield
    finally:
        link.send({"do": "stop"})


def run_routine(link: Link, routine: Literal["excite", "test"]) -> Generator[Samples, None, None]:
    """Run the motors of a lifted, stopped robot, and yield its samples until they have stopped."""
    status = link.status()
    if status.seat == "taken":
        raise UprightError("someone else is driving the robot; close their page first")
    if status.battery == 0:
        raise UprightError("the robot's battery is empty")
    deadline, started, over = link.clock() + link.patience, False, False
    with _running(link, routine):
        while not over:
            for batch in link.poll():
                yield batch
                for sample in batch.samples:
                    powered = sample.state in ("exciting", "testing")
                    started, over = started or powered, started and not powered
            over |= not started and link.clock() > deadline
        status = link.status()
    if not started or status.reason != "finished":
        raise UprightError(
            f"the motors {'stopped early' if started else 'did not start'} ({status.summary})"
        )
