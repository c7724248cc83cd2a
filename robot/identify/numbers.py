"""Numbers as people, spreadsheets and serial monitors write them."""

import contextlib
import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np

from upright.errors import UprightError
from upright.network import Floats

_TIDY = str.maketrans({"\N{MINUS SIGN}": "-"} | dict.fromkeys(" '\xa0\u202f\u2019"))
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")  # 1,023 or 1.023
_LAST_MARK = re.compile(r"[-+]?[\d.,]*([.,])\d+([eE][-+]?\d+)?%?")
_CLOCK = re.compile(r"(\d{1,2}):(\d\d):(\d\d(?:[.,]\d+)?)")


def decimal_mark(cells: Sequence[str], delimiter: str) -> str | None:
    """Point, comma or neither, as shown by the cells in which it cannot separate thousands."""
    if not re.search("[.,]", "".join(cells)):
        return None
    marks, doubtful = set(), []
    for cell in cells:
        tidy = cell.translate(_TIDY)[:40]
        if _GROUPED.fullmatch(tidy):
            doubtful.append(tidy)
        elif match := _LAST_MARK.fullmatch(tidy):
            marks.add(match[1])
    if len(marks) == 1:
        return marks.pop()
    with_comma = next((cell for cell in doubtful if "," in cell), None)
    if marks or (with_comma and delimiter != ";"):
        problem = "both decimal points and decimal commas" if marks else f"{with_comma}"
        raise UprightError(
            f"it has {problem}, so its numbers can be read in two ways; save it with decimal "
            f"points and without thousands separators"
        )
    return "," if with_comma else "." if doubtful else None


def to_numbers(cells: Sequence[str], mark: str) -> Floats:
    """The cells' values, with NaN for whatever is not a number. A time of day is in seconds."""
    with contextlib.suppress(ValueError):
        if mark == ".":
            return np.array(cells, dtype=float)
    return np.array([to_number(cell, mark) for cell in cells])


def to_number(cell: str, mark: str = ".") -> float:
    if ":" in cell:
        return _seconds(cell.strip())
    tidy = cell.translate(_TIDY).removesuffix("%")
    if tidy.endswith(("-", ")")):  # a spreadsheet's 12- or (12)
        tidy = "-" + tidy[:-1].removeprefix("(")
    whole, _, fraction = tidy.partition(mark)
    if _GROUPED.fullmatch(whole):
        whole = re.sub("[.,]", "", whole)
    try:
        value = float(f"{whole}.{fraction}" if fraction else whole)
    except ValueError:
        return math.nan
    return value / 100 if cell.rstrip().endswith("%") else value


def _seconds(cell: str) -> float:
    if clock := _CLOCK.fullmatch(cell):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    try:
        moment = datetime.fromisoformat(cell)
    except ValueError:
        return math.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
