"""Writing a robot file for people to read, and changing one without losing what they wrote."""

import itertools
import textwrap
from collections.abc import Iterable, Mapping, MutableMapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Array, InlineTable, Item, Table

from upright import files
from upright.errors import UprightError
from upright.models.robot import BUILT_IN, Robot, load_robot
from upright.settings import SIZE_LIMIT, read_toml

COMMENT_COLUMN = 24
FRAME = "SI units unless stated. x is forward, y left and z up, from the centre of the axle."
GUESSES = "Not measured. Take off what you correct by hand; `upright identify` does so too."
COMMENTS = {
    "body.mass": "kg, everything but the wheels",
    "body.size": "depth, width, height",
    "body.com_height": "centre of mass above the axle",
    "body.com_forward": "and ahead of it",
    "body.inertia": "kg m², about the centre of mass",
    "wheels.track": "between the centres of the tyres",
    "wheels.mass": "kg, of one",
    "motor.free_speed": "rpm of a lifted wheel at full duty",
    "motor.stall_torque": "N m at the wheel; 1 kg cm is 0.098",
    "motor.lag": "s for a lifted wheel to make 63% of a change of speed",
    "motor.delay": "s from a reading to the torque it causes",
    "motor.dead_band": "duty that the driver swallows",
    "motor.friction": "share of the stall torque that turning the gears takes",
    "motor.stiction": "further share that starting from rest takes",
    "motor.mismatch": "(left - right) / their mean speed",
    "encoder.ticks_per_turn": "of the wheel, counting every edge of both channels",
    "imu.position": "measure its height: a few cm off can make the robot shake",
    "imu.gyro_bias": "rad/s left over after the calibration at boot",
    "board.kind": "bala2, tb6612, l298n or drv8833",
    "board.pins.sda": "GPIO numbers",
    "limits.speed": "m/s at full stick",
    "limits.yaw_rate": "rad/s at full stick",
}


def write_robot_file(path: Path, robot: Robot, heading: str = "") -> None:
    """Write a short, commented file of the values that were given or are listed as guesses."""
    everything = robot.model_dump(exclude_none=True)
    given = robot.model_dump(exclude_none=True, exclude_unset=True)
    printable = "".join(letter if letter.isprintable() else " " for letter in heading)
    document = tomlkit.document()
    for line in (*textwrap.wrap(printable, 98), FRAME):
        document.add(tomlkit.comment(line))
    document.update(format=robot.format, name=robot.name)
    document.add(tomlkit.comment(GUESSES))
    _assign(document, {"guesses": robot.guesses})
    for name, table in everything.items():
        if isinstance(table, dict):
            shown = {
                key: value
                for key, value in table.items()
                if key in given.get(name, ()) or f"{name}.{key}" in robot.guesses or key == "kind"
            }
            if shown:
                _assign(document, {name: _whole(shown)})
    files.write(path, tomlkit.dumps(document))


def update_robot_file(path: Path, changes: Mapping[str, Any], out: Path | None = None) -> Robot:
    """Lay nested `changes`, such as `{"motor": {"lag": 0.04}}`, over a robot file.

    Comments, order, the keys' letter case and line endings stay. None removes a key. The result
    goes to `out`, or back to `path`, and only if it is a valid robot.
    """
    target = _not_built_in(out or path)
    load_robot(path)  # for its messages about a broken file
    original = files.read_text(path, SIZE_LIMIT)
    document = tomlkit.parse(original.replace("\r\n", "\n").removesuffix("\n") + "\n")
    _assign(document, changes)
    text = tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in original else "\n")
    with files.replacing(target) as scratch:
        scratch.write_bytes(text.encode())
        return Robot.parse(read_toml(scratch), path)


def rounded(value: float, digits: int = 4) -> float:
    """`value` to so many significant digits, since a file should not claim more."""
    return float(f"{value:.{digits}g}") + 0.0


def rounded_tables(value: Any, digits: int = 4) -> Any:
    """Nested tables with every number `rounded`, and arrays as lists."""
    if isinstance(value, Mapping):
        return {key: rounded_tables(item, digits) for key, item in value.items()}
    if isinstance(value, str):
        return value
    if isinstance(value, Iterable):
        return [rounded_tables(item, digits) for item in value]
    return rounded(value, digits)


def keep_a_copy(path: Path) -> Path | None:
    """Copy a file that is about to be replaced to the first free `NAME.1`, `NAME.2`, ..."""
    if not _not_built_in(path).exists() or not (content := files.read_bytes(path, SIZE_LIMIT)):
        return None
    copies = (path.with_name(f"{path.name}.{number}") for number in itertools.count(1))
    copy = next(copy for copy in copies if not copy.exists())
    files.write(copy, content)
    return copy


def _not_built_in(path: Path) -> Path:
    """The real file behind any link."""
    if path.resolve().parent == BUILT_IN.resolve():
        raise UprightError(
            f"{path.stem} is built in; make your own copy with "
            f"`upright robot new robot.toml --like {path.stem}`"
        )
    return path.resolve()


def _whole(table: Mapping[str, Any]) -> dict[str, Any]:
    """420 counts read better than 420.0."""
    return {k: int(v) if isinstance(v, float) and v.is_integer() else v for k, v in table.items()}


def _assign(table: MutableMapping[str, Any], changes: Mapping[str, Any], prefix: str = "") -> None:
    spellings = {key.lower(): key for key in table}
    for name, value in changes.items():
        key = spellings.get(name.lower(), name)
        if value is None:
            table.pop(key, None)
        elif isinstance(value, Mapping):
            inline = isinstance(table, InlineTable)
            if not isinstance(table.get(key), MutableMapping):
                table[key] = tomlkit.inline_table() if inline else tomlkit.table()
            _assign(table[key], value, f"{prefix}{name}.")
        else:
            _set(table, key, tomlkit.item(value), COMMENTS.get(prefix + name))


def _set(table: MutableMapping[str, Any], key: str, item: Item, comment: str | None) -> None:
    """Set a value. An old comment keeps its column, and a new key gets the standard one."""
    width = len(item.as_string())
    if isinstance(item, Array) and len(key) + width > 96:
        item.multiline(True)
    old = table.get(key)
    table[key] = item
    if isinstance(old, Item) and old.trivia.comment:
        gap = len(old.as_string()) + len(old.trivia.comment_ws) - width
        item.trivia.comment_ws = " " * max(gap, 2)
    elif old is None and comment and isinstance(table, Table):
        item.comment(comment)
        item.trivia.comment_ws = " " * max(COMMENT_COLUMN - len(f"{key} = ") - width, 2)
