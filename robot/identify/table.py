"""A delimited text file as columns with roles, whatever surrounds or separates them."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from upright.errors import UprightError
from upright.files import MEGABYTE, read_text
from upright.robot.identify.columns import TEXT, Hints, assign, claims
from upright.robot.identify.numbers import decimal_mark, to_numbers

SIZE_LIMIT = 500 * MEGABYTE  # about five hours of `upright record`
LINE_LIMIT = 10_000  # characters
HEAD = 100  # lines in which the header is sought
CHUNK = 500  # rows held as text at a time
WORD = "U12"
DELIMITERS = ";\t,| "
# A line, less the time stamp that Arduino's and PlatformIO's serial monitors put before it.
_LINE = re.compile(r"(?:\d\d:\d\d:\d\d\.\d+ -?> )?([^\r\n]+)")

Row = list[str]


@dataclass(frozen=True)
class Table:
    names: dict[str, str]  # of the column that has each role
    columns: dict[str, NDArray[Any]]  # by role; NaN where a cell holds no number
    examples: dict[str, str]  # by role, a cell as it is written


def read_table(path: Path, hints: Hints) -> Table:
    """The columns that have a role. Rows may stand for columns, as in a hand-made table."""
    text = read_text(path, SIZE_LIMIT)
    head = list(itertools.islice(_lines(text), HEAD))
    if len(head) < 2:
        raise UprightError("it has only one line" if head else "it is empty")
    delimiter, start, wide = _layout(head, hints)
    rows = _split(_lines(text), delimiter)
    if not text.endswith(("\n", "\r")):
        rows = _without_cut_cell(rows)
    rows = (
        _turned(itertools.islice(rows, HEAD), hints)
        if wide
        else itertools.islice(rows, start, None)
    )
    names, rows = _header(rows)
    roles = assign(names, hints)
    fitting = (row for row in rows if not any(row[len(names) :]))  # or two lines ran together
    first = list(itertools.islice(fitting, HEAD))
    if not first:
        raise UprightError(
            f"no row fits its header of {len(names)} columns"
            + ("; are there decimal commas between commas?" if delimiter == "," else "")
        )
    columns = _convert(itertools.chain(first, fitting), roles, delimiter)
    full = [row for row in first if len(row) > max(roles.values())] or [[""] * len(names)]
    examples = {role: full[len(full) // 2][i].strip() for role, i in roles.items()}
    return Table({role: names[i] for role, i in roles.items()}, columns, examples)


def _convert(rows: Iterator[Row], roles: dict[str, int], delimiter: str) -> dict[str, NDArray[Any]]:
    packed = {role: bytearray() for role in roles}  # grows in place, where joining would copy
    mark = None
    while chunk := list(itertools.islice(rows, CHUNK)):
        cells = list(itertools.zip_longest(*chunk, fillvalue=""))
        cells += [("",) * len(chunk)] * (max(roles.values()) + 1 - len(cells))
        numeric = [cells[i] for role, i in roles.items() if role not in TEXT]
        mark = mark or decimal_mark(numeric, delimiter)  # a log may begin in whole numbers
        for role, i in roles.items():
            values = _words(cells[i]) if role in TEXT else to_numbers(cells[i], mark or ".")
            packed[role] += values.tobytes()
    return {role: np.frombuffer(packed[role], WORD if role in TEXT else float) for role in roles}


def _lines(text: str) -> Iterator[str]:
    for line in _LINE.finditer(text):
        if line.end() - line.start() > LINE_LIMIT:
            raise UprightError(f"a line is longer than the limit of {LINE_LIMIT:,} characters")
        yield line[1]


def _split(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    for line in lines:  # one at a time, so that a stray quote cannot swallow the rest
        if '"' in line:
            row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        else:
            row = line.split(None if delimiter == " " else delimiter)
        if line.strip(DELIMITERS + '-:="'):  # neither an empty row nor a rule
            yield row


def _has_number(row: Row) -> bool:
    return any(re.fullmatch(r"\W*\d[\d\W]*([eE]\W?\d+)?", cell) for cell in row)


def _layout(head: list[str], hints: Hints) -> tuple[str, int, bool]:
    """The delimiter, the header's row, and whether the names run down the first column instead."""
    options = []
    for delimiter in DELIMITERS:
        rows = list(_split(head, delimiter))
        widths = [len(row) for row in rows if _has_number(row)]
        usual = max(widths, key=widths.count, default=0)
        for index, row in enumerate(rows):
            roles = len(claims(row, hints))
            # A title can name roles too, but it is not as wide as the data.
            as_wide = usual > 1 and abs(len(row) - usual) <= 1 and sum(map(bool, row)) > 1
            merit = as_wide and not _has_number(row), roles, as_wide
            options.append((merit, delimiter, index, False))
        labels = next(_turned(rows, hints), [])
        if 1 < len(labels) == len(claims(labels, hints)) and usual > 3:
            options.append(((True, len(labels), True), delimiter, 0, True))
    best = max(options, key=lambda option: option[0], default=(None, ",", 0, False))
    return best[1:]


def _turned(rows: Iterable[Row], hints: Hints) -> Iterator[Row]:
    """The rows that start with a role's name and go on with numbers, as columns."""
    trimmed = (list(itertools.dropwhile(lambda cell: not cell.strip(), row)) for row in rows)
    named = Hints({role: name for role, name in hints.columns.items() if not name.isdecimal()})
    labelled = [
        row for row in trimmed if len(row) > 3 and _has_number(row[1:]) and claims(row[:1], named)
    ]
    columns = itertools.zip_longest(*labelled, fillvalue="")
    return (list(column) for column in columns if any(column))


def _header(rows: Iterator[Row]) -> tuple[Row, Iterator[Row]]:
    """The columns' names, with their units if those have a row of their own, and the other rows."""
    first, second = next(rows, []), next(rows, [])
    if _has_number(first):  # no header at all
        return [str(n + 1) for n in range(len(first))], itertools.chain([first, second], rows)
    if _has_number(second) or len(second) != len(first):
        second, rows = [], itertools.chain([second] if second else [], rows)
    pairs = itertools.zip_longest(first, second, fillvalue="")
    return [" ".join(pair).strip("# \t\xa0") for pair in pairs], rows


def _without_cut_cell(rows: Iterator[Row]) -> Iterator[Row]:
    """A last line that was cut off ends early, or in fewer digits than the line above it."""
    above, last = [], next(rows, [])
    for row in rows:
        yield last
        above, last = last, row
    if len(last) < len(above) or (above and _digits(last[-1]) < _digits(above[-1])):
        last = last[:-1]
    yield last


def _digits(cell: str) -> int:
    """Before the decimal mark: losing those after it does no harm."""
    return len(re.sub(r"[.,].*|\D", "", cell))


def _words(cells: Sequence[str]) -> NDArray[np.str_]:
    return np.strings.lower(np.strings.strip(np.array(cells, dtype=WORD))).astype(WORD)
