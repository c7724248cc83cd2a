"""Settings files: TOML in, validated trees out, and errors that name the file and the key."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from upright.errors import UprightError, suggest
from upright.files import MEGABYTE, read_text

SIZE_LIMIT = MEGABYTE
DOT_LIMIT = 100  # in a line: parsing a dotted key takes the square of its depth in time and memory


class Settings(BaseModel):
    """An immutable table of settings that refuses unknown keys and non-finite numbers."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_strays(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        fields, version = cls.model_fields, data.get("format")
        if "format" in fields and isinstance(version, int) and version > fields["format"].default:
            raise ValueError(f"format {version} is newer than this Upright reads; upgrade Upright")
        for key, value in data.items():
            if key not in fields:
                raise ValueError(f"unknown key {key}; {suggest(key, fields)}")
            if isinstance(value, bool) and fields[key].annotation in (int, float):
                raise ValueError(f"{key} must be a number")
        return data

    @classmethod
    def parse(cls, data: object, source: object) -> Self:
        """Validate plain data. `source` says in an error where the data came from."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            # A phase inherits the mistakes of the one before: each is reported once.
            lines: dict[object, str] = {}
            for problem in error.errors():
                place, message = problem["loc"], problem["msg"].removeprefix("Value error, ")
                line = ": ".join(filter(None, [str(source), _dotted(place), message]))
                lines.setdefault(
                    (message, *(part for part in place if isinstance(part, str))), line
                )
            raise UprightError("\n".join(list(lines.values())[:10])) from None

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """A validated copy with nested changes, such as `{"body": {"mass": 0.2}}`."""
        return self.parse(merge(self.model_dump(), changes), type(self).__name__)


def _ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError(f"the range is reversed; write [{bounds[1]:g}, {bounds[0]:g}]")
    return bounds


_Bound = TypeVar("_Bound", bound=float)
Range = Annotated[tuple[_Bound, _Bound], AfterValidator(_ordered)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]


def locate(name_or_file: str | Path, built_in: Path, kind: str) -> Path:
    """The file of a built-in name in the folder `built_in`, or else the user's own file."""
    names = {path.stem: path for path in built_in.glob("*.toml")}
    if isinstance(name_or_file, str) and name_or_file.lower() in names:
        if Path(name_or_file).is_file():
            raise UprightError(
                f"{name_or_file} is both a built-in {kind} and a file here; end the file's name "
                f"in .toml"
            )
        return names[name_or_file.lower()]
    if not Path(name_or_file).exists():
        known = ", ".join(sorted(names))
        raise UprightError(f"{name_or_file}: no such file, and no built-in {kind} ({known})")
    return Path(name_or_file)


def read_toml(path: Path) -> dict[str, Any]:
    """The tables of a TOML file, with keys in lower case."""
    text = read_text(path, SIZE_LIMIT)
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        if line.count(".") > DOT_LIMIT:
            raise UprightError(f"{path}: line {number} has more than {DOT_LIMIT} dots")
    try:
        tables: dict[str, Any] = _lower_keys(tomllib.loads(text))
    except ValueError as error:
        place = re.search(r"\(at line (\d+)", str(error))
        culprit = f": {lines[int(place[1]) - 1].strip()[:100]!r}" if place else ""
        raise UprightError(f"{path}: not valid TOML: {error}{culprit}") from None
    except RecursionError:
        raise UprightError(f"{path}: nested too deeply") from None
    return tables


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, table by table."""
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = merge(base[key], value) if both_tables else value
    return merged


def _lower_keys(value: Any) -> Any:
    if isinstance(value, list):
        return [_lower_keys(item) for item in value]
    if not isinstance(value, dict):
        return value
    lowered = {}
    for key, item in value.items():
        if key.lower() in lowered:
            raise ValueError(f"{key} is given twice")
        lowered[key.lower()] = _lower_keys(item)
    return lowered


def _dotted(location: tuple[int | str, ...]) -> str:
    """A key's path as users count: `phases[1].name` is in the first phase."""
    parts = (f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location)
    return "".join(parts).removeprefix(".")
