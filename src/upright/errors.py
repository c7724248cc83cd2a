"""Errors that users are meant to read."""

import difflib
from collections.abc import Iterable


class UprightError(Exception):
    """A failure whose message names its cause. The command line prints it without a traceback."""


class GateError(UprightError):
    """Training ran properly, but its result was not good enough to go on."""


class MachineError(UprightError):
    """The machine failed, as with a full disk. The same settings may well work another time."""


def suggest(name: str, valid: Iterable[str]) -> str:
    """The end of a message about an unknown name: the closest valid one, or else all of them."""
    names = sorted(valid)
    closest = difflib.get_close_matches(name, names, n=1)
    return f"did you mean {closest[0]}?" if closest else f"choose from {', '.join(names)}"
