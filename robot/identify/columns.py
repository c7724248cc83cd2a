"""What the columns of a log mean, from their names or from what the user says."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from upright.errors import UprightError, suggest

SIDES = {"left": 1, "right": -1}
PER_WHEEL = ("duty", "speed", "position")
IMU = tuple(f"{sensor}_{axis}" for sensor in ("accel", "gyro") for axis in "xyz")
TEXT = ("state", "wheel")
EXACT = (*IMU, "state", "pitch", "restarts", "log_format")  # as `upright record` names them
ROLES = ("time", "wheel", *EXACT, *(f"{q}{s}" for q in PER_WHEEL for s in ("", "_left", "_right")))

# A unit is the first of these patterns that the words of a column's name match.
UNITS = {
    "time": {
        "ms": r"ms|msecs?|millis|milliseconds?",
        "us": r"us|μs|usecs?|micros|microseconds?",
        "ns": r"ns|nsecs?|nanoseconds?",
        "s": r"s|secs?|seconds?",
        "min": r"mins?|minutes?",
    },
    "duty": {"%": r"percent|pct"},
    "speed": {
        "rpm": r"rpm|(revs?|r|u|1) (per )?min",
        "rad/s": r"(rad|radians?) ?(per |p)?(s|sec|second)",
        "deg/s": r"dps|(deg|degrees?) ?(per |p)?(s|sec|second)",
        "rev/s": r"rps|(revs?|turns?) (per )?(s|sec|second)",
        "ticks/s": r"cps|tps|(ticks?|counts?|pulses?|steps?) (per )?(s|sec|second)",
        "m/s": r"mps|m (per )?s",
        "cm/s": r"cm (per )?s",
        "mm/s": r"mm (per )?s",
    },
    "position": {
        "rad": r"rad|radians?",
        "deg": r"deg|degrees?",
        "cm": r"cm",
        "mm": r"mm",
        "ticks": r"ticks?|counts?|cnt|pulses?",
        "rev": r"revs?|revolutions?|turns?",
        "m": r"m$|metres?|meters?",
    },
}
_SYNONYMS = {
    "speed": "|".join([r"speed|vel|velocity|omega|ω", *UNITS["speed"].values()]),
    "duty": r"duty|dutycycle|pwm|throttle",
    "position": r"pos|position|ticks?|counts?|cnt|pulses?|enc|encoder|"
    r"(wheel|left|right) angle|angle (left|right|l|r)",
    "time": r"time|timestamp|datetime|stamp|t|elapsed|millis|micros|^(ms|us|seconds)$",
}
_WEAK_DUTY = r"cmd|command|input|u|power|effort|volts?|voltage"  # if nothing is plainly a duty
_NOT_MEASURED = r"cmd|command|target|setpoint|sp|ref|desired|error|gyro|yaw|pitch|roll|delta|loop"


@dataclass(frozen=True)
class Hints:
    """What the user knows about a log that its header does not say."""

    columns: Mapping[str, str] = field(default_factory=dict)  # role: name, or number from 1
    units: Mapping[str, str] = field(default_factory=dict)  # time, speed or position: unit
    full_duty: float | None = None  # the duty column's value at full power
    rate: float | None = None  # rows a second, in place of a time column

    def __post_init__(self) -> None:
        for role in self.columns.keys() - set(ROLES):
            raise UprightError(f"--columns: unknown role {role}; {suggest(role, ROLES)}")
        for quantity, unit in self.units.items():
            if quantity not in UNITS:
                raise UprightError(f"--units: unknown {quantity}; {suggest(quantity, UNITS)}")
            if not unit_in(unit, quantity):
                raise UprightError(f"--units: {quantity} can be in {', '.join(UNITS[quantity])}")
        for option, value in (("--full-duty", self.full_duty), ("--rate", self.rate)):
            if value is not None and not 0 < value < 1e12:
                raise UprightError(f"{option} must be above 0")


def unit_in(name: str, quantity: str) -> str | None:
    """The unit that a column's name gives, if it gives one."""
    words = _words(name)
    unsaid = "ticks" if quantity == "position" and _has(words, "enc|encoder") else None
    return next((unit for unit, spelt in UNITS[quantity].items() if _has(words, spelt)), unsaid)


def claims(names: Sequence[str], hints: Hints) -> dict[str, list[int]]:
    """For each role, the columns that could have it. The user's word is final."""
    plain = [" ".join(name.casefold().split()) for name in names]
    mapped = {}
    for role, name in hints.columns.items():
        matches = [i for i, other in enumerate(plain) if other == " ".join(name.casefold().split())]
        numbered = [int(name) - 1] if name.isdecimal() and 0 < int(name) <= len(names) else []
        mapped[role] = matches or numbered
    found: dict[str, list[int]] = {}
    weak: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        if not any(index in columns for columns in mapped.values()):
            words = _words(name)
            side = next((f"_{s}" for s in SIDES if _has(words, f"{s}|{s[0]}(?! (per )?min)")), "")
            if named := _role(words, side):
                found.setdefault(named, []).append(index)
            elif _has(words, _WEAK_DUTY) and not _has(words, f"bat|battery|{_SYNONYMS['speed']}"):
                weak.setdefault(f"duty{side}", []).append(index)
    if not any(role.startswith("duty") for role in (*found, *mapped)):
        found |= weak
    if hints.rate:
        found.pop("time", None)
    if any(role.startswith(("speed", "position")) for role in mapped):
        found = {r: c for r, c in found.items() if not r.startswith(("speed", "position"))}
    return found | {role: columns for role, columns in mapped.items() if columns}


def assign(names: Sequence[str], hints: Hints) -> dict[str, int]:
    """The column of each role, or an error that says what is missing or ambiguous."""
    found, header = claims(names, hints), ", ".join(filter(None, names))[:300]
    for role, name in hints.columns.items():
        if role not in found:
            raise UprightError(f"it has no column {name}; its columns are {header}")
    for needed, example in ((("duty",), "duty=NAME"), (("speed", "position"), "speed=NAME")):
        if not any(role.startswith(needed) for role in found):
            raise UprightError(
                f"no column is named like a {' or a '.join(needed)} (it has {header}); say which "
                f"it is with --columns {example}"
            )
    for role, (first, *others) in found.items():
        if others:
            raise UprightError(
                f"both '{names[first]}' and '{names[others[0]]}' could be the {role}; say which "
                f"with --columns {role}=NAME"
                + (f", or {role}_left=NAME {role}_right=NAME" if role in PER_WHEEL else "")
            )
    return {role: columns[0] for role, columns in found.items()}


def _role(words: str, side: str) -> str | None:
    if words.replace(" ", "_") in EXACT:
        return words.replace(" ", "_")
    if words in ("wheel", "side", "motor"):
        return "wheel"
    for quantity, synonyms in _SYNONYMS.items():
        if _has(words, synonyms) and (quantity == "duty" or not _has(words, _NOT_MEASURED)):
            return quantity + (side if quantity in PER_WHEEL else "")
    return None


def _words(name: str) -> str:
    """ "leftPWM (%)" becomes "left pwm percent"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:100])
    spelt = spaced.casefold().replace("%", " percent ").replace("°", " deg ")
    spelt = re.sub(r"\b([lr]?)(pwm|rpm|enc)([lr]?)\b", r"\1 \2 \3", spelt)
    return " ".join(re.findall(r"[^\W\d_]+|\d+", spelt))


def _has(words: str, pattern: str) -> bool:
    return re.search(rf"\b(?:{pattern})\b", words) is not None
