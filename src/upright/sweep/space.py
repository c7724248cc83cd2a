"""Search files: which settings a search varies, and over what."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, JsonValue, model_validator

from upright.errors import UprightError, suggest
from upright.models.robot import Robot
from upright.settings import Settings, read_toml
from upright.training.bot_curriculum import Curriculum

DIMENSION_LIMIT = 64
Values = dict[str, JsonValue]  # by setting, such as "ppo.gamma"


class Dimension(Settings):
    """Either `choices`, or a range, which is of whole numbers if the setting takes only those."""

    low: float | None = None
    high: float | None = None
    log: bool = False
    choices: Annotated[tuple[JsonValue, ...], Field(max_length=1000)] = ()

    @model_validator(mode="after")
    def _refuse_mixtures(self) -> Self:
        if self.choices and (self.low, self.high, self.log) == (None, None, False):
            return self
        if self.choices or self.low is None or self.high is None:
            raise ValueError("give either low and high, or choices")
        if self.low >= self.high:
            raise ValueError("low must be below high")
        if self.log and self.low <= 0:
            raise ValueError("with log, low must be above 0")
        return self

    @property
    def ends(self) -> tuple[Any, ...]:
        return self.choices or (self.low, self.high)


def read_space(path: Path) -> dict[str, Dimension]:
    space: dict[str, Dimension] = {}
    for setting, table in _flatten(read_toml(path)):
        if setting in space:
            raise UprightError(f"{path}: {setting} is given twice")
        if not isinstance(table, dict):
            raise UprightError(
                f"{path}: {setting}: write {{ low = ..., high = ... }} or {{ choices = [...] }}"
            )
        space[setting] = Dimension.parse(table, f"{path}: {setting}")
    if not 1 <= len(space) <= DIMENSION_LIMIT:
        raise UprightError(f"{path}: a search varies from 1 to {DIMENSION_LIMIT} settings")
    return space


def apply(values: Values, robot: Robot, curriculum: Curriculum) -> tuple[Robot, Curriculum]:
    """Validated copies with these settings changed."""
    tables = curriculum.model_dump(mode="json") | {"robot": robot.model_dump(mode="json")}
    for setting, value in values.items():
        for table, key in _places(setting, tables):
            table[key] = value
    source = ", ".join(f"{setting} = {value}" for setting, value in values.items())
    return Robot.parse(tables.pop("robot"), source), Curriculum.parse(tables, source)


def takes_whole_numbers(setting: str, value: float, robot: Robot, curriculum: Curriculum) -> bool:
    """Validation gives a value the setting's own type, which the file's spelling need not have."""
    robot, curriculum = apply({setting: value}, robot, curriculum)
    tables = curriculum.model_dump(mode="json") | {"robot": robot.model_dump(mode="json")}
    return all(isinstance(table[key], int) for table, key in _places(setting, tables))


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict) and value and not value.keys() & Dimension.model_fields.keys():
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _places(setting: str, tables: dict[str, Any]) -> Iterator[tuple[Any, str | int]]:
    """Each container and key that a setting names. A phase's own setting means every phase's."""
    path, phases = setting, tables["phases"]
    named = {f"phases.{phase['name'].lower()}.": phase for phase in phases}
    if prefix := max(filter(setting.startswith, named), key=len, default=""):
        path, roots = setting.removeprefix(prefix), [named[prefix]]
    elif setting.startswith("phases."):
        names = (phase["name"] for phase in phases)
        raise UprightError(f"{setting}: no such phase; {suggest(setting.split('.')[1], names)}")
    else:
        roots = phases if re.split(r"[.\[]", setting)[0] in phases[0] else [tables]
    parts = path.replace("[", ".").replace("]", "").split(".")
    for root in roots:
        found = root
        for part in parts:
            table, keys = found, _keys(found)
            if part not in keys:
                valid = [*keys, *phases[0]] if table is tables else keys
                hint = suggest(part, valid) if valid else "the setting before it has no parts"
                raise UprightError(f"{setting}: unknown key {part}; {hint}")
            found = table[keys[part]]
        yield table, keys[parts[-1]]


def _keys(table: object) -> dict[str, str | int]:
    """Lists count from 1, as in the error messages about settings."""
    if isinstance(table, list):
        return {str(place + 1): place for place in range(len(table))}
    return {key: key for key in table} if isinstance(table, dict) else {}
