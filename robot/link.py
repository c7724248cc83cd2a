"""A conversation with a robot, whatever carries it."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import Self

from upright.errors import UprightError
from upright.robot.messages import PROTOCOL, Frame, Greeting, Hello, Samples, Telemetry, parse

PATIENCE = 5.0  # s of silence; a robot that was reset is back within 2
REPEAT_INTERVAL = 0.1  # s; a fifth of a command's life


def duration(seconds: float | None) -> float:
    """How long to keep on, where None is until Ctrl-C."""
    if seconds is not None and not seconds > 0:
        raise UprightError(f"seconds must be above 0, not {seconds:g}")
    return seconds or math.inf


class Link(ABC):
    """Nothing is sent or received in the background: `poll` does both."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.patience = PATIENCE
        self.telemetry: Telemetry | None = None  # the latest
        self._hello: Hello | None = None
        self._repeating: list[Frame] = []
        self._repeated_at = float("-inf")
        self._silence = 0.0
        self._ping = self._pong = time.monotonic_ns() % 1_000_000  # unlike the last user's

    @abstractmethod
    def send(self, frame: Frame) -> None: ...

    @abstractmethod
    def _read(self) -> Sequence[str | bytes]:
        """The messages that arrive within some 20 ms."""

    @abstractmethod
    def close(self) -> None: ...

    def clock(self) -> float:
        return time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def lost(self, cause: object) -> UprightError:
        return UprightError(f"lost {self.name}: {cause}")

    @contextmanager
    def repeating(self, frame: Frame) -> Iterator[None]:
        """Send a frame again and again, so that it outlasts time-outs, noise and restarts."""
        self.send(frame)
        self._repeating.append(frame)
        try:
            yield
        finally:
            self._repeating.remove(frame)

    def poll(self) -> list[Samples]:
        """Wait briefly for messages, note the telemetry, and return the samples."""
        start = self.clock()
        if start - self._repeated_at >= REPEAT_INTERVAL:
            self._repeated_at = start
            for frame in self._repeating:
                self.send(frame)
        messages = list(filter(None, map(parse, self._read())))
        self._silence = 0 if messages else self._silence + self.clock() - start
        if self._silence > self.patience:
            raise self.lost("it has gone silent") if self.telemetry else self._no_answer()
        for message in messages:
            if isinstance(message, Telemetry):
                self.telemetry, self._pong = message, message.pong or self._pong
            elif isinstance(message, Greeting):
                self._hello = message.hello
        return [message for message in messages if isinstance(message, Samples)]

    def log(self) -> Generator[Samples, None, None]:
        """Samples, from now until the generator is closed."""
        with self.repeating({"do": "log"}):
            starved = 0.0
            while starved <= 2 * self.patience:
                start = self.clock()
                batches = [batch for batch in self.poll() if batch.samples]
                starved = 0 if batches else starved + self.clock() - start
                yield from batches
        raise UprightError(f"the robot sends no readings ({self.status().summary})")

    def wait(self, seconds: float, until: Callable[[], object] = bool) -> bool:
        """Poll for so long, or until the condition holds. Returns whether it does."""
        deadline = self.clock() + seconds
        while not until() and self.clock() < deadline:
            self.poll()
        return bool(until())

    def status(self) -> Telemetry:
        """Telemetry from after this call began, past whatever was waiting to be read."""
        self._ping += 1
        with self.repeating({"ping": self._ping}):
            self.wait(self.patience, lambda: self._pong == self._ping)
        if self.telemetry is None or self._pong != self._ping:
            raise self._no_answer()
        return self.telemetry

    def hello(self) -> Hello:
        """Ask the robot what it is. This also ends any log."""
        self.status()
        self._hello = None
        with self.repeating({"do": "hello"}):
            self.wait(self.patience, lambda: self._hello)
        hello: Hello | None = self._hello
        if hello is None or hello.protocol != PROTOCOL:
            raise UprightError(f"{self.name} runs another version of Upright; flash it again")
        return hello

    def _no_answer(self) -> UprightError:
        return UprightError(
            f"no answer from {self.name}; is the robot on, and has it had `upright flash`?"
        )
