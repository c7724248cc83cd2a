"""Numbers as people, spreadsheets and serial monitors write them."""

import contextlib
import math
import re
from collections.abc import Sequence

import numpy as np

from upright.errors import UprightError
from upright.network import Floats

_TIDY = str.maketrans({"\N{MINUS SIGN}": "-"} | dict.fromkeys(" '\xa0\u202f\u2019"))
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")  # 1,023 or 1.023
_LAST_MARK = re.compile(r"[-+]?[\d.,]*([.,])\d+([eE][-+]?\d+)?%?")
# 12:00:01.5 after any date, or the 00:01.5 that a spreadsheet shows of it.
_CLOCK = re.compile(r"(?:(\d\d?):|^(?=\d+:\d\d[.,]))(\d\d?):(\d\d(?:[.,]\d+)?)")


def decimal_mark(columns: Sequence[Sequence[str]], delimiter: str) -> str | None:
    """Point, comma or neither, as shown by the cells in which it cannot separate thousands."""
    marks, doubtful, ambiguous = set(), [], []
    for column in (column for column in columns if re.search("[.,]", "".join(column))):
        cells = [cell.translate(_TIDY)[:40] for cell in column]
        grouped = [cell for cell in cells if _GROUPED.fullmatch(cell)]
        clear = (_LAST_MARK.fullmatch(cell) for cell in {*cells} - {*grouped})
        marks |= {match[1] for match in clear if match}
        doubtful += grouped
        if any(re.fullmatch(r"[-+]?\d{2,3}", cell) for cell in cells):  # 818, and then 1.023
            ambiguous += grouped
    if len(marks) == 1:
        return marks.pop()
    ambiguous += [cell for cell in doubtful if "," in cell and delimiter != ";"]
    if marks or ambiguous:
        problem = "both decimal points and decimal commas" if marks else ambiguous[0]
        raise UprightError(
            f"it has {problem}, so its numbers can be read in two ways; save it with decimal "
            f"points and without thousands separators"
        )
    return "," if any("," in cell for cell in doubtful) else "." if doubtful else None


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
    """Since midnight. The date is not needed, so the order of its day and month cannot matter."""
    if not (clock := _CLOCK.search(cell)):
        return math.nan
    return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
